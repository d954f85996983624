// What a ray sees, in the form that shading needs.

// All that stays the same for every ray of a frame.
typedef struct {
    Field field;
    View view;
    Sky sky;
    constant const Sun* suns;
} Stage;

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
    float metallic, roughness, specular;
} Sight;

Sight look(const Stage* stage, Ray ray) {
    const Field* field = &stage->field;
    Hit hit;
    float side = OUTSIDE;
    // A hit at the very start means that the ray starts in a solid: try again from the inside.
#pragma unroll 1
    for (;; side = INSIDE) {
        hit = cast(field, ray, stage->view.range, side);
        if (!hit.found || hit.t > ray.lift || side == INSIDE) break;
    }

    Sight sight = {hit.found, side == INSIDE, hit.steps, hit.t};
    if (!hit.found) return sight;

    float3 p = point_on(ray, hit.t);
    sight.tolerance = tolerance_at(ray, hit.t);
    Surface surface = hit.plane == NO_PLANE
                          ? surface_at(field, hit.tape, p, sight.tolerance)
                          : surface_of_plane(field, hit.plane, p, sight.tolerance);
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
    return sight;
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
