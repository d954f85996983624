// The kernel that adds a range of samples to some rows of a tile. Each integrator's `li_` function
// gives the radiance along a camera ray.

#include "common/kernel.cl"
#include "film/camera.cl"
#include "film/launch.cl"
#if IS_PATH
#include "integrators/path.cl"
#endif
#if IS_PREVIEW
#include "integrators/preview.cl"
#endif
#if !IS_LIT
#include "film/display_transform.cl"
#include "integrators/aov.cl"
#include "integrators/classic.cl"
#endif

#if IS_PATH
#define INTEGRATOR li_path
#elif IS_PREVIEW
#define INTEGRATOR li_preview
#else
#define INTEGRATOR UNLIT_INTEGRATOR
#endif

// `sum` has the radiance, and the coverage in `w`.
void add_sample(float4* sum, float3 radiance, FirstHit first_hit, Sampler sampler,
                volatile global uint* dropped) {
    if (IS_TRANSPARENT && !first_hit.is_hit) radiance = miss_color(&first_hit).xyz;
    // The square must be finite too. The mean so far stands in, which leaves the sample out.
    if (IS_LIT && !all(fabs(radiance) < 1e16f)) {
        radiance = sum->xyz / max((float)sampler.index, 1.0f);
        atomic_inc(dropped);
    }
    float coverage = first_hit.is_hit ? 1.0f : miss_color(&first_hit).w;
    *sum += (float4)(radiance, IS_TRANSPARENT || HAS_AOVS ? coverage : 0.0f);
    if (HAS_AOVS)
        accumulator_squared_brightness(*first_hit.accumulators) +=
            square(dot(radiance, (float3)(1.0f / 3.0f)));
}

KERNEL void trace(SCENE_PARAMETERS, TRACE_PARAMETERS()) {
    // A group of 8 x 8 work-items takes one pixel from each of 8 x 8 squares of strata; see
    // `sample_2d`.
    uint2 id = (uint2)(get_global_id(0), get_global_id(1)), group = id / 8, in_group = id % 8;
    uint2 item = (group / STRATA * 8 + in_group) * STRATA + group % STRATA, pixel;
    if (!find_pixel(&launch, item, 8 * STRATA, &pixel)) return;

    const SceneData scene = SCENE_DATA;
    global Accumulator* own = accumulator_at(accumulators, &launch, pixel, HAS_AOVS ? 3 : 1);
    FirstHit first_hit = {false, own};
    float4 sum = launch.first_sample > 0 ? own->radiance : 0.0f;
    if (HAS_AOVS && launch.first_sample == 0) own->albedo = own->normal = 0.0f;

    Sampler sampler = {launch.tile_origin + pixel, launch.first_sample, view.seed};
    for (; sampler.index < launch.end_sample; sampler.index++) {
        Ray ray = camera_ray(&view, film_position(sampler), sampler);
        float3 radiance = INTEGRATOR(&scene, voxels, ray, sampler, &first_hit);
        add_sample(&sum, radiance, first_hit, sampler, dropped);
    }

    if (launch.accumulates) own->radiance = sum;
#if !IS_LIT
    // An unlit picture has no tone map, and traces so fast that a second launch would slow it.
    float4 color = display_color(sum, launch.end_sample, UNLIT_TRANSFORM, 1.0f, IS_TRANSPARENT);
    write_block(image, &launch, pixel, color);
#endif
}
