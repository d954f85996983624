// Real-time physically based shading. Shadows, occlusion and reflections all come from rays, not
// from the field's values, so the grid's cells do not show.

// What counts as a mirror: its least reflectance, and the most blur.
#define BRIGHT 0.25f
#define SHARP_ALPHA 0.2f
// The share of ambient light that an occluder is taken to pass on, before its albedo.
#define OCCLUDED_LIGHT 0.35f

// What `draw` is asked for. Each bounce has its own block of these.
#define FOR_OCCLUSION 0u
#define FOR_REFLECTION 1u
#define FOR_CHOICE 2u
#define FOR_FIRST_SUN 3u
#define PURPOSES_PER_BOUNCE 16u

typedef struct {
    float3 eye; // towards the viewer
    float eye_cosine;
    float3 diffuse, reflectance;
    float alpha;
} Finish;

// Seen in a rough surface, nothing is smoother than `min_alpha`. A sharp highlight there would be
// found by so few rays that it showed as specks (Kaplanyan and Dachsbacher, 2013).
Finish finish_of(Sight sight, Ray ray, float min_alpha) {
    float3 eye = -ray.direction;
    float eye_cosine = max(dot(sight.normal, eye), 1e-3f);
    float3 coat = 0.08f * sight.specular;
    float3 diffuse = sight.albedo * (1.0f - sight.metallic) * (1.0f - coat);
    return (Finish){eye, eye_cosine, diffuse, mix(coat, sight.albedo, sight.metallic),
                    max(square(sight.roughness), min_alpha)};
}

float3 sky_radiance(const Stage* stage, float3 direction) {
    float height = dot(direction, stage->sky.up.xyz);
    float3 pole = height > 0.0f ? stage->sky.zenith.xyz : stage->sky.nadir.xyz;
    return mix(pole, stage->sky.horizon.xyz, square(1.0f - fabs(height)));
}

// What an unobstructed ray brings back: the sky, or a plane as the sky and the suns light it.
float3 surroundings(const Stage* stage, Ray ray) {
    Hit hit = meet_planes(&stage->field, ray, stage->view.range);
    if (!hit.found) return sky_radiance(stage, ray.direction);

    Surface plane = surface_of_plane(&stage->field, hit.plane, point_on(ray, hit.t), ray.tolerance);
    float3 normal = unit(plane.gradient);
    float3 light = sky_radiance(stage, 0.6f * normal);
    for (uint index = 0; index < stage->sky.sun_count; index++) {
        Sun sun = stage->suns[index];
        light += M_1_PI_F * sun.irradiance.xyz * max(dot(normal, sun.direction.xyz), 0.0f);
    }
    return plane.color.xyz * light;
}

float disc_radius(Sun sun) { return root(1.0f - square(sun.direction.w)); }

// A sun's highlight, from the point of its disc that is nearest the mirror direction (Karis,
// "Real Shading in Unreal Engine 4", 2013). Sampling the disc instead would speckle.
float3 highlight(Sun sun, float3 normal, Finish finish) {
    float3 axis = sun.direction.xyz;
    float disc = disc_radius(sun);
    float3 aside = mirrored(finish.eye, normal) - axis;
    float3 light = unit(axis + aside * min(disc / max(norm3(aside), 1e-6f), 1.0f));
    float3 facet = unit(light + finish.eye + 1e-6f * normal);

    float spreading = square(finish.alpha / min(finish.alpha + 0.5f * disc, 1.0f));
    float visible = ggx_unmasked(max(dot(normal, axis), 0.0f), finish.alpha) *
                    ggx_unmasked(finish.eye_cosine, finish.alpha);
    return fresnel(finish.reflectance, dot(finish.eye, facet)) * spreading * visible *
           ggx_density(normal, facet, finish.alpha) / (4.0f * finish.eye_cosine);
}

typedef struct {
    uint suns;      // a bit for each that shines on the point
    float openness; // to ambient light, from 0 to 1
} Visibility;

float3 towards_sun(const Stage* stage, uint index, Sampler sampler, uint purposes) {
    float4 disc = stage->suns[index].direction;
    return within_cone(disc.xyz, disc.w, draw(sampler, purposes + FOR_FIRST_SUN + index));
}

// What a point reflects of a sun that shines on it.
float3 sunlit(const Stage* stage, uint index, float3 normal, Finish finish, Sampler sampler,
              uint purposes) {
    // Away from the terminator the disc's centre gives the mean cosine, with no noise.
    Sun sun = stage->suns[index];
    float cosine = dot(normal, sun.direction.xyz);
    if (cosine < disc_radius(sun))
        cosine = max(dot(normal, towards_sun(stage, index, sampler, purposes)), 0.0f);
    return sun.irradiance.xyz *
           (M_1_PI_F * cosine * finish.diffuse + highlight(sun, normal, finish));
}

// One sun, drawn by how much light it gives a surface.
uint chosen_sun(const Stage* stage, float3 normal, float u) {
    uint chosen = 0;
    float total = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < stage->sky.sun_count; index++) {
        Sun sun = stage->suns[index];
        float light = largest(sun.irradiance.xyz) * max(dot(normal, sun.direction.xyz), 1e-3f);
        total += light;
        float share = light / max(total, FLT_MIN);
        if (u < share) chosen = index;
        u = u < share ? u / share : (u - share) / (1.0f - share);
    }
    return chosen;
}

