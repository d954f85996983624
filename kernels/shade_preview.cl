// Real-time physically based shading. Shadows, occlusion and reflections all come from rays, not
// from the field's values, so both evaluators give the same picture.

#define OCCLUSION_RAYS 2
// The share of ambient light that an occluder is taken to pass on, before its albedo.
#define OCCLUDED_LIGHT 0.35f

// What `draw` is asked for. Each bounce has its own block of these.
#define FOR_OCCLUSION 0u
#define FOR_REFLECTION 1u
#define FOR_FIRST_SUN 2u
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

// A sun's highlight, from the point of its disc that is nearest the mirror direction (Karis,
// "Real Shading in Unreal Engine 4", 2013). Sampling the disc instead would speckle.
float3 highlight(Sun sun, float3 normal, Finish finish) {
    float3 axis = sun.direction.xyz;
    float disc = native_sqrt(1.0f - square(sun.direction.w));
    float3 aside = mirrored(finish.eye, normal) - axis;
    float3 light = unit(axis + aside * min(disc / max(norm3(aside), 1e-6f), 1.0f));
    float3 facet = unit(light + finish.eye + 1e-6f * normal);

    float spreading = square(finish.alpha / min(finish.alpha + 0.5f * disc, 1.0f));
    float visible = ggx_unmasked(max(dot(normal, axis), 0.0f), finish.alpha) *
                    ggx_unmasked(finish.eye_cosine, finish.alpha);
    return fresnel(finish.reflectance, dot(finish.eye, facet)) * spreading * visible *
           ggx_density(normal, facet, finish.alpha) / (4.0f * finish.eye_cosine);
}

float3 sunlight(const Stage* stage, Sight sight, Finish finish, Sampler sampler, uint purposes) {
    float3 radiance = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < stage->sky.sun_count; index++) {
        Sun sun = stage->suns[index];
        float2 u = draw(sampler, purposes + FOR_FIRST_SUN + index, sampler.index);
        float3 light = within_cone(sun.direction.xyz, sun.direction.w, u);
        float cosine = dot(sight.normal, light);
        if (cosine <= 0.0f || is_shadowed(stage, sight, light)) continue;

        // Away from the terminator the disc's centre gives the mean cosine, with no noise.
        float central = dot(sight.normal, sun.direction.xyz);
        if (central > 0.0f && square(central) > 1.0f - square(sun.direction.w)) cosine = central;
        radiance += sun.irradiance.xyz *
                    (M_1_PI_F * cosine * finish.diffuse + highlight(sun, sight.normal, finish));
    }
    return radiance;
}

// The mean radiance that reaches a matt surface. Occluders count for less the further they are,
// and for nothing beyond `range`.
float3 ambient_light(const Stage* stage, Sight sight, float range, Sampler sampler, uint purposes) {
    float3 sum = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < OCCLUSION_RAYS; index++) {
        float2 u = draw(sampler, purposes + FOR_OCCLUSION, OCCLUSION_RAYS * sampler.index + index);
        Ray ray = leave(sight, cosine_weighted(sight.normal, u));
        float openness = 1.0f;
        if (range > 0.0f) {
            Hit hit = cast(&stage->field, ray, range, OUTSIDE);
            if (hit.found) openness = square(hit.t / range);
        }
        sum +=
            surroundings(stage, ray) * mix(OCCLUDED_LIGHT * sight.albedo, (float3)(1.0f), openness);
    }
    return sum / OCCLUSION_RAYS;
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
        radiance += weight * sunlight(stage, sight, finish, sampler, purposes);
        if (largest(finish.diffuse) > 0.0f) {
            float range = bounce == 0 ? stage->view.occlusion_range : 0.0f;
            radiance +=
                weight * finish.diffuse * ambient_light(stage, sight, range, sampler, purposes);
        }

        float2 u = draw(sampler, purposes + FOR_REFLECTION, sampler.index);
        float3 facet = ggx_visible_facet(sight.normal, finish.eye, finish.alpha, u);
        float3 direction = mirrored(finish.eye, facet);
        // Light that a facet sends into the surface comes out again from another.
        direction = unit(direction - 2.0f * min(dot(direction, sight.normal), 0.0f) * sight.normal);
        weight *= mean_fresnel(finish.reflectance, finish.eye_cosine, finish.alpha);
        min_alpha = max(min_alpha, min(6.0f * finish.alpha, 0.35f));
        if (largest(weight) <= 0.0f) return radiance;

        // Only a mirror seen in a mirror is bright enough for a second bounce.
        ray = leave(sight, direction);
        if (bounce == 2 || (bounce == 1 && largest(weight) < 0.25f)) {
            return radiance + weight * surroundings(stage, ray);
        }
        ray.spread = 0.5f * stage->view.pixel_tolerance;
    }
}
