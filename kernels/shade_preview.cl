// Real-time physically based shading. Shadows, occlusion and reflections all come from rays, not
// from the field's values, so the grid's cells do not show.

// What counts as a mirror: its least reflectance, and the most blur.
#define BRIGHT 0.25f
#define SHARP_ALPHA 0.2f
// The share of ambient light that an occluder is taken to pass on, before its albedo.
#define OCCLUDED_LIGHT 0.35f
// With lamps, the occlusion ray goes this many times as far. What it meets is taken to be lit by
// them, and to send on this share.
#define ROOM_RANGES 4.0f
#define BOUNCED_LIGHT 0.7f
// The share of light that glass is taken to keep from its shadow.
#define GLASS_SHADOW 0.4f
#define MOST_PANES 12u

// What `draw` is asked for. Each bounce has its own block of these.
#define FOR_OCCLUSION 0u
#define FOR_REFLECTION 1u
#define FOR_CHOICE 2u
#define FOR_FIRST_LIGHT 3u
#define PURPOSES_PER_BOUNCE 16u
// What `sobol` is asked for: three at each surface of glass.
#define FOR_FIRST_PANE 0u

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
    return below_cap(stage, dome_radiance(stage, direction));
}

// What an unobstructed ray brings back: the sky, or a plane as the sky and the lights fall on it.
float3 surroundings(const Stage* stage, Ray ray) {
    Hit hit = meet_planes(&stage->field, ray, stage->view.range);
    if (!hit.found) return sky_radiance(stage, ray.direction);

    Surface plane = surface_of_plane(&stage->field, hit.plane, point_on(ray, hit.t), ray.tolerance);
    float3 normal = unit(plane.gradient);
    float3 light = gradient_radiance(stage, 0.6f * normal);
    for (uint index = 0; index < light_count(stage); index++) {
        Beam beam = beam_at(stage, index, point_on(ray, hit.t));
        light += M_1_PI_F * beam.irradiance * max(dot(normal, beam.axis), 0.0f);
    }
    return plane.color.xyz * (light + (HAS_GLOW ? plane.finish.z : 0.0f));
}

float disc_radius(Beam beam) { return root(squared_sine(beam)); }

// A light's highlight, from the point of its disc that is nearest the mirror direction (Karis,
// "Real Shading in Unreal Engine 4", 2013). Sampling the disc instead would speckle.
float3 highlight(Beam beam, float3 normal, Finish finish) {
    float3 axis = beam.axis;
    float disc = disc_radius(beam);
    float3 aside = mirrored(finish.eye, normal) - axis;
    float3 light = unit(axis + aside * min(disc / max(norm3(aside), 1e-6f), 1.0f));
    float3 facet = unit(light + finish.eye + 1e-6f * normal);

    float spreading = square(finish.alpha / min(finish.alpha + 0.5f * disc, 1.0f));
    float visible = ggx_unmasked(max(dot(normal, axis), 0.0f), finish.alpha) *
                    ggx_unmasked(finish.eye_cosine, finish.alpha);
    return fresnel(finish.reflectance, dot(finish.eye, facet)) * spreading * visible *
           ggx_density(normal, facet, finish.alpha) / (4.0f * finish.eye_cosine);
}

// A scene has at most 32 lamps, besides its suns and glowing shapes.
#if HAS_LAMPS && !HAS_PANELS_ONLY
typedef ulong LightSet;
#else
typedef uint LightSet;
#endif

typedef struct {
    LightSet lights; // a bit for each that shines on the point
    float openness;  // to ambient light, from 0 to 1
    bool is_enclosed;
} Visibility;

// A sharp reflection shows a glowing shape itself, so its lamp has that much less of a highlight.
float highlight_share(const Stage* stage, uint index, float traced, float next_alpha) {
    bool is_shown = HAS_GLOW && kind_of_light(stage, index) == GLOW && next_alpha <= SHARP_ALPHA;
    return is_shown ? 1.0f - traced : 1.0f;
}

// What a point reflects of a light that shines on it.
float3 sunlit(Beam beam, float3 normal, Finish finish, float gloss, float2 u) {
    // Away from the terminator the disc's centre gives the mean cosine, with no noise.
    float cosine = dot(normal, beam.axis);
    if (cosine < disc_radius(beam)) cosine = max(dot(normal, within_beam(beam, u)), 0.0f);
    return beam.irradiance *
           (M_1_PI_F * cosine * finish.diffuse + gloss * highlight(beam, normal, finish));
}

// One light, drawn by how much it gives a surface.
uint chosen_light(const Stage* stage, Sight sight, float u) {
    uint chosen = 0;
    float total = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(stage); index++) {
        Beam beam = beam_at(stage, index, sight.position);
        float light = largest(beam.irradiance) * max(dot(sight.normal, beam.axis), 1e-3f);
        total += light;
        float share = light / max(total, FLT_MIN);
        if (u < share) chosen = index;
        u = u < share ? u / share : (u - share) / (1.0f - share);
    }
    return chosen;
}

