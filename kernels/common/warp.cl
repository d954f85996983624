// What a work-item can learn of its warp: the lanes that run each instruction together.

// OpenCL 1.2 has no way to ask, so only NVIDIA's own instructions can. Elsewhere a work-item acts
// as a warp of its own.
#ifdef NVIDIA
// How many lanes have `holds`. All lanes must come to the same call, and wait there for each other.
uint count_lanes(bool holds) {
    uint lanes;
    asm volatile("{ .reg .pred holds; setp.ne.u32 holds, %1, 0;"
                 "vote.sync.ballot.b32 %0, holds, 0xffffffff; }"
                 : "=r"(lanes)
                 : "r"((uint)holds));
    return popcount(lanes);
}
#else
uint count_lanes(bool holds) { return holds; }
#endif

// Whether at least this share of the lanes that are `among` have `holds`.
bool have_enough_lanes(bool holds, bool among, float share) {
    return count_lanes(holds) >= share * count_lanes(among);
}
