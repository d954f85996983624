// What a pixel records for the denoiser; see `Guides`.

#include "generated/film_layout.h"

// Light that has come by way of several mirrors is found too seldom to be a guide at full strength.
#define MAX_MIRRORED_GUIDE 2.0f

// `color` is one part of a sample's guide colour.
void add_guide_color(global Guides* guides, float3 color, bool is_mirrored) {
    color = fmin(color, is_mirrored ? MAX_MIRRORED_GUIDE : 1e15f);
    guides->color += (float4)(color, dot(color, color));
}

uint packed_place(float2 place) {
    return (uint)(place.x * 65535.0f) | (uint)(place.y * 65535.0f) << 16;
}

float2 unpacked_place(uint place) { return (float2)(place & 0xffffu, place >> 16) / 65535.0f; }
