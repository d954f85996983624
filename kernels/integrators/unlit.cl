// The integrator that uses none of the scene's lights. It gives a pass, or `classic`: one fixed
// light with a hard shadow, on white.

#include "integrators/aov.cl"
#include "integrators/transport.cl"
#include "shading/spawn_ray.cl"

#define AMBIENT 0.4f

typedef struct {
    Transport transport;
} Path;

void begin_path(Path* path) { begin_transport(&path->transport); }

// Adds the light that a surface has in shadow. Returns the shadow ray for the rest.
ShadowRay shade_classic(const SceneData* scene, Transport* transport, Ray ray,
                        SurfaceInteraction si) {
    if (!si.found || si.is_inside) {
        transport->radiance +=
            transport->throughput * (si.found ? interior_radiance(si, ray) : 1.0f);
        return NO_SHADOW_RAY;
    }
    float3 light = rsqrt(3.0f), albedo = si.material.albedo;
    float3 in_shadow = min(albedo * AMBIENT, 1.0f),
           lit = min(albedo * (AMBIENT + dot(si.point.normal, light)), 1.0f);
    transport->radiance += transport->throughput * in_shadow;
    return make_shadow_ray(spawn_ray(si.point, light),
                           (RayQuery){scene->view.range, OUTSIDE, WANTS_ANY_HIT},
                           transport->throughput * (lit - in_shadow));
}

bool continue_path(const SceneData* scene, Voxels voxels, Path* path, Cast* cast, Sampler sampler,
                   FirstHit* first_hit) {
    Transport* transport = &path->transport;
    SurfaceInteraction si = interaction_of(scene, cast);
    uint pass = IS_GENERAL ? scene->view.pass : UNLIT_PASS;
    if (pass != PASS_COLOR) {
        transport->radiance = aov_of(scene, voxels, pass, cast->ray, si, sampler, first_hit);
        return false;
    }
    if (transport->is_casting_shadow) {
        receive_shadow_ray(scene, voxels, transport, cast, si, sampler, first_hit);
        return false;
    }
    cross_segment(scene, voxels, transport, cast->ray, si, sampler, first_hit);
    return cast_shadow_ray(transport, cast, shade_classic(scene, transport, cast->ray, si));
}
