// The `classic` integrator: one fixed light with a hard shadow, on white.

#include "film/first_hit.cl"
#include "shading/spawn_ray.cl"
#include "shading/volume_march.cl"

float3 classic_surface(const SceneData* scene, Voxels voxels, Ray ray, SurfaceInteraction si) {
    if (!si.found) return 1.0f;
    if (si.is_inside) return interior_radiance(si, ray);

    float3 light = rsqrt(3.0f);
    float cosine = dot(si.normal, light);
    float lit = cosine > 0.0f && !is_occluded(scene, spawn_ray(si, light)) ? cosine : 0.0f;
    if (MEDIUM_COUNT > 0 && lit > 0.0f)
        lit *= volume_shadow(scene, voxels, spawn_ray(si, light), FAR_AWAY, 0.5f);
    return min(si.material.albedo * (0.4f + lit), 1.0f);
}

float3 li_classic(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
                  FirstHit* first_hit) {
    SurfaceInteraction si = intersect_camera_ray(scene, ray);
    VolumeResult volume = sample_volumes(scene, voxels, ray, si, sampler, 0);
    write_aovs(first_hit, si, volume);
    return volume.radiance.xyz +
           volume_transmittance(volume) * classic_surface(scene, voxels, ray, si);
}
