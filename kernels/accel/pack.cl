// Moves the tapes that a finished grid uses to a pool of their own, with equal ones stored once.
// src/accel/grid/pack.rs runs these kernels in turn, each over the indices in `range`.

#include "accel/cell.cl"
#include "common/kernel.cl"
#include "generated/pack_layout.h"

#define NO_START UINT_MAX

uint tape_length(global const uint2* tape) {
    uint length = 1;
    while (!(tape[length - 1].y & LAST)) length++;
    return length;
}

uint tape_hash(global const uint2* tape, uint length) {
    uint hash = 0;
    for (uint position = 0; position < length; position++) {
        hash = (hash ^ tape[position].x) * 0x9e3779b1u;
        hash = (hash ^ (hash >> 15) ^ tape[position].y) * 0x85ebca6bu;
        hash ^= hash >> 13;
    }
    return hash;
}

// Only a tape's last instruction has LAST, so a shorter `other` differs before its end is passed.
bool are_equal(global const uint2* tape, uint length, global const uint2* other) {
    for (uint position = 0; position < length; position++) {
        if (any(tape[position] != other[position])) return false;
    }
    return true;
}

KERNEL void clear_slots(PACK_PARAMETERS()) {
    uint slot = range.x + get_global_id(0);
    if (slot < range.y) slots[slot] = NO_START;
}

// Gives each cell the slot of its tape in a hash table, in place of that tape's start.
KERNEL void find_slots(PACK_PARAMETERS()) {
    uint index = range.x + get_global_id(0);
    if (index >= range.y || cell_tag(cells[index]) != CELL_TAPE) return;
    uint start = cell_index(cells[index]), length = tape_length(pool + start);
    uint slot = mul_hi(tape_hash(pool + start, length), slot_count);
    for (;; slot = slot + 1 < slot_count ? slot + 1 : 0) {
        uint other = atomic_cmpxchg(slots + slot, NO_START, start);
        if (other == NO_START) atomic_add(used, length);
        if (other == NO_START || other == start || are_equal(pool + start, length, pool + other))
            break;
    }
    cells[index] = make_cell(CELL_TAPE, slot);
}

KERNEL void move_tapes(PACK_PARAMETERS()) {
    uint slot = range.x + get_global_id(0);
    if (slot >= range.y || slots[slot] == NO_START) return;
    global const uint2* tape = pool + slots[slot];
    uint length = tape_length(tape), start = atomic_add(used, length);
    for (uint position = 0; position < length; position++) packed[start + position] = tape[position];
    slots[slot] = start;
}

KERNEL void restore_starts(PACK_PARAMETERS()) {
    uint index = range.x + get_global_id(0);
    if (index < range.y && cell_tag(cells[index]) == CELL_TAPE)
        cells[index] = make_cell(CELL_TAPE, slots[cell_index(cells[index])]);
}
