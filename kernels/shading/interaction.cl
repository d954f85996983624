// Describes the end of a cast for shading.

#include "shading/cast.cl"
#include "shading/surface.cl"

// At an index of 1, a microfacet cannot be recovered from the way that it bends light.
#define LEAST_IOR 1.002f

// All that a ray needs of the surface that it leaves.
typedef struct {
    float3 position;
    float3 normal; // facing the ray that has come there
    float tolerance;
    float gradient_length; // of the SDF, along the normal
    float glass_side;      // the side of glass that the ray came on
    float far_glass_side;  // the side of glass beyond the surface
} SurfacePoint;

typedef struct {
    SurfacePoint point;
    SurfaceParams material;
    float t;
    uint found;
    uint is_inside; // the ray began inside a solid
    uint is_glass;
    uint steps, leaf;
    uint solid;  // in mixed glass: the one that the ray has come through
    uint unused; // like the flags above, it leaves no padding
} SurfaceInteraction;

// Rays start along the bumped normal, and must still clear the real surface.
#define STEEPEST_BUMP 1.2f

// Tilts a normal by the gradient of a height (Blinn, "Simulation of Wrinkled Surfaces", 1978), but
// not so far that it would mirror `direction` into the surface.
float3 bumped_normal(float3 normal, float3 gradient, float3 direction) {
    if (!(dot(gradient, gradient) > 0.0f)) return normal;
    gradient *= min(STEEPEST_BUMP * fast_rsqrt(dot(gradient, gradient)), 1.0f);
#pragma unroll 1
    for (int round = 0; round < 8; round++, gradient *= 0.7f) {
        float3 bumped = normalized(normal - gradient);
        if (dot(direction - 2.0f * dot(direction, bumped) * bumped, normal) > 0.0f) return bumped;
    }
    return normal;
}

static SurfaceInteraction interaction_at(const SdfData* sdf, Ray ray, Hit hit, float side) {
    SurfaceInteraction si = {
        .t = hit.t, .found = hit.found, .is_inside = side == INSIDE, .steps = hit.steps};
    if (!hit.found) return si;

    float3 p = point_on(ray, hit.t);
    si.point.tolerance = tolerance_at(ray, hit.t);
    Surface surface = surface_at(sdf, hit.tape, hit.plane, p, si.point.tolerance);
    if (hit.plane != NO_PLANE && dot(surface.gradient, ray.direction) > 0.0f) {
        si.is_inside = true;
    }

    // Where opposite slopes cancel there is no normal, and the surface may as well face the ray.
    float slope = length_3d(surface.gradient);
    bool has_normal = slope > 1e-10f;
    float3 outward = has_normal ? surface.gradient / slope : -side * ray.direction;
    si.point.normal = si.is_inside ? -outward : outward;
    // A Newton step onto the surface, kept short because a shallow slope may not last.
    float limit = 16.0f * si.point.tolerance;
    si.point.position =
        p - outward * (has_normal ? clamp(surface.value / slope, -limit, limit) : 0.0f);
    si.point.gradient_length = is_implicit(sdf) ? 1.0f : clamp(slope, 1e-3f, 1.0f);

#if HAS_LAYERS
    si.point.normal =
        bumped_normal(si.point.normal,
                      si.is_inside ? -surface.bump_gradient : surface.bump_gradient, ray.direction);
#endif

    si.material = surface.material;
    if (!HAS_EMITTERS) si.material.emission = 0.0f;
    si.material.ior = max(si.material.ior, LEAST_IOR);
    si.is_glass = HAS_GLASS && sdf->is_glass;
    si.leaf = surface.leaf;
    return si;
}

// The nearest surface, opaque or of glass. A ray that wants no surface gets only `found` and `t`.
static SurfaceInteraction interaction_of(const SceneData* scene, const Cast* cast) {
    // With no shading of surfaces, a path's state fits in registers while it marches through media.
    if (HAS_MEDIA_ALONE)
        return (SurfaceInteraction){.point.glass_side = OUTSIDE, .t = cast->query.end};
    Hit opaque = hit_of(&cast->march), glass = cast->glass;
    bool is_glass = HAS_GLASS && glass.found && !(opaque.found && opaque.t <= glass.t);
    if (cast->query.wants < WANTS_SURFACE && !(HAS_PANES && cast->query.passes_panes && is_glass))
        return (SurfaceInteraction){.t = is_glass ? glass.t : opaque.t,
                                    .found = is_glass || opaque.found};

    // A loop, so that `interaction_at` is compiled once for both SDFs.
#pragma unroll 1
    for (;; is_glass = false) {
        SdfData sdf = sdf_of(scene, is_glass);
        SurfaceInteraction si = interaction_at(&sdf, cast->ray, is_glass ? glass : opaque,
                                               is_glass ? cast->glass_side : cast->march.side);
        si.point.glass_side = HAS_GLASS ? cast->glass_side : OUTSIDE;
        si.point.far_glass_side = -si.point.glass_side;
        // Glass touches what it stands on. A ray through the gap would come out beneath that.
        float gap = (opaque.t - si.t) * fabs(dot(si.point.normal, cast->ray.direction));
        if (!is_glass || !opaque.found || gap > 4.0f * si.point.tolerance) return si;
    }
}

// The side of glass that a ray from the surface is on.
float glass_side_towards(SurfacePoint point, float3 direction) {
    if (dot(point.normal, direction) >= 0.0f) return point.glass_side;
    return HAS_MIXED_GLASS ? point.far_glass_side : -point.glass_side;
}

// The index of refraction beyond a surface of glass, over that before it.
float eta_of(SurfaceInteraction si) {
    return si.is_inside ? reciprocal(si.material.ior) : si.material.ior;
}

bool is_plane(const SceneData* scene, SurfaceInteraction si) {
    return !si.is_glass && si.leaf < scene->sdf.info.plane_count;
}

bool is_inside_solid(SurfaceInteraction si) { return si.found && si.is_inside && !si.is_glass; }

float3 emitted_radiance(SurfaceInteraction si) { return si.material.emission * si.material.albedo; }

// No light gets into a solid, so its walls are shown as if by a dim local light on the camera.
float3 interior_radiance(SurfaceInteraction si, Ray ray) {
    return si.material.albedo * (0.05f + 0.25f * fabs(dot(si.point.normal, ray.direction)));
}