// Casts a ray to each light, and one along `ambient` if the point `is_occluded`. Occluders on that
// one count for less the further they are, and for nothing beyond the view's range. Where the point
// `is_vague`, one light's ray stands for them all. One loop does it all, so that the marcher is
// compiled once.
Visibility visibility(const Stage* stage, Voxels voxels, Sight sight, float3 ambient,
                      bool is_occluded, bool is_vague, Sampler sampler, uint purposes) {
    uint count = light_count(stage);
    uint first = is_vague ? chosen_light(stage, sight, draw(sampler, purposes + FOR_CHOICE).x) : 0;
    uint end = is_vague ? min(first + 1, count) : count + is_occluded;
    bool heeds_glass = HAS_GLASS && sight.glass_side == OUTSIDE &&
                       draw(sampler, purposes + FOR_CHOICE).y < GLASS_SHADOW;
    Visibility seen = {0, 1.0f};
#pragma unroll 1
    for (uint index = first; index < end; index++) {
        bool is_light = index < count;
        Beam beam = is_light ? beam_at(stage, index, sight.position) : (Beam){ambient, 1.0f};
        float3 direction =
            is_light ? within_beam(beam, draw(sampler, purposes + FOR_FIRST_LIGHT + index))
                     : ambient;
        if (dot(sight.normal, direction) <= 0.0f) continue;

        Ray ray = leave_loosely(sight, direction, disc_radius(beam));
        float near = stage->view.occlusion_range;
        float range = is_light ? way_to_light(stage, index, beam, ray)
                               : (HAS_LAMPS ? ROOM_RANGES : 1.0f) * near;
        Hit hit = {false};
#pragma unroll 1
        for (int part = 0; part <= (is_light && heeds_glass) && !hit.found; part++) {
            hit = cast(part_of(stage, part), ray, range, OUTSIDE);
        }
        if (MEDIUM_COUNT > 0 && is_light && !hit.found) {
            float2 u = draw(sampler, FOR_MEDIA - 1 - purposes - index);
            hit.found = u.x >= clearness(stage, voxels, ray, range, u.y);
        }
        if (is_light && !hit.found) seen.lights |= is_vague ? ~(LightSet)0 : (LightSet)1 << index;
        if (!is_light && hit.found)
            seen.openness = min(square(hit.t / near), 1.0f), seen.is_enclosed = true;
    }
    return seen;
}

// The radiance of surfaces around `p`, as if each lamp shone all ways.
float3 bounced_light(const Stage* stage, float3 p) {
    float3 sum = 0.0f;
    for (uint index = 0; index < stage->sky.lamp_count; index++) {
        Lamp lamp = stage->lamps[index];
        float3 offset = lamp.centre.xyz - p;
        float size =
            lamp.light.w == PANEL ? 0.25f * norm3(cross(lamp.width.xyz, lamp.height.xyz)) : 1.0f;
        sum += lamp.light.xyz * size / (dot(offset, offset) + square(stage->view.occlusion_range));
    }
    return BOUNCED_LIGHT * M_1_PI_F * sum;
}

// How much of a reflection is traced. One that is both faint and blurred shows no shapes, so it
// takes the surroundings instead, dimmed like ambient light.
float traced_share(Finish finish) {
    return saturated(4.0f * largest(finish.reflectance) / finish.alpha - 1.0f);
}

// Sends a ray on from glass, one way or the other, and returns the glints there.
float3 pass_glass(const Stage* stage, Sight sight, Ray* ray, float min_alpha, Sampler sampler,
                  uint purposes) {
    sight.albedo = 0.0f, sight.specular = square((sight.ior - 1.0f) / (sight.ior + 1.0f)) / 0.08f;
    Finish finish = finish_of(sight, *ray, min_alpha);
    float3 glints = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < light_count(stage) && !sight.is_within; index++) {
        Beam beam = beam_at(stage, index, sight.position);
        glints += highlight_share(stage, index, 1.0f, min_alpha) * beam.irradiance *
                  highlight(beam, sight.normal, finish);
    }
    float3 facet =
        ggx_visible_facet(sight.normal, finish.eye, finish.alpha, sobol(sampler, purposes));
    float index = sight.is_within ? reciprocal(sight.ior) : sight.ior,
          u = sobol(sampler, purposes + 1).x;
    *ray = cross_or_leave(sight, through_glass(sight.normal, facet, finish.eye, index, u));
    return glints;
}