// Casts a ray to each sun, and one along `ambient` if the point `is_occluded`. Occluders on that
// one count for less the further they are, and for nothing beyond the view's range. Where the point
// `is_vague`, one sun's ray stands for them all. One loop does it all, so that the marcher is
// compiled once.
Visibility visibility(const Stage* stage, Sight sight, float3 ambient, bool is_occluded,
                      bool is_vague, Sampler sampler, uint purposes) {
    uint sun_count = stage->sky.sun_count;
    uint first =
        is_vague ? chosen_sun(stage, sight.normal, draw(sampler, purposes + FOR_CHOICE).x) : 0;
    uint end = is_vague ? min(first + 1, sun_count) : sun_count + is_occluded;
    Visibility seen = {0, 1.0f};
#pragma unroll 1
    for (uint index = first; index < end; index++) {
        bool is_sun = index < sun_count;
        float3 direction = is_sun ? towards_sun(stage, index, sampler, purposes) : ambient;
        if (dot(sight.normal, direction) <= 0.0f) continue;

        float blur = is_sun ? disc_radius(stage->suns[index]) : 1.0f;
        float range = is_sun ? stage->view.range : stage->view.occlusion_range;
        Hit hit = cast(&stage->field, leave_loosely(sight, direction, blur), range, OUTSIDE);
        if (is_sun && !hit.found) seen.suns |= is_vague ? UINT_MAX : 1u << index;
        if (!is_sun && hit.found) seen.openness = square(hit.t / range);
    }
    return seen;
}

// How much of a reflection is traced. One that is both faint and blurred shows no shapes, so it
// takes the surroundings instead, dimmed like ambient light.
float traced_share(Finish finish) {
    return saturated(4.0f * largest(finish.reflectance) / finish.alpha - 1.0f);
}

float3 shade_preview(const Stage* stage, Ray ray, Sampler sampler) {
    float3 radiance = 0.0f, weight = 1.0f;
    float min_alpha = 1e-3f;
#pragma unroll 1
    for (uint bounce = 0;; bounce++) {
        Sight sight = look(stage, ray);
        if (!sight.found) return radiance + weight * sky_radiance(stage, ray.direction);
        if (sight.is_within) return radiance + weight * inner_wall(sight, ray);

        float clear = native_exp(-stage->sky.fog * sight.t);
        radiance += weight * (1.0f - clear) * stage->sky.horizon.xyz;
        weight *= clear;

        Finish finish = finish_of(sight, ray, min_alpha);
        uint purposes = bounce * PURPOSES_PER_BOUNCE;
        // Only a mirror seen in a mirror is bright and sharp enough for a second bounce.
        float3 reflected =
            weight * mean_fresnel(finish.reflectance, finish.eye_cosine, finish.alpha);
        bool may_bounce = bounce == 0 || (bounce == 1 && largest(reflected) >= BRIGHT &&
                                          finish.alpha <= SHARP_ALPHA);
        float traced = may_bounce ? traced_share(finish) : 0.0f;

        float3 ambient = cosine_weighted(sight.normal, draw(sampler, purposes + FOR_OCCLUSION));
        bool is_occluded = bounce == 0 && largest(finish.diffuse) > 0.0f;
        // In a faint or a blurred reflection, the hue of a shadow goes unseen.
        bool is_vague = bounce > 0 && (largest(weight) < BRIGHT || min_alpha > SHARP_ALPHA);
        Visibility seen =
            visibility(stage, sight, ambient, is_occluded, is_vague, sampler, purposes);
#pragma unroll 1
        for (uint index = 0; index < stage->sky.sun_count; index++) {
            if (!(seen.suns >> index & 1u)) continue;
            radiance += weight * sunlit(stage, index, sight.normal, finish, sampler, purposes);
        }

        float2 u = draw(sampler, purposes + FOR_REFLECTION);
        float3 direction =
            mirrored(finish.eye, ggx_visible_facet(sight.normal, finish.eye, finish.alpha, u));
        // Light that a facet sends into the surface comes out again from another.
        direction = unit(direction - 2.0f * min(dot(direction, sight.normal), 0.0f) * sight.normal);

        float3 passed = mix(OCCLUDED_LIGHT * sight.albedo, (float3)(1.0f), seen.openness);
#pragma unroll 1
        for (int lobe = 0; lobe < 1 + (traced < 1.0f); lobe++) {
            float3 share = lobe ? (1.0f - traced) * reflected : weight * finish.diffuse;
            radiance +=
                share * passed * surroundings(stage, leave(sight, lobe ? direction : ambient));
        }

        weight = traced * reflected;
        if (largest(weight) <= 0.0f) return radiance;
        min_alpha = max(min_alpha, min(6.0f * finish.alpha, 0.35f));
        // A blurred reflection needs no exact hits.
        float angle = max(stage->view.pixel_tolerance, 0.02f * finish.alpha);
        ray = widened(leave_loosely(sight, direction, finish.alpha), sight, angle);
    }
}
