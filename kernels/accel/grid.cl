// The program that builds a pruned grid, and mends one.

#include "accel/cull.cl"
#include "accel/prune.cl"
#include "accel/shrink.cl"
