// Volumes that rays pass through: each point absorbs light, and sends on its own colour as it is
// lit (Max, "Optical Models for Direct Volume Rendering", 1995). src/render/media.rs lays them out.
//
// Places are in texels. A table has the integral of the transfer function, so that a step takes in
// all values between its ends (Engel et al., "Pre-Integrated Volume Rendering", 2001).

#define FOR_MEDIA 2000u

#if MEDIUM_COUNT == 0

Veil veil_along(const Stage* stage, Voxels voxels, Ray ray, float end, float u, bool is_seen) {
    return NO_VEIL;
}

#else

// A ray ends when no more than this gets through.
#define AS_GOOD_AS_OPAQUE 0.002f
// Colour is gathered until it has about this weight, and then lit all at once.
#define WORTH_LIGHTING 0.03f
// A gradient of this much for each voxel counts half as a surface.
#define FAINT_GRADIENT 0.001f
#define MOST_MEDIUM_STEPS 65536u

constant sampler_t LINEAR =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// A ray's way through one medium.
typedef struct {
    float4 start;    // then when it enters
    float4 way;      // then when it leaves
    float4 integral; // of the table, up to the entry
    float4 unlit;    // colour that waits to be lit, then its weight
    float entry;     // of the table, at the last step's end; or the greatest so far
    float depths;    // for each unit of length
    float2 spot;     // when it met the greatest, and how long a step may be
} Passage;

Passage passage_through(constant const Medium* medium, Ray ray, float end) {
    float3 x = medium->to_x.xyz, y = medium->to_y.xyz, z = medium->to_z.xyz;
    float3 start = transform(x, y, z, ray.origin - medium->origin.xyz);
    float3 way = transform(x, y, z, ray.direction);
    float2 stretch = clip_to_box(start, way, medium->low.xyz, medium->high.xyz);

    // What a section takes away.
    float above = dot(medium->cut.xyz, ray.origin) - medium->cut.w;
    float rise = dot(medium->cut.xyz, ray.direction);
    if (rise < 0.0f) stretch.x = max(stretch.x, -above / rise);
    if (rise > 0.0f) stretch.y = min(stretch.y, -above / rise);
    if (rise == 0.0f && above > 0.0f) end = 0.0f;

    float3 own =
        way.x * medium->x_depths.xyz + way.y * medium->y_depths.xyz + way.z * medium->z_depths.xyz;
    return (Passage){(float4)(start, stretch.x),
                     (float4)(way, min(stretch.y, end)),
                     0.0f,
                     0.0f,
                     -1.0f,
                     norm3(own),
                     (float2)(0.0f, medium->origin.w / norm3(way))};
}

// All media share one image, each above the last.
float voxel_at(constant const Medium* medium, Voxels voxels, float3 place) {
    if (MEDIUM_COUNT > 1) {
        place = clamp(place, 0.5f, medium->size.xyz - 0.5f);
        place.z += medium->size.w;
    }
    return read_imagef(voxels, LINEAR, (float4)(place, 0.0f)).x;
}

float3 place_on(const Passage* passage, float t) {
    return passage->start.xyz + t * passage->way.xyz;
}

float entry_of(float value) { return value * (TABLE_ENTRIES - 1) + 0.5f; }

// Whether the block that the ray is in at `t` can show. `until` is lowered to where that may
// change.
bool is_in_matter(const Stage* stage, uint index, const Passage* passage, float t, float* until) {
    constant const Medium* medium = stage->media + index;
    if (t >= passage->way.w || passage->start.w >= passage->way.w) return false;
    if (t < passage->start.w) return *until = min(*until, passage->start.w), false;

    // A little ahead, so that a ray on a face is in the block that it goes on into.
    float ahead = beyond(t, 0.02f * passage->spot.y);
    float3 block = clamp(floor(place_on(passage, ahead) / BLOCK), 0.0f,
                         convert_float3(medium->blocks.xyz - 1));
    float exit =
        clip_to_box(passage->start.xyz, passage->way.xyz, BLOCK * block, BLOCK * (block + 1.0f)).y;
    *until = min(*until, min(max(exit, ahead), passage->way.w));

    uint3 at = convert_uint3(block);
    ushort2 range =
        stage
            ->ranges[medium->blocks.w + at.x + medium->blocks.x * (at.y + medium->blocks.y * at.z)];
    float least = entry_of(range.x / 65535.0f), most = entry_of(range.y / 65535.0f);
    if (medium->is_maximum) return most > passage->entry;
    global const float4* table = stage->tables + index * (TABLE_ENTRIES + 1);
    return table[(uint)most + 1].w > table[(uint)least].w;
}

