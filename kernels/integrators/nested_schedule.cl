// The schedule in which each work-item has one pixel, and finishes each ray before it shades.

bool trace_ray(const SceneData* scene, Voxels voxels, Path* path, Cast* cast, Pixel* pixel) {
    finish_cast(scene, cast);
    return continue_path(scene, voxels, path, cast, pixel->sampler, &pixel->first_hit);
}

KERNEL void trace(SCENE_PARAMETERS, TRACE_PARAMETERS()) {
    SceneData scene = SCENE_DATA;
    Pixel pixel;
    uint2 item = (uint2)(get_global_id(0), get_global_id(1));
    if (!begin_pixel(&pixel, &launch, accumulators, guides, view.seed, item)) return;

    while (pixel.sampler.index < launch.end_sample) {
        Path path;
        Cast cast;
        begin_sample(&scene, &path, &cast, &pixel);
        if (IS_LIT) {
#pragma unroll 1
            while (trace_ray(&scene, voxels, &path, &cast, &pixel)) {
            }
        } else if (trace_ray(&scene, voxels, &path, &cast, &pixel)) {
            // An unlit path has at most two rays, and is fastest with a marching loop for each.
            trace_ray(&scene, voxels, &path, &cast, &pixel);
        }
        add_sample(&pixel, path.transport.radiance, dropped);
    }
    end_pixel(&pixel, &launch, &view, image);
}
