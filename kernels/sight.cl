// What a ray sees, in the form that shading needs.

typedef struct {
    bool found;
    bool is_within; // the ray began inside a solid
    uint steps;
    float t;
    float3 position; // on the surface
    float3 normal;   // on the ray's side
    float tolerance;
    float slope; // of the field, along the normal
    float3 albedo;
    float metallic, roughness, specular, emission;
    bool is_glass;
    float glass_side; // that the ray came on
    float transmission, ior, per_depth;
    uint leaf;
} Sight;

// A hit at the very start means that the ray starts on the other side: if it `may_turn`, it tries
// again from there.
Hit cast_from_either_side(const Field* field, Ray ray, float end, float* side, bool may_turn) {
#pragma unroll 1
    for (;; *side = -*side, may_turn = false) {
        Hit hit = cast(field, ray, end, *side);
        if (!hit.found || hit.t > ray.lift || !may_turn) return hit;
    }
}

Sight sight_of(const Field* field, Ray ray, Hit hit, float side) {
    Sight sight = {hit.found, side == INSIDE, hit.steps, hit.t};
    if (!hit.found) return sight;

    float3 p = point_on(ray, hit.t);
    sight.tolerance = tolerance_at(ray, hit.t);
    // NVIDIA 580 has read a plane's leaf even for rays that take the other branch.
    uint plane = min(hit.plane, field->extent.plane_count - (field->extent.plane_count > 0));
    Surface surface = hit.plane == NO_PLANE ? surface_at(field, hit.tape, p, sight.tolerance)
                                            : surface_of_plane(field, plane, p, sight.tolerance);
    if (hit.plane != NO_PLANE && dot(surface.gradient, ray.direction) > 0.0f) {
        sight.is_within = true;
    }

    // Where opposite slopes cancel there is no normal, and the surface may as well face the ray.
    float slope = norm3(surface.gradient);
    bool has_normal = slope > 1e-10f;
    float3 outward = has_normal ? surface.gradient / slope : -side * ray.direction;
    sight.normal = sight.is_within ? -outward : outward;
    // A Newton step onto the surface, kept short because a shallow slope may not last.
    float limit = 16.0f * sight.tolerance;
    sight.position =
        p - outward * (has_normal ? clamp(surface.value / slope, -limit, limit) : 0.0f);
    sight.slope = clamp(slope, 1e-3f, 1.0f);

    sight.albedo = surface.color.xyz;
    sight.metallic = surface.color.w;
    sight.roughness = surface.finish.x;
    sight.specular = surface.finish.y;
    sight.emission = HAS_GLOW ? surface.finish.z : 0.0f;
    sight.is_glass = HAS_GLASS && field->is_glass;
    sight.transmission = surface.finish.w;
    // At 1, a facet could not be told from the way that it bends light.
    sight.ior = max(surface.glass.x, 1.002f);
    sight.per_depth = surface.glass.y;
    sight.leaf = surface.leaf;
    return sight;
}

typedef struct {
    float end;
    float glass_side;      // that the ray is thought to start on
    bool may_start_within; // an opaque solid
    bool wants_surface;    // else it gets only `found` and `t`
} Gaze;

// The nearest surface, opaque or of glass.
Sight look_along(const Stage* stage, Ray ray, Gaze gaze) {
    Hit opaque = {false}, hit;
    float opaque_side = OUTSIDE, glass_side = OUTSIDE;
    // Both loops are there so that what they call is compiled once.
#pragma unroll 1
    for (int part = 0; part <= HAS_GLASS; part++) {
        float side = part ? gaze.glass_side : OUTSIDE, end = opaque.found ? opaque.t : gaze.end;
        hit = cast_from_either_side(part_of(stage, part), ray, end, &side,
                                    part || gaze.may_start_within);
        if (part)
            glass_side = side;
        else
            opaque = hit, opaque_side = side;
    }
    if (!gaze.wants_surface) return (Sight){opaque.found || hit.found, false, 0, hit.t};

#pragma unroll 1
    for (bool is_glass = HAS_GLASS && hit.found;; is_glass = false) {
        Sight sight = sight_of(part_of(stage, is_glass), ray, is_glass ? hit : opaque,
                               is_glass ? glass_side : opaque_side);
        sight.glass_side = glass_side;
        // Glass touches what it stands on. A ray through the gap would come out beneath that.
        float gap = (opaque.t - sight.t) * fabs(dot(sight.normal, ray.direction));
        if (!is_glass || !opaque.found || gap > 4.0f * sight.tolerance) return sight;
    }
}

