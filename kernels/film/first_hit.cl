// What a pixel records of a camera ray's first hit: its coverage, and the AOVs.

#include "generated/film_layout.h"
#include "shading/interaction.cl"
#include "shading/volume_result.cl"

typedef struct {
    bool is_hit;
    // The pixel's sums. Its AOVs are there only if HAS_AOVS.
    global Accumulator* accumulators;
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

// The premultiplied colour of a camera ray that has hit no surface.
float4 miss_color(const FirstHit* first_hit) {
#if MEDIUM_COUNT
    return first_hit->volume;
#else
    return 0.0f;
#endif
}
