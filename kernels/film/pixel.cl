// One pixel while a launch adds samples to it. One work-item adds them all, in order, so its sums
// do not depend on how the work is scheduled.

#include "common/sampler.cl"
#include "film/first_hit.cl"
#include "film/launch.cl"
#if !IS_LIT
#include "film/display_transform.cl"
#endif

typedef struct {
    float4 sum;      // the radiance, and in `w` the coverage or what the weights lack of 1
    Sampler sampler; // at its next sample
    FirstHit first_hit;
} Pixel;

// Returns whether the launch has a pixel for `item`. A block of 8 x 8 items takes one pixel from
// each of 8 x 8 squares of strata; see `sample_2d`.
bool begin_pixel(Pixel* pixel, const Launch* launch, global float4* accumulators,
                 global Guides* guides, uint seed, uint2 item) {
    uint2 block = item / 8, place;
    item = (block / STRATA * 8 + item % 8) * STRATA + block % STRATA;
    if (!find_pixel(launch, item, 8 * STRATA, &place)) return false;

    global Accumulator* own = accumulator_at(accumulators, launch, place, HAS_AOVS ? 3 : 1);
    if (HAS_AOVS && launch->first_sample == 0) own->albedo = own->normal = 0.0f;
    *pixel = (Pixel){launch->first_sample > 0 ? own->radiance : 0.0f,
                     {launch->tile_origin + place, launch->first_sample, seed},
                     {false, own}};
#if HAS_GUIDES
    pixel->first_hit.guides = guides + place.y * launch->end.x + place.x;
    if (launch->first_sample == 0) *pixel->first_hit.guides = (Guides){(float4)(0.0f)};
#endif
    return true;
}

#if HAS_BRIGHT_EDGES
// Keeps the sum at the number of samples times their weighted mean, which is all that others read.
void add_weighted_sample(Pixel* pixel, float3 radiance, float weight) {
    float count = pixel->sampler.index + 1, total = max(count - 1.0f - pixel->sum.w, 0.0f) + weight;
    float3 mean = mix(pixel->sum.xyz / max(count - 1.0f, 1.0f), radiance, weight / total);
    pixel->sum = (float4)(count * mean, count - total);
#if HAS_GUIDES
    // The denoiser must not take the edge for noise, and undo the weights.
    if (fabs(total / count - weight) > 0.25f * max(total / count, weight))
        pixel->first_hit.guides->squared_radiance =
            count * dot(mean, mean) - dot(radiance, radiance);
#endif
}
#endif

void add_sample(Pixel* pixel, float3 radiance, volatile global uint* dropped) {
    FirstHit first_hit = pixel->first_hit;
    if (IS_TRANSPARENT && !IS_LIT && !first_hit.is_hit) radiance = miss_color(&first_hit).xyz;
    // The square must be finite too. The mean so far stands in, which leaves the sample out.
    if (IS_LIT && !all(fabs(radiance) < 1e16f)) {
        radiance = pixel->sum.xyz / max((float)pixel->sampler.index, 1.0f);
        atomic_inc(dropped);
    }
    float coverage = first_hit.is_hit ? 1.0f : miss_color(&first_hit).w;
#if HAS_BRIGHT_EDGES
    if (first_hit.weight < 1.0f || pixel->sum.w > 0.0f)
        add_weighted_sample(pixel, radiance, first_hit.weight);
    else
#endif
        pixel->sum += (float4)(radiance, IS_TRANSPARENT || HAS_AOVS ? coverage : 0.0f);
#if HAS_GUIDES
    first_hit.guides->samples = pixel->sampler.index + 1;
    first_hit.guides->squared_radiance += dot(radiance, radiance);
#endif
    pixel->sampler.index++;
}

void end_pixel(const Pixel* pixel, const Launch* launch, const View* view,
               write_only image2d_t image) {
    if (IS_LIT || launch->accumulates) pixel->first_hit.accumulators->radiance = pixel->sum;
#if !IS_LIT
    // An unlit picture has no tone map, and traces so fast that a second launch would slow it.
    uint transform = IS_GENERAL ? view->transform : UNLIT_TRANSFORM;
    float4 color = display_color(pixel->sum, launch->end_sample, transform, 1.0f, IS_TRANSPARENT);
    write_imagef(image, convert_int2(pixel->sampler.pixel - launch->tile_origin), color);
#endif
}