// Moves on to `entry`, and returns the transfer function's mean on the way.
float4 transfer_to(global const float4* table, Passage* passage, float entry) {
    uint index = min((uint)entry, TABLE_ENTRIES - 1);
    float4 before = table[index], own = table[index + 1] - before;
    float4 integral = before + (entry - index) * own, gain = integral - passage->integral;
    float change = entry - passage->entry;
    passage->entry = entry, passage->integral = integral;
    return fabs(change) > 2.0f ? gain * reciprocal(change) : own;
}

// It faces the ray, and is shorter than 1 where the values hardly change.
float3 normal_in(constant const Medium* medium, Voxels voxels, float3 place, Ray ray) {
    float3 rise;
    const float3 x = (float3)(1.0f, 0.0f, 0.0f), y = x.zxy, z = x.yzx;
    rise.x = voxel_at(medium, voxels, place + x) - voxel_at(medium, voxels, place - x);
    rise.y = voxel_at(medium, voxels, place + y) - voxel_at(medium, voxels, place - y);
    rise.z = voxel_at(medium, voxels, place + z) - voxel_at(medium, voxels, place - z);
    float steepness = norm3(rise);
    if (steepness < 1e-6f) return 0.0f;
    float3 way =
        unit((rise.x * medium->to_x.xyz + rise.y * medium->to_y.xyz + rise.z * medium->to_z.xyz) /
             steepness);
    return way *
           copysign(steepness / (steepness + 2.0f * FAINT_GRADIENT), -dot(way, ray.direction));
}

// What a point of this albedo sends towards the eye.
float3 lit_medium(const Stage* stage, float3 p, float3 normal, float3 eye, float4 albedo) {
    float flatness = 1.0f - norm3(normal);
#if IS_LIT
    float3 light = gradient_radiance(stage, 0.6f * normal), gloss = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(stage); index++) {
        Beam beam = beam_at(stage, index, p);
        float cosine = max(dot(normal, beam.axis), 0.0f);
        light += M_1_PI_F * beam.irradiance * (cosine + 0.5f * flatness);
        // Blinn's highlight, with the power 32.
        float facing = max(dot(normal, unit(beam.axis + 1.001f * eye)), 0.0f);
        gloss += 0.064f * beam.irradiance * cosine * square(square(square(square(square(facing)))));
    }
    return albedo.xyz * light + albedo.w * gloss;
#else
    return min(albedo.xyz *
                   (0.4f + max(dot(normal, (float3)(rsqrt(3.0f))), 0.0f) + 0.5f * flatness),
               albedo.w);
#endif
}

void add_lit(Veil* veil, const Stage* stage, Ray ray, float t, float3 normal, float4 albedo) {
    veil->light.xyz += lit_medium(stage, point_on(ray, t), normal, -ray.direction, albedo);
    veil->albedo.xyz += albedo.xyz;
    veil->normal += albedo.w * (float4)(normal, t);
}

// The greatest value is shown unlit, in front of the rest.
void add_maximum(Veil* veil, float4 shown, Ray ray, float t) {
    float clear = 1.0f - saturated(shown.w);
    veil->light = (float4)(shown.xyz, 0.0f) + clear * veil->light;
    veil->albedo.xyz = shown.xyz + clear * veil->albedo.xyz;
    veil->normal = shown.w * (float4)(-ray.direction, t) + clear * veil->normal;
}

