// The kernel that adds a range of samples to some rows of a tile.
//
// An integrator casts no ray itself. Its `continue_path` takes in a cast that has ended, starts the
// path's next ray in it, and returns whether there is one. So one of two schedules can drive it.
//
// The stages under those calls are `static`. PoCL then inlines them, and traces a tenth faster.

#include "common/kernel.cl"
#include "film/camera.cl"
#include "film/pixel.cl"
#if IS_PATH
#include "integrators/path.cl"
#endif
#if IS_PREVIEW
#include "integrators/preview.cl"
#endif
#if !IS_LIT
#include "integrators/unlit.cl"
#endif

void begin_sample(const SceneData* scene, Path* path, Cast* cast, const Pixel* pixel) {
    begin_path(path);
    Sampler sampler = pixel->sampler;
    float2 place = place_in_pixel(sampler, HAS_GUIDES ? scene->view.draft * R2 : 0u);
    if (IS_PATH && scene->view.is_centred) place = 0.5f;
#if HAS_GUIDES
    pixel->first_hit.guides->place = packed_place(place);
#endif
    Ray ray = camera_ray(&scene->view, convert_float2(sampler.pixel) + place, sampler);
#if IS_PREVIEW
    if (is_probing(scene)) ray = begin_probe_ray(scene, sampler.pixel);
#endif
    begin_camera_cast(cast, scene, ray);
}

#if REFILLS
#include "integrators/refilling_schedule.cl"
#endif
#if !REFILLS
#include "integrators/nested_schedule.cl"
#endif
