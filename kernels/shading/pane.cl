// Panes: thin, smooth glass with flat and parallel faces. Light leaves one in the direction that it
// came in, so a shadow ray can pass straight through, as through pbrt's thin dielectric.

#include "shading/absorption.cl"
#include "shading/microfacet.cl"
#include "shading/spawn_ray.cl"

// Both faces must go on for this many thicknesses, in two directions at right angles.
#define PANE_WIDTH 4.0f
// Over that distance they may be out of true by this share of it.
#define PANE_FLATNESS 0.002f
// Beyond this many, a ray is refracted as by any glass.
#define MAX_PANES 8u

typedef struct {
    // With every reflection between the two faces.
    float3 transmittance, reflectance;
    float exit; // how far along the ray the far face is, or 0 if the glass is no pane
    float3 unused;
} PaneCrossing;

#if HAS_PANES

// How far `p` is from the SDF's body, if that is near.
float distance_if_near(const SdfData* sdf, float3 p, float tolerance) {
    if (any(p < sdf->info.bounds_min.xyz - tolerance || p > sdf->info.bounds_max.xyz + tolerance))
        return FAR_AWAY;
    p = clamp(p, sdf->info.bounds_min.xyz, sdf->info.bounds_max.xyz);
    CellLookup cell = lookup_cell(sdf, p, (float3)(1.0f, 0.0f, 0.0f), OUTSIDE);
    return cell.is_empty ? FAR_AWAY : eval_sdf(sdf, cell, p, OUTSIDE, tolerance).value;
}

// The thickness of the glass beneath a point of its surface, or FAR_AWAY.
static float thickness_at(const SceneData* scene, SurfacePoint point) {
    Ray ray = spawn_ray_either_side(point, -point.normal);
    March march = begin_march(&scene->glass, ray, 0.0f, scene->view.range, INSIDE, false);
    while (!resume_march(&scene->glass, ray, &march)) {
    }
    return march.body.found ? distance(point.position, point_on(ray, march.body.t)) : FAR_AWAY;
}

// Each axis is tried both ways, since the point may be near an edge.
static bool are_faces_flat(const SceneData* scene, SurfacePoint point, float thickness) {
    float reach = PANE_WIDTH * thickness, slack = 2.0f * point.tolerance + PANE_FLATNESS * reach;
    uint failures = 0;
#pragma unroll 1
    for (uint probe = 0; probe < 8; probe++) {
        uint way = probe / 2;
        float length = way & 1 ? -reach : reach;
        float3 offset = (float3)(way < 2 ? length : 0.0f, way < 2 ? 0.0f : length,
                                 probe & 1 ? -thickness : 0.0f);
        float3 p = point.position + from_local_frame(point.normal, offset);
        if (fabs(distance_if_near(&scene->glass, p, slack)) > slack) failures |= 1u << way;
        if ((failures & 3u) == 3u) return false;
    }
    return (failures & 12u) != 12u;
}

// What the glass at `si` does to a cast that has ended there, if it is a pane and the cast may
// pass.
static PaneCrossing cross_pane(const SceneData* scene, const Cast* cast, SurfaceInteraction si) {
    PaneCrossing none = {0.0f, 0.0f, 0.0f};
    SurfaceParams glass = si.material;
    bool is_clear =
        glass.roughness <= PANE_ROUGHNESS && glass.transmission * (1.0f - glass.metallic) > 0.999f;
    if (!(cast->query.passes_panes && cast->panes < MAX_PANES && si.is_glass && !si.is_inside &&
          is_clear))
        return none;
    float cosine = -dot(si.point.normal, cast->ray.direction),
          thickness = thickness_at(scene, si.point);
    if (cosine < 1e-3f || thickness == FAR_AWAY || !are_faces_flat(scene, si.point, thickness))
        return none;

    // Glass that lies on something has no second face.
    float height = dot(point_on(cast->ray, si.t) - si.point.position, si.point.normal);
    float exit = si.t + (height + thickness + 4.0f * si.point.tolerance) / cosine;
    if (intersect_planes(&scene->sdf, cast->ray, exit).found ||
        distance_if_near(&scene->sdf, point_on(cast->ray, exit), si.point.tolerance) < 0.0f)
        return none;

    float cosine_within = fast_sqrt(1.0f - (1.0f - square(cosine)) / square(glass.ior));
    float3 kept = transmittance(absorption(glass), thickness / cosine_within);
    float face = fresnel_dielectric(cosine, glass.ior);
    float3 through = square(1.0f - face) * kept / (1.0f - square(face) * kept * kept);
    return (PaneCrossing){through, face * (1.0f + kept * through), exit};
}

#else

PaneCrossing cross_pane(const SceneData* scene, const Cast* cast, SurfaceInteraction si) {
    return (PaneCrossing){0.0f, 0.0f, 0.0f};
}

#endif
