// The kernel that makes pictures. SHADE and DEVELOP name the functions for the look.

// Launches take strips of rows from all over a tile, so that each costs what the last one did.
uint scattered_row(const Launch* launch, uint row) {
    uint height = 8 * STRATA, strip = row / height;
    if (strip >= launch->strip_count) return row;
    return strip * launch->strip_stride % launch->strip_count * height + row % height;
}

// The sum has light, then how much the rays have covered.
void add_sample(float4* sum, float3 light, Film film, Sampler sampler,
                volatile global uint* dropped) {
    if (IS_TRANSPARENT && !film.is_hit) light = uncovered(&film).xyz;
    // The square must be finite too. The mean so far stands in, which is to leave the sample out.
    if (IS_LIT && !all(fabs(light) < 1e16f)) {
        light = sum->xyz / max((float)sampler.index, 1.0f);
        atomic_inc(dropped);
    }
    float cover = film.is_hit ? 1.0f : uncovered(&film).w;
    *sum += (float4)(light, IS_TRANSPARENT || HAS_GUIDES ? cover : 0.0f);
    if (HAS_GUIDES) film.guides[0].w += square(dot(light, (float3)(1.0f / 3.0f)));
}

float4 developed(const View* view, float4 sum, float count) {
    float shown = IS_TRANSPARENT ? max(sum.w, 1e-4f) : count;
    float3 mean = sum.xyz / shown;
    return (float4)(DEVELOP(IS_LIT ? view->exposure * mean : mean),
                    IS_TRANSPARENT ? sum.w / count : 1.0f);
}

// Adds a range of samples to some rows of a tile, and writes their mean so far to `image`.
kernel void trace(FIELD_PARAMETERS,
#if HAS_GLASS
                  GLASS_PARAMETERS,
#endif
                  MEDIA_PARAMETERS constant const Sun* suns, constant const Lamp* lamps,
                  global const float4* texels, global const float* shares,
                  global const float2* reflectances, Sky sky, View view, Launch launch,
                  global float4* sums, volatile global uint* dropped, write_only image2d_t image) {
    // A group takes one pixel from each of 8 x 8 squares of strata; see `draw`.
    uint2 group = (uint2)(get_group_id(0), get_group_id(1));
    uint2 in_group = (uint2)(get_local_id(0), get_local_id(1));
    uint2 item = (group / STRATA * 8 + in_group) * STRATA + group % STRATA;
    uint2 at = launch.start + launch.stride * item;
    if (any(at >= launch.end)) return;
    at.y = scattered_row(&launch, at.y);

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
        view,
        sky,
        suns,
        lamps,
        texels,
        shares,
        reflectances
    };
    global float4* own = sums + (at.y * launch.end.x + at.x) * (HAS_GUIDES ? 3 : 1);
    Film film = {false, own + 1};
    float4 sum = launch.first_sample > 0 ? *own : 0.0f;
    if (HAS_GUIDES && launch.first_sample == 0) own[1] = own[2] = 0.0f;

    Sampler sampler = {launch.tile_origin + at, launch.first_sample, view.seed};
    for (; sampler.index < launch.end_sample; sampler.index++) {
        Ray ray = camera_ray(&view, place_of(sampler), sampler);
        float3 light = SHADE(&stage, voxels, ray, sampler, &film);
        add_sample(&sum, light, film, sampler, dropped);
    }

    float4 color = developed(&view, sum, launch.end_sample);
    if (launch.keeps != NO_SUMS) *own = launch.keeps == COLORS ? color : sum;
    if (IS_LIT) color.xyz += view.dither * dither(sampler.pixel);
    bool fills = launch.fill.y > 1;
    uint2 block_end = at + (fills ? min(launch.fill, launch.end - at) : 1);
    for (int y = at.y; y < block_end.y; y++) {
        for (int x = at.x; x < block_end.x; x++) write_imagef(image, (int2)(x, y), color);
    }
}
