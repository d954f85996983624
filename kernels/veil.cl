// What all media do to a ray: each point absorbs light, and sends on its own colour as it is lit
// (Max, "Optical Models for Direct Volume Rendering", 1995). They are marched together, since they
// may overlap.

// What `draw` is asked for: two for each leg of a ray's journey.
#define FOR_MEDIA 2000u

#if MEDIUM_COUNT == 0

Veil veil_along(const Stage* stage, Voxels voxels, Ray ray, float end, float2 u, bool is_seen) {
    return NO_VEIL;
}

#else

// A ray ends when no more than this gets through.
#define AS_GOOD_AS_OPAQUE (IS_PLAIN ? 0.0f : 0.002f)
// Colour is gathered until it has about this weight, and then lit all at once.
#define WORTH_LIGHTING 0.03f
#define MOST_MEDIUM_STEPS 65536u

// The stretch that all passages lie in. From afar a step could be lost in rounding, so they count
// from its start.
float2 begin_passages(const Stage* stage, Ray ray, float end, bool is_seen, Passage* passages) {
    float first = FAR_AWAY, last = 0.0f;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        constant const Medium* medium = stage->media + index;
        Passage own = passages[index] =
            passage_through(medium, ray, is_seen || !medium->is_maximum ? end : 0.0f);
        if (own.start.w >= own.way.w) continue;
        first = min(first, own.start.w), last = max(last, own.way.w);
    }
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        passages[index].start += first * (float4)(passages[index].way.xyz, -1.0f);
        passages[index].way.w -= first;
    }
    return (float2)(first, last);
}

// Takes a passage on over a stretch, and returns how much of `clear` that stops.
float pass(const Stage* stage, Voxels voxels, uint index, Passage* passage, float2 stretch,
           float clear) {
    constant const Medium* medium = stage->media + index;
    float from = max(stretch.x, passage->start.w), to = min(stretch.y, passage->way.w);
    if (to < from) return 0.0f;
    float entry = entry_of(medium, voxel_at(medium, voxels, place_on(passage, to)));
    if (medium->is_maximum) {
        if (entry > passage->entry)
            passage->entry = entry, passage->mark = to, passage->integral = clear;
        return 0.0f;
    }
    bool is_first = passage->entry == NO_ENTRY;
    if (is_first) passage->entry = entry;
    float4 mean = transfer_to(table_of(stage, index), passage, entry);
    if (!(mean.w > 0.0f)) return 0.0f;
    if (is_first) passage->mark = from + 2.0f * passage->step;
    float weight = clear * (1.0f - native_exp(-mean.w * passage->depths * (to - from)));
    passage->unlit += mean * quotient(weight, mean.w);
    return weight;
}

// Adds what is left at the ray's end, `t` after the passages' `start`.
void end_passages(Veil* veil, const Stage* stage, Ray ray, Passage* passages, float start,
                  float t) {
    float4 unlit = 0.0f;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) unlit += passages[index].unlit;
    if (unlit.w > 0.0f)
        add_glimmer(veil, stage, ray, (Glimmer){unlit, (float4)(0.0f, 0.0f, 0.0f, start + t)},
                    0.0f);
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        Passage* passage = passages + index;
        if (!stage->media[index].is_maximum || passage->entry == NO_ENTRY) continue;
        float clear = passage->integral.w;
        float4 shown = transfer_to(table_of(stage, index), passage, passage->entry);
        add_maximum(veil, ray, shown, clear, start + passage->mark);
        if (clear * shown.w > 0.5f) veil->medium = index;
    }
}

