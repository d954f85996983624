// The passes that show one property of the first hit.

#include "film/first_hit.cl"
#include "shading/volume_march.cl"

float3 aov_of(const SceneData* scene, Voxels voxels, uint pass, Ray ray, SurfaceInteraction si,
              Sampler sampler, FirstHit* first_hit) {
    VolumeResult volume = sample_volumes(scene, voxels, ray, si, sampler, 0);
    if (pass == PASS_ALBEDO) {
        volume.radiance.xyz = volume.albedo.xyz;
        write_aovs(first_hit, si, volume);
        return volume.albedo.xyz + volume_transmittance(volume) * si.material.albedo;
    }

    // For the other passes a medium is a surface, or is not there.
    si = first_surface_or_volume(si, volume, ray);
    write_aovs(first_hit, si, NO_VOLUME);
    if (pass == PASS_STEPS) return (float)si.steps;
    if (pass == PASS_DEPTH) return si.found ? min(si.t / scene->view.far, 1.0f) : 1.0f;
    if (!si.found) return 0.0f;
    return pass == PASS_NORMAL ? 0.5f + 0.5f * si.point.normal : 1.0f;
}