float3 shade_preview(const Stage* stage, Voxels voxels, Ray ray, Sampler sampler, Film* film) {
    float3 radiance = 0.0f, weight = 1.0f, in_glass = 0.0f;
    float min_alpha = 1e-3f, glass_side = OUTSIDE;
#pragma unroll 1
    for (uint bounce = 0, panes = 0;; bounce++) {
        Sight sight = look_along(stage, ray, (Gaze){stage->view.range, glass_side, true, true});
        Veil veil = veil_before(stage, voxels, ray, sight, sampler, bounce + panes);
        if (MEDIUM_COUNT > 0) {
            bool is_in_air = !HAS_GLASS || sight.glass_side == OUTSIDE;
            float3 extinction = is_in_air ? stage->sky.fog : in_glass;
            veil.light.xyz = dimmed(stage, veil, ray, extinction, is_in_air);
        }
        if (bounce + panes == 0) expose(film, sight, veil);
        if (MEDIUM_COUNT > 0) {
            radiance += weight * veil.light.xyz, weight *= veil.light.w;
            if (veil.light.w == 0.0f) return radiance;
        }
        if (HAS_SHAFTS && bounce + panes == 0)
            radiance += weight * shafts(stage, ray, sight, sampler);
        if (!sight.found) {
            bool is_direct = HAS_PICTURE && bounce + panes == 0;
            return radiance + weight * (is_direct ? backdrop(stage, ray.direction)
                                                  : sky_radiance(stage, ray.direction));
        }
        if (is_walled_in(sight)) return radiance + weight * inner_wall(sight, ray);

        uint for_pane = FOR_FIRST_PANE + 3 * panes;
        float2 pane_picks = sobol(sampler, for_pane + 2);
        in_glass = absorption_to(stage, ray, sight, in_glass, bounce + panes == 0, pane_picks.y);
        glass_side = sight.glass_side;
        if (HAS_GLASS && glass_side == INSIDE) {
            weight *= transmittance(in_glass, sight.t);
        } else {
            float clear = native_exp(-stage->sky.fog * sight.t);
            radiance += weight * (1.0f - clear) * fog_radiance(stage, ray.direction);
            weight *= clear;
        }
        // In a blurred reflection, a glowing shape's lamp gives its highlight.
        if (HAS_GLOW && min_alpha <= SHARP_ALPHA) radiance += weight * emitted(sight);

        if (sight.is_glass && pane_picks.x < sight.transmission * (1.0f - sight.metallic)) {
            if (panes++ == MOST_PANES)
                return radiance + weight * sky_radiance(stage, ray.direction);
            radiance += weight * pass_glass(stage, sight, &ray, min_alpha, sampler, for_pane);
            if (dot(ray.direction, sight.normal) < 0.0f) glass_side = -glass_side;
            bounce--;
            continue;
        }

        Finish finish = finish_of(sight, ray, min_alpha);
        uint purposes = bounce * PURPOSES_PER_BOUNCE;
        // Only a mirror seen in a mirror is bright and sharp enough for a second bounce.
        float3 reflected =
            weight * mean_fresnel(finish.reflectance, finish.eye_cosine, finish.alpha);
        bool may_bounce = bounce == 0 || (bounce == 1 && largest(reflected) >= BRIGHT &&
                                          finish.alpha <= SHARP_ALPHA);
        float traced = may_bounce ? traced_share(finish) : 0.0f;
        float next_alpha = max(min_alpha, min(6.0f * finish.alpha, 0.35f));

        float3 ambient = cosine_weighted(sight.normal, draw(sampler, purposes + FOR_OCCLUSION));
        bool is_occluded = bounce == 0 && largest(finish.diffuse) > 0.0f;
        // In a faint or a blurred reflection, the hue of a shadow goes unseen.
        bool is_vague = bounce > 0 && (largest(weight) < BRIGHT || min_alpha > SHARP_ALPHA);
        Visibility seen =
            visibility(stage, voxels, sight, ambient, is_occluded, is_vague, sampler, purposes);
#pragma unroll 1
        for (uint index = 0; index < light_count(stage); index++) {
            if (!(seen.lights >> index & 1u)) continue;
            float2 u = draw(sampler, purposes + FOR_FIRST_LIGHT + index);
            float gloss = highlight_share(stage, index, traced, next_alpha);
            radiance += weight * sunlit(beam_at(stage, index, sight.position), sight.normal, finish,
                                        gloss, u);
        }
        if (HAS_LAMPS && seen.is_enclosed)
            radiance += weight * finish.diffuse * bounced_light(stage, sight.position);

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
        min_alpha = next_alpha;
        // A blurred reflection needs no exact hits.
        float angle = max(stage->view.pixel_tolerance, 0.02f * finish.alpha);
        ray = widened(leave_loosely(sight, direction, finish.alpha), sight, angle);
    }
}
