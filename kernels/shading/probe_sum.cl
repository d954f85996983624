// The kernel that adds up the ambient probe's samples, in an order that is the same on any device.

#include "common/kernel.cl"
#include "generated/probe_layout.h"

// Each of the first `stride` samples becomes the sum of the `count` that are `stride` apart.
KERNEL void sum_probe(PROBE_SUM_PARAMETERS()) {
    uint first = get_global_id(0);
    if (first >= stride) return;
    ProbeSample sum = samples[first];
    for (uint step = 1; step < count; step++) {
        ProbeSample own = samples[first + step * stride];
        sum.direct += own.direct, sum.albedo += own.albedo, sum.incoming += own.incoming;
    }
    samples[first] = sum;
}
