// What a pixel records of a camera ray's first hit: its coverage, and the AOVs.

#include "generated/film_layout.h"
#include "shading/interaction.cl"
#include "shading/volume_result.cl"

typedef struct {
    bool is_hit;
    // The pixel's sums. Its AOVs are there only if HAS_AOVS.
    global Accumulator* accumulators;
#if HAS_BRIGHT_EDGES
    float weight; // of the sample
#endif
#if HAS_GUIDES
    global Guides* guides;
#endif
#if MEDIUM_COUNT
    float4 volume; // premultiplied: the media's radiance and their opacity
#endif
} FirstHit;

void write_aovs(FirstHit* first_hit, SurfaceInteraction si, VolumeResult volume) {
    first_hit->is_hit = si.found;
    global Accumulator* accumulators = first_hit->accumulators;
#if MEDIUM_COUNT
    first_hit->volume = (float4)(volume.radiance.xyz, 1.0f - volume_transmittance(volume));
    if (HAS_AOVS)
        accumulators->albedo.xyz += volume.albedo.xyz, accumulators->normal += volume.normal;
#endif
    if (!HAS_AOVS || !si.found) return;
    accumulators->albedo.xyz += volume_transmittance(volume) * si.material.albedo;
    accumulators->normal.xyz += volume_transmittance(volume) * si.point.normal;
    accumulator_depth(*accumulators) += volume_transmittance(volume) * si.t;
}

// Light up to this many times white has its full weight.
#define BRIGHTEST_UNWEIGHTED 2.0f

// A light that is far brighter than white would fill every pixel that it touches. Weighing its
// samples down averages them about as they are shown (Karis, "High Quality Temporal Supersampling",
// 2014).
void weigh_sample(FirstHit* first_hit, const View* view, float3 seen) {
#if HAS_BRIGHT_EDGES
    float brightness = view_edge_exposure(*view) * max_component(seen);
    first_hit->weight = reciprocal(1.0f + clamp(brightness - BRIGHTEST_UNWEIGHTED, 0.0f, 1000.0f));
#endif
}

// The premultiplied colour of a camera ray that has hit no surface.
float4 miss_color(const FirstHit* first_hit) {
#if MEDIUM_COUNT
    return first_hit->volume;
#else
    return 0.0f;
#endif
}
