// The kernel that makes pictures. SHADE and DEVELOP name the functions for the look.

// `place` is in pixels from the picture's top left corner.
Ray camera_ray(const View* view, float2 place) {
    float3 direction = view->top_left.xyz + place.x * view->right.xyz + place.y * view->down.xyz;
    // Off the axis a pixel spans a smaller angle, by the square of the cosine.
    float cosine = reciprocal_root(dot(direction, direction));
    float spread = max(view->pixel_tolerance * square(cosine), 4.0f * ULP);
    return (Ray){view->eye.xyz, direction * cosine, view->eye.w, spread};
}

// Adds a range of samples to some rows of a tile, and writes their mean so far to `image`.
kernel void trace(FIELD_PARAMETERS, constant const Sun* suns, Sky sky, View view, Launch launch,
                  global float4* sums, write_only image2d_t image) {
    // A group takes one pixel from each of 8 x 8 squares of strata; see `draw`.
    uint2 group = (uint2)(get_group_id(0), get_group_id(1));
    uint2 in_group = (uint2)(get_local_id(0), get_local_id(1));
    uint2 item = (group / STRATA * 8 + in_group) * STRATA + group % STRATA;
    uint2 at = launch.start + launch.block * item;
    if (any(at >= launch.end)) return;

    const Stage stage = {FIELD_FROM_PARAMETERS, view, sky, suns};
    uint place = at.y * launch.end.x + at.x;
    float3 sum = launch.first_sample > 0 ? sums[place].xyz : 0.0f;
    Sampler sampler = {launch.tile_origin + at, launch.first_sample};
    for (; sampler.index < launch.end_sample; sampler.index++) {
        float2 within = (float)launch.block * place_in_pixel(sampler);
        sum += SHADE(&stage, camera_ray(&view, convert_float2(sampler.pixel) + within), sampler);
    }
    if (launch.keeps_sums) sums[place] = (float4)(sum, 0.0f);

    float4 color = (float4)(DEVELOP(sum / (float)launch.end_sample), 1.0f);
    uint2 block_end = min(at + launch.block, launch.end);
    for (int y = at.y; y < block_end.y; y++) {
        for (int x = at.x; x < block_end.x; x++) write_imagef(image, (int2)(x, y), color);
    }
}