// What the media do to a ray before `end`. `u` shifts its steps. Unless it `is_seen`, it is a
// shadow's.
Veil veil_along(const Stage* stage, Voxels voxels, Ray ray, float end, float u, bool is_seen) {
    Passage passages[MEDIUM_COUNT];
    float first = FAR_AWAY, last = 0.0f, step = FAR_AWAY;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        constant const Medium* medium = stage->media + index;
        Passage own = passages[index] =
            passage_through(medium, ray, is_seen || !medium->is_maximum ? end : 0.0f);
        if (own.start.w >= own.way.w) continue;
        first = min(first, own.start.w), last = max(last, own.way.w), step = min(step, own.spot.y);
    }
    Veil veil = NO_VEIL;
    if (first >= last) return veil;
        // From afar, a step could be lost in rounding, so distances start here.
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        passages[index].start += first * (float4)(passages[index].way.xyz, -1.0f);
        passages[index].way.w -= first;
    }

    // After a gap, a step of no length takes the values up again.
    float t = 0.0f, until = 0.0f, length = 0.0f, worth = WORTH_LIGHTING * (0.5f + u);
    for (; t < last - first && veil.light.w > AS_GOOD_AS_OPAQUE && veil.steps < MOST_MEDIUM_STEPS;
         veil.steps++) {
        if (t >= until) {
            bool is_any = false;
            until = last - first;
#pragma unroll
            for (uint index = 0; index < MEDIUM_COUNT; index++)
                is_any |= is_in_matter(stage, index, passages + index, t, &until);
            if (!is_any) {
                t = until, length = 0.0f;
                continue;
            }
        }
#pragma unroll
        for (uint index = 0; index < MEDIUM_COUNT; index++) {
            constant const Medium* medium = stage->media + index;
            Passage* passage = passages + index;
            float from = max(t, passage->start.w), to = min(t + length, passage->way.w);
            if (to < from) continue;
            float entry = entry_of(voxel_at(medium, voxels, place_on(passage, to)));
            if (medium->is_maximum) {
                if (entry > passage->entry) passage->entry = entry, passage->spot.x = to;
                continue;
            }
            if (passage->entry < 0.0f && length > 0.0f) passage->entry = entry;
            float4 mean = transfer_to(stage->tables + index * (TABLE_ENTRIES + 1), passage, entry);
            if (!(mean.w > 0.0f)) continue;
            float weight =
                veil.light.w * (1.0f - native_exp(-mean.w * passage->depths * (to - from)));
            veil.light.w -= weight;
            passage->unlit += mean * quotient(weight, mean.w);
            if (!is_seen || passage->unlit.w < worth) continue;

            // A face where the volume is cut shows its values, which the slopes there would hide.
            float middle = 0.5f * (from + to);
            bool is_cut = middle - passage->start.w < 2.0f * step;
            float3 normal =
                is_cut ? 0.0f : normal_in(medium, voxels, place_on(passage, middle), ray);
            add_lit(&veil, stage, ray, first + middle, normal, passage->unlit);
            passage->unlit = 0.0f, veil.medium = index;
        }
        t += length;
        length = length > 0.0f ? step : step * (1.0f - 0.95f * u);
    }

    float4 unlit = 0.0f;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) unlit += passages[index].unlit;
    if (is_seen && unlit.w > 0.0f) add_lit(&veil, stage, ray, first + t, 0.0f, unlit);
    if (veil.light.w <= AS_GOOD_AS_OPAQUE) veil.light.w = 0.0f;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        Passage* passage = passages + index;
        if (!stage->media[index].is_maximum || passage->entry < 0.0f) continue;
        float4 shown =
            transfer_to(stage->tables + index * (TABLE_ENTRIES + 1), passage, passage->entry);
        add_maximum(&veil, shown, ray, first + passage->spot.x);
        if (shown.w > 0.5f) veil.medium = index;
    }
    return veil;
}

#endif

// The same on the way to a surface. Each `leg` of a ray's journey has its own steps.
Veil veil_before(const Stage* stage, Voxels voxels, Ray ray, Sight sight, Sampler sampler,
                 uint leg) {
    float u = draw(sampler, FOR_MEDIA + leg).x;
    return veil_along(stage, voxels, ray, sight.found ? sight.t : FAR_AWAY, u, true);
}

// The share of a light that gets through.
float clearness(const Stage* stage, Voxels voxels, Ray ray, float end, float u) {
    return veil_along(stage, voxels, ray, end, u, false).light.w;
}

// The first hit, if a medium that hides more than half counts as a surface.
Sight veiled(Sight sight, Veil veil, Ray ray) {
    float cover = 1.0f - veil.light.w;
    sight.steps += veil.steps;
    if (MEDIUM_COUNT == 0 || cover < 0.5f) return sight;
    Sight own = {true, false, sight.steps, veil.normal.w / cover};
    own.position = point_on(ray, own.t), own.albedo = veil.albedo.xyz / cover;
    own.normal = unit(veil.normal.xyz - 1e-3f * ray.direction);
    return own.leaf = FIRST_MEDIUM + veil.medium, own;
}
