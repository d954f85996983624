// The passes that show one property of the first hit.

#include "film/first_hit.cl"
#include "shading/volume_march.cl"

// A medium is a surface here, or is not there.
SurfaceInteraction first_interaction(const SceneData* scene, Voxels voxels, Ray ray,
                                     Sampler sampler, FirstHit* first_hit) {
    SurfaceInteraction si = intersect_camera_ray(scene, ray);
    si = first_surface_or_volume(si, sample_volumes(scene, voxels, ray, si, sampler, 0), ray);
    write_aovs(first_hit, si, NO_VOLUME);
    return si;
}

float3 li_mask(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
               FirstHit* first_hit) {
    return first_interaction(scene, voxels, ray, sampler, first_hit).found ? 1.0f : 0.0f;
}

// The hit's distance, as a share of the view's far distance.
float3 li_depth(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
                FirstHit* first_hit) {
    SurfaceInteraction si = first_interaction(scene, voxels, ray, sampler, first_hit);
    return si.found ? min(si.t / scene->view.far, 1.0f) : 1.0f;
}

float3 li_normal(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
                 FirstHit* first_hit) {
    SurfaceInteraction si = first_interaction(scene, voxels, ray, sampler, first_hit);
    return si.found ? 0.5f + 0.5f * si.normal : 0.0f;
}

float3 li_albedo(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
                 FirstHit* first_hit) {
    SurfaceInteraction si = intersect_camera_ray(scene, ray);
    VolumeResult volume = sample_volumes(scene, voxels, ray, si, sampler, 0);
    volume.radiance.xyz = volume.albedo.xyz;
    write_aovs(first_hit, si, volume);
    return volume.albedo.xyz + volume_transmittance(volume) * si.material.albedo;
}

float3 li_steps(const SceneData* scene, Voxels voxels, Ray ray, Sampler sampler,
                FirstHit* first_hit) {
    return (float)first_interaction(scene, voxels, ray, sampler, first_hit).steps;
}
