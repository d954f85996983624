// Points cells with equal tapes at one copy. Neighbouring rays then read the same addresses, and
// the few distinct tapes stay in cache.

uint hash_of_tape(global const Instruction* tape) {
    uint hash = 0;
    Instruction instruction;
    do {
        instruction = fetch(tape++);
        hash = (hash ^ instruction.code) * 0x9e3779b1u;
        hash ^= hash >> 15;
    } while (!(instruction.code & LAST));
    return hash;
}

bool tapes_are_equal(global const Instruction* a, global const Instruction* b) {
    for (;; a++, b++) {
        if (a->code != b->code || a->blend != b->blend) return false;
        if (a->code & LAST) return true;
    }
}

// `table` is an open hash table of cells, zero where it is free. A tape that finds no place in a
// few tries stays unshared.
kernel void share_tapes(global const Instruction* restrict pool, global uint* cells, uint count,
                        global uint* table, uint table_mask) {
    if (get_global_id(0) >= count) return;
    uint cell = cells[get_global_id(0)];
    if (cell_tag(cell) != CELL_TAPE) return;

    global const Instruction* tape = pool + cell_index(cell);
    uint hash = hash_of_tape(tape);
    for (uint attempt = 0; attempt < 4; attempt++) {
        uint other = atomic_cmpxchg(table + ((hash + attempt) & table_mask), 0u, cell);
        if (other == 0) return;
        if (tapes_are_equal(tape, pool + cell_index(other))) {
            cells[get_global_id(0)] = other;
            return;
        }
    }
}
