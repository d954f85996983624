// What a work-item can learn of its warp: the lanes that run each instruction together.

// OpenCL 1.2 has no way to ask, so only NVIDIA's own instructions can. Elsewhere a work-item acts
// as a warp of its own.
#ifdef NVIDIA
// A bit for each of the lanes `among` that has `holds`. Those wait here for each other.
uint ballot(bool holds, uint among) {
    uint lanes;
    asm volatile("{ .reg .pred holds; setp.ne.u32 holds, %1, 0;"
                 "vote.sync.ballot.b32 %0, holds, %2; }"
                 : "=r"(lanes)
                 : "r"((uint)holds), "r"(among));
    return lanes;
}

// How many lanes have `holds`. All lanes must come to the same call.
uint count_lanes(bool holds) { return popcount(ballot(holds, UINT_MAX)); }

// `atomic_add`, with one atomic for the lanes that come to it together. Atomics on one word take
// turns.
uint add_for_warp(global uint* counter, uint amount) {
    uint active, earlier, before = 0, total = 0;
    asm volatile("activemask.b32 %0;" : "=r"(active));
    asm volatile("mov.u32 %0, %%lanemask_lt;" : "=r"(earlier));
    for (uint bit = 0; ballot(amount >> bit, active); bit++) {
        uint lanes = ballot(amount >> bit & 1, active);
        before += popcount(lanes & earlier) << bit, total += popcount(lanes) << bit;
    }
    uint start = active & earlier ? 0 : atomic_add(counter, total);
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, %2;"
                 : "+r"(start)
                 : "r"(31 - clz(active & -active)), "r"(active));
    return start + before;
}

// `atomic_cmpxchg` for a word that changes once. Lanes that would fail on one word take turns too,
// so they read it first.
uint set_once(volatile global uint* word, uint unset, uint value) {
    uint old = *word;
    return old == unset ? atomic_cmpxchg(word, unset, value) : old;
}
#else
uint count_lanes(bool holds) { return holds; }
uint add_for_warp(global uint* counter, uint amount) { return atomic_add(counter, amount); }
uint set_once(global uint* word, uint unset, uint value) {
    return atomic_cmpxchg(word, unset, value);
}
#endif

// Whether at least this share of the lanes that are `among` have `holds`.
bool have_enough_lanes(bool holds, bool among, float share) {
    return count_lanes(holds) >= share * count_lanes(among);
}
