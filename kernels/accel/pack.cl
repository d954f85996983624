// Moves the tapes that a finished grid uses to a pool of their own, with equal ones stored once.
// src/accel/grid/pack.rs runs these kernels in turn, each over the indices in `range`.

#include "accel/cell.cl"
#include "common/kernel.cl"
#include "common/warp.cl"
#include "generated/pack_layout.h"
#include "sdf/instruction.cl"

#define NO_START UINT_MAX

typedef struct {
    uint length, hash;
} TapeKey;

TapeKey key_of(global const Instruction* pool, uint start) {
    for (TapeKey key = {0};;) {
        Instruction instruction = fetch(pool, start + key.length++);
        key.hash = (key.hash ^ instruction.code) * 0x9e3779b1u;
        key.hash = (key.hash ^ (key.hash >> 15) ^ instruction.blend) * 0x85ebca6bu;
        key.hash ^= key.hash >> 13;
        if (is_last(instruction)) return key;
    }
}

// Only a tape's last instruction has LAST, so a shorter `other` differs before its end is passed.
bool are_equal(global const Instruction* pool, uint start, uint length, uint other) {
    for (uint position = 0; position < length; position++) {
        Instruction a = fetch(pool, start + position), b = fetch(pool, other + position);
        if (a.code != b.code || a.blend != b.blend) return false;
    }
    return true;
}

// A few work-items count for each so many cells, which spares atomics.
#define COUNTED_CELLS 2048
#define COUNTERS 32

KERNEL void count_tapes(PACK_PARAMETERS()) {
    if (get_global_id(0) % COUNTED_CELLS >= COUNTERS) return;
    uint first = range.x + get_global_id(0), count = 0;
    for (uint index = first; index < min(first + COUNTED_CELLS, range.y); index += COUNTERS)
        count += cell_tag(cells[index]) == CELL_TAPE;
    add_for_warp(used, count);
}

KERNEL void clear_slots(PACK_PARAMETERS()) {
    uint slot = range.x + get_global_id(0);
    if (slot < range.y) slots[slot] = NO_START;
}

// Gives each cell the slot of its tape in a hash table, in place of that tape's start.
KERNEL void find_slots(PACK_PARAMETERS()) {
    uint index = range.x + get_global_id(0);
    if (index >= range.y || cell_tag(cells[index]) != CELL_TAPE) return;
    uint start = cell_index(cells[index]), other;
    TapeKey key = key_of(pool, start);
    uint slot = mul_hi(key.hash, slot_count);
    for (;; slot = slot + 1 < slot_count ? slot + 1 : 0) {
        other = set_once(slots + slot, NO_START, start);
        if (other == NO_START || other == start || are_equal(pool, start, key.length, other)) break;
    }
    add_for_warp(used, other == NO_START ? key.length : 0);
    cells[index] = make_cell(CELL_TAPE, slot);
}

KERNEL void move_tapes(PACK_PARAMETERS()) {
    uint slot = range.x + get_global_id(0);
    if (slot >= range.y || slots[slot] == NO_START) return;
    uint from = slots[slot], length = key_of(pool, from).length, start = add_for_warp(used, length);
    for (uint position = 0; position < length; position++) {
        Stored source = stored_at(pool, from + position);
        store(packed, start + position, decode(pool, source), source);
    }
    slots[slot] = start;
}

KERNEL void restore_starts(PACK_PARAMETERS()) {
    uint index = range.x + get_global_id(0);
    if (index < range.y && cell_tag(cells[index]) == CELL_TAPE)
        cells[index] = make_cell(CELL_TAPE, slots[cell_index(cells[index])]);
}
