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
    // A hit at no distance means that the ray starts in a solid: try again from the inside.
#pragma unroll 1
    for (;; side = INSIDE) {
        hit = cast(field, ray, stage->view.range, side);
        if (!hit.found || hit.t > 0.0f || side == INSIDE) break;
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

// A ray from just above the surface. Its tolerance is under half the field's value there, so it
// does not hit the surface that it leaves.
Ray leave(Sight sight, float3 direction) {
    float lift = max(sight.tolerance, 16.0f * ULP * largest(fabs(sight.position)));
    return (Ray){sight.position + lift * sight.normal, direction, 0.25f * lift * sight.slope,
                 4.0f * ULP};
}

bool is_shadowed(const Stage* stage, Sight sight, float3 towards_light) {
    return cast(&stage->field, leave(sight, towards_light), stage->view.range, OUTSIDE).found;
}

// No light gets into a solid, so its walls are shown as if by a dim lamp on the camera.
float3 inner_wall(Sight sight, Ray ray) {
    return sight.albedo * (0.05f + 0.25f * fabs(dot(sight.normal, ray.direction)));
}
