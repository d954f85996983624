// The schedule that keeps warps full: persistent work-items in one flat loop (Aila and Laine,
// "Understanding the Efficiency of Ray Traversal on GPUs", 2009). In each round, lanes whose rays
// have ended shade or take a new pixel, and then all lanes march for a while.

#include "common/warp.cl"

// A warp shades surfaces, or begins paths, once these shares of its lanes wait for that.
#define SHADING_SHARE 0.5f
#define REFILLING_SHARE 0.25f

// Takes the next of `items` from the counter, in blocks of 8 x 8. Returns whether one was left.
bool take_item(volatile global uint* counter, uint2 items, uint2* item) {
    uint index = atomic_inc(counter), count = items.x * items.y;
    // Each work-item comes once too often, and the last to do so resets it for the next launch.
    if (index == count + get_global_size(0) - 1) atomic_xchg(counter, 0);
    uint block = index / 64, columns = max(items.x / 8, 1u);
    *item = 8 * (uint2)(block % columns, block / columns) + (uint2)(index, index / 8) % 8;
    return index < count;
}

// The barriers keep a work-group's warps in the same part of the code, which is larger than the
// instruction cache.
KERNEL void trace(SCENE_PARAMETERS, TRACE_PARAMETERS()) {
    volatile local uint working;
    if (get_local_id(0) == 0) working = get_local_size(0);

    SceneData scene = SCENE_DATA;
    Pixel pixel = {.sampler = {.index = launch.end_sample, .seed = view.seed}};
    Path path;
    Cast cast;
    cast.part = PART_NONE;
    for (bool has_path = false, has_work = true;;) {
        barrier(CLK_LOCAL_MEM_FENCE);
        // A ray that wants no surface takes so little shading that it never waits.
        bool is_at_surface = has_path && has_ended(&cast) && cast.query.wants >= WANTS_SURFACE;
        bool shades = have_enough_lanes(is_at_surface, has_path, SHADING_SHARE);
        if (has_path && has_ended(&cast) && (shades || !is_at_surface)) {
            has_path = continue_path(&scene, voxels, &path, &cast, pixel.sampler, &pixel.first_hit);
            if (!has_path) {
                cast.part = PART_NONE;
                add_sample(&pixel, path.transport.radiance, dropped);
                if (pixel.sampler.index == launch.end_sample)
                    end_pixel(&pixel, &launch, &view, image);
            }
        }

        bool is_free = has_work && !has_path;
        if (have_enough_lanes(is_free, has_work, REFILLING_SHARE) && is_free) {
            for (uint2 item; has_work && pixel.sampler.index == launch.end_sample;) {
                has_work = take_item(next_item, items, &item);
                if (has_work) begin_pixel(&pixel, &launch, accumulators, guides, view.seed, item);
            }
            has_path = has_work;
            if (has_work) begin_sample(&scene, &path, &cast, &pixel);
            if (!has_work) atomic_dec(&working);
        }

        barrier(CLK_LOCAL_MEM_FENCE);
        if (working == 0) return;
        resume_cast(&scene, &cast);
    }
}
