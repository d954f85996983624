// What a few rays meet: for picking, and for knowing how fast a camera may fly.

// The Fibonacci lattice on a sphere.
float3 one_of_all_ways(uint index, uint count) {
    float turn = 0.618034f * index;
    return tilted((float3)(0.0f, 1.0f, 0.0f), 1.0f - (2.0f * index + 1.0f) / count,
                  turn - floor(turn));
}

// The first item takes the pointer's ray, the second the heading, and the rest go all ways.
kernel void inspect(FIELD_PARAMETERS,
#if HAS_GLASS
                    GLASS_PARAMETERS,
#endif
                    MEDIA_PARAMETERS View view, Feelers feelers, global Touch* touches) {
    const Stage stage = {
        FIELD_FROM_PARAMETERS,
#if HAS_GLASS
        GLASS_FROM_PARAMETERS,
#endif
#if MEDIUM_COUNT > 0
        media,
        tables,
        ranges,
#endif
        view
    };
    uint item = get_global_id(0);
    Ray ray = camera_ray(&view, feelers.pointer.xy, (Sampler){0});
    if (item > 0) {
        float3 way =
            item == 1 ? feelers.heading.xyz : one_of_all_ways(item - 2, get_global_size(0) - 2);
        ray = (Ray){view.eye.xyz, way, view.eye.w, max(view.pixel_tolerance, 4.0f * ULP)};
    }
    Sight sight = look_along(&stage, ray, (Gaze){view.range, OUTSIDE, true, true});
    sight = veiled(sight, veil_before(&stage, voxels, ray, sight, (Sampler){0}, 0), ray);
    touches[item] = (Touch){(float4)(sight.position, sight.t),
                            (float4)(sight.normal, 0.0f),
                            (float4)(sight.albedo, 0.0f),
                            sight.found,
                            sight.is_glass,
                            sight.leaf};
}