// Up to `end`. `u` shifts the steps, and draws the shadow ray. Unless it `is_seen`, this is one.
Veil veil_along(const Stage* stage, Voxels voxels, Ray ray, float end, float2 u, bool is_seen) {
    Passage passages[MEDIUM_COUNT];
    float2 span = begin_passages(stage, ray, end, is_seen, passages);
    float length = span.y - span.x;
    Veil veil = NO_VEIL;
    if (length <= 0.0f) return veil;
    veil.direct.w = u.y;

    // After a gap, a stride of no length takes the values up again, and the next has a random
    // share.
    float t = 0.0f, until = 0.0f, step = FAR_AWAY, share = 0.0f;
    for (; t < length && veil.light.w > AS_GOOD_AS_OPAQUE && veil.steps < MOST_MEDIUM_STEPS;
         veil.steps++) {
        if (t >= until) {
            until = length, step = FAR_AWAY;
#pragma unroll
            for (uint index = 0; index < MEDIUM_COUNT; index++) {
                if (is_in_matter(stage, index, passages + index, t, &until))
                    step = min(step, passages[index].step);
            }
            if (step == FAR_AWAY) {
                t = until, share = 0.0f;
                continue;
            }
        }
        // A shadow blurs with distance. No stride passes over the start of a finer medium.
        float stride = share * (is_seen ? step : min(2.0f * step + t / 16.0f, 8.0f * step));
        if (MEDIUM_COUNT > 1) stride = min(stride, beyond(until, 0.0f) - t);
#pragma unroll
        for (uint index = 0; index < MEDIUM_COUNT; index++) {
            Passage* passage = passages + index;
            veil.light.w -=
                pass(stage, voxels, index, passage, (float2)(t, t + stride), veil.light.w);
            if (!is_seen || passage->unlit.w < WORTH_LIGHTING * (0.5f + u.x)) continue;

            // A face where the volume is cut shows its values, which the slopes there would hide.
            float middle = t + 0.5f * stride;
            constant const Medium* medium = stage->media + index;
            float3 normal = middle < passage->mark
                                ? 0.0f
                                : normal_in(medium, voxels, place_on(passage, middle), ray);
            Glimmer glimmer = {passage->unlit, (float4)(normal, span.x + middle)};
            add_glimmer(&veil, stage, ray, glimmer, passage->step / medium->origin.w);
            passage->unlit = 0.0f, veil.medium = index;
        }
        t += stride;
        share = share > 0.0f ? 1.0f : 1.0f - 0.95f * u.x;
    }
    if (veil.light.w <= AS_GOOD_AS_OPAQUE) veil.light.w = 0.0f;
    if (is_seen) end_passages(&veil, stage, ray, passages, span.x, t);
    return veil;
}

#endif

// The share of a light that gets through.
float clearness(const Stage* stage, Voxels voxels, Ray ray, float end, float u) {
    return veil_along(stage, voxels, ray, end, u, false).light.w;
}

// On the way to a surface, with its shadows.
Veil veil_before(const Stage* stage, Voxels voxels, Ray ray, Sight sight, Sampler sampler,
                 uint leg) {
    float2 u = draw(sampler, FOR_MEDIA + 2 * leg);
    Veil veil = veil_along(stage, voxels, ray, sight.found ? sight.t : FAR_AWAY, u, true);
#if IS_LIT && MEDIUM_COUNT > 0
    if (largest(veil.direct.xyz) <= 0.0f) return veil;
    uint light = veil.shaded.w;
    Beam beam = beam_at(stage, light, veil.shaded.xyz);
    float3 direction = within_beam(beam, draw(sampler, FOR_MEDIA + 2 * leg + 1));
    Ray shadow = {veil.shaded.xyz, direction,
                  tolerance_at(ray, distance(veil.shaded.xyz, ray.origin)), 4.0f * ULP};
    float end = way_to_light(stage, light, beam, shadow);
    if (!cast(&stage->field, shadow, end, OUTSIDE).found)
        veil.light.xyz += veil.direct.xyz * clearness(stage, voxels, shadow, end, u.x);
#endif
    return veil;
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

#if IS_LIT
// Its light, after the glass or the fog in front of it.
float3 dimmed(const Stage* stage, Veil veil, Ray ray, float3 extinction, bool is_in_air) {
    float cover = 1.0f - veil.light.w;
    if (cover <= 0.0f) return 0.0f;
    float3 clear = transmittance(extinction, veil.normal.w / cover), light = clear * veil.light.xyz;
    return is_in_air ? light + cover * (1.0f - clear) * fog_radiance(stage, ray.direction) : light;
}
#endif
