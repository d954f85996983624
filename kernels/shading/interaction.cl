// Intersects a ray with the opaque SDF and the glass, and describes the hit for shading.

#include "accel/march.cl"
#include "shading/scene_data.cl"
#include "shading/surface.cl"

typedef struct {
    bool found;
    bool is_inside; // the ray began inside a solid
    uint steps;
    float t;
    float3 position; // on the surface
    float3 normal;   // facing the ray
    float tolerance;
    float gradient_length; // of the SDF, along the normal
    SurfaceParams material;
    bool is_glass;
    float glass_side; // the side of glass that the ray came on

    uint leaf;
} SurfaceInteraction;

// A hit at the very start means that the ray starts on the other side: if it `may_turn`, it tries
// again from there.
Hit intersect_either_side(const SdfData* sdf, Ray ray, float end, float* side, bool may_turn) {
#pragma unroll 1
    for (;; *side = -*side, may_turn = false) {
        Hit hit = intersect_sdf(sdf, ray, end, *side);
        if (!hit.found || hit.t > ray.surface_offset || !may_turn) return hit;
    }
}

SurfaceInteraction interaction_at(const SdfData* sdf, Ray ray, Hit hit, float side) {
    SurfaceInteraction si = {hit.found, side == INSIDE, hit.steps, hit.t};
    if (!hit.found) return si;

    float3 p = point_on(ray, hit.t);
    si.tolerance = tolerance_at(ray, hit.t);
    // NVIDIA 580 has read a plane's leaf even for rays that take the other branch.
    uint plane = min(hit.plane, sdf->info.plane_count - (sdf->info.plane_count > 0));
    Surface surface = hit.plane == NO_PLANE ? surface_at(sdf, hit.tape, p, si.tolerance)
                                            : surface_of_plane(sdf, plane, p, si.tolerance);
    if (hit.plane != NO_PLANE && dot(surface.gradient, ray.direction) > 0.0f) {
        si.is_inside = true;
    }

    // Where opposite slopes cancel there is no normal, and the surface may as well face the ray.
    float slope = length_3d(surface.gradient);
    bool has_normal = slope > 1e-10f;
    float3 outward = has_normal ? surface.gradient / slope : -side * ray.direction;
    si.normal = si.is_inside ? -outward : outward;
    // A Newton step onto the surface, kept short because a shallow slope may not last.
    float limit = 16.0f * si.tolerance;
    si.position = p - outward * (has_normal ? clamp(surface.value / slope, -limit, limit) : 0.0f);
    si.gradient_length = clamp(slope, 1e-3f, 1.0f);

    si.material = surface.material;
    if (!HAS_EMITTERS) si.material.emission = 0.0f;
    // At an index of 1, a microfacet cannot be recovered from the way that it bends light.
    si.material.ior = max(si.material.ior, 1.002f);
    si.is_glass = HAS_GLASS && sdf->is_glass;
    si.leaf = surface.leaf;
    return si;
}

typedef struct {
    float end;
    float glass_side;      // that the ray is thought to start on
    bool may_start_inside; // whether the ray may start in an opaque solid
    bool wants_surface;    // else it gets only `found` and `t`
} RayQuery;

// The nearest surface, opaque or of glass.
SurfaceInteraction intersect(const SceneData* scene, Ray ray, RayQuery query) {
    Hit opaque = {false}, hit;
    float opaque_side = OUTSIDE, glass_side = OUTSIDE;
    // Both loops are there so that what they call is compiled once.
#pragma unroll 1
    for (int part = 0; part <= HAS_GLASS; part++) {
        float side = part ? query.glass_side : OUTSIDE, end = opaque.found ? opaque.t : query.end;
        hit = intersect_either_side(sdf_of(scene, part), ray, end, &side,
                                    part || query.may_start_inside);
        if (part)
            glass_side = side;
        else
            opaque = hit, opaque_side = side;
    }
    if (!query.wants_surface)
        return (SurfaceInteraction){opaque.found || hit.found, false, 0, hit.t};

#pragma unroll 1
    for (bool is_glass = HAS_GLASS && hit.found;; is_glass = false) {
        SurfaceInteraction si =
            interaction_at(sdf_of(scene, is_glass), ray, is_glass ? hit : opaque,
                           is_glass ? glass_side : opaque_side);
        si.glass_side = glass_side;
        // Glass touches what it stands on. A ray through the gap would come out beneath that.
        float gap = (opaque.t - si.t) * fabs(dot(si.normal, ray.direction));
        if (!is_glass || !opaque.found || gap > 4.0f * si.tolerance) return si;
    }
}

bool is_inside_solid(SurfaceInteraction si) { return si.found && si.is_inside && !si.is_glass; }

float3 emitted_radiance(SurfaceInteraction si) { return si.material.emission * si.material.albedo; }

bool is_occluded(const SceneData* scene, Ray ray) {
    return intersect_sdf(&scene->sdf, ray, scene->view.range, OUTSIDE).found;
}

// No light gets into a solid, so its walls are shown as if by a dim local light on the camera.
float3 interior_radiance(SurfaceInteraction si, Ray ray) {
    return si.material.albedo * (0.05f + 0.25f * fabs(dot(si.normal, ray.direction)));
}

// The first hit of a camera ray, for an integrator that takes glass to be opaque.
SurfaceInteraction intersect_camera_ray(const SceneData* scene, Ray ray) {
    return intersect(scene, ray, (RayQuery){scene->view.range, OUTSIDE, true, true});
}