void expose(Film* film, Sight sight, Veil veil) {
    film->is_hit = sight.found;
#if MEDIUM_COUNT > 0
    film->veil = veil.light;
    if (HAS_GUIDES) film->guides[0].xyz += veil.albedo.xyz, film->guides[1] += veil.normal;
#endif
    if (!HAS_GUIDES || !sight.found) return;
    film->guides[0].xyz += veil.light.w * sight.albedo;
    film->guides[1] += veil.light.w * (float4)(sight.normal, sight.t);
}

bool is_walled_in(Sight sight) { return sight.found && sight.is_within && !sight.is_glass; }

float3 emitted(Sight sight) { return sight.emission * sight.albedo; }

// Of glass, for each unit of length.
float3 absorption(float3 color, float per_depth) {
    return -native_log(clamp(color, 1e-6f, 1.0f)) * per_depth;
}

// A ray's way through glass takes its colour from this many points.
#define GLASS_POINTS 3

// The mean absorption on the way to `sight` if that is through glass, else that of the glass last
// met, which so far is `known`. Only the camera's ray looks, once, if all glass is alike, or if it
// has a grid, which has no short tapes inside a solid.
float3 absorption_to(const Stage* stage, Ray ray, Sight sight, float3 known, bool is_first,
                     float u) {
    if (sight.is_glass) known = absorption(sight.albedo, sight.per_depth);
    if (!HAS_GLASS || sight.glass_side == OUTSIDE) return known;

    const Field* glass = part_of(stage, true);
    int count = IS_GLASS_EVEN || glass->extent.has_grid ? is_first : GLASS_POINTS;
    float4 sum = 0.0f;
#pragma unroll 1
    for (int index = 0; index < count; index++) {
        Surface within = blended_surface(glass, 0, point_on(ray, sight.t * (index + u) / count), 0);
        // The nearest shape may be a cutter of another material.
        if (within.finish.w > 0.0f)
            sum += (float4)(absorption(within.color.xyz, within.glass.y), 1.0f);
    }
    return sum.w > 0.0f ? sum.xyz / sum.w : known;
}

// A ray from `tolerances` above the surface. Its own tolerance is half the field's value there, so
// it does not hit the surface that it leaves.
Ray lifted(Sight sight, float3 direction, float tolerances) {
    // An estimate is shallow, so the surface that rays see lies further out.
    float lift =
        quotient(tolerances * sight.tolerance, HAS_ESTIMATES ? max(sight.slope, 0.25f) : 1.0f);
    lift = max(lift, 16.0f * ULP * largest(fabs(sight.position)));
    // A little short of the cosine, so that a first step over a flat face is sure to stand.
    float height = lift * sight.slope, climb = 0.85f * dot(sight.normal, direction);
    return (Ray){
        sight.position + lift * sight.normal, direction, 0.5f * height, 4.0f * ULP, height, climb};
}

Ray leave(Sight sight, float3 direction) { return lifted(sight, direction, 2.0f); }

// The same to either side of the surface.
Ray cross_or_leave(Sight sight, float3 direction) {
    if (HAS_GLASS && dot(sight.normal, direction) < 0.0f) sight.normal = -sight.normal;
    return leave(sight, direction);
}

// Lets a ray hit what it passes within an angle, as long as it can still get away from its surface.
Ray widened(Ray ray, Sight sight, float angle) {
    ray.spread = max(ray.spread, min(angle, 0.5f * ray.climb * sight.slope));
    return ray;
}

// A ray that is one of many, spread over about `blur` radians, need not be exact. This one starts a
// pixel up, and does not skim its surface: one that did would take thousands of steps, and hold up
// the whole frame.
Ray leave_loosely(Sight sight, float3 direction, float blur) {
    float shortfall = max(min(0.5f * blur, 0.05f) - dot(sight.normal, direction), 0.0f);
    Ray ray = lifted(sight, unit(direction + shortfall * sight.normal), 4.0f);
    // Widening darkens the shadows of thin things, and pays only among a fractal's dust.
    return HAS_ESTIMATES ? widened(ray, sight, min(0.1f * blur, 0.003f)) : ray;
}

bool is_blocked(const Stage* stage, Ray ray) {
    return cast(&stage->field, ray, stage->view.range, OUTSIDE).found;
}

// No light gets into a solid, so its walls are shown as if by a dim lamp on the camera.
float3 inner_wall(Sight sight, Ray ray) {
    return sight.albedo * (0.05f + 0.25f * fabs(dot(sight.normal, ray.direction)));
}
