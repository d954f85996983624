// The kernel that casts a few rays, for picking and for knowing how fast a camera may fly.

#include "common/kernel.cl"
#include "film/camera.cl"
#include "shading/volume_march.cl"

// The first item takes the pointer's ray, the second the heading, and the rest go all ways.
KERNEL void pick(SCENE_PARAMETERS, PICK_PARAMETERS()) {
    const SceneData scene = SCENE_DATA;
    uint item = get_global_id(0);
    if (item >= rays.count) return;
    Ray ray = camera_ray(&view, rays.pointer, (Sampler){0});
    if (item > 0) {
        float3 way = item == 1 ? rays.heading.xyz : fibonacci_direction(item - 2, rays.count - 2);
        ray = (Ray){view.eye.xyz, way, view_eye_error(view), max(view.pixel_tolerance, 4.0f * ULP)};
    }
    Cast cast;
    begin_camera_cast(&cast, &scene, ray);
    finish_cast(&scene, &cast);
    SurfaceInteraction si = interaction_of(&scene, &cast);
    si = first_surface_or_volume(si, sample_volumes(&scene, voxels, ray, si, (Sampler){0}, 0), ray);
    hits[item] = (PickHit){(float4)(si.point.position, si.t),
                           (float4)(si.point.normal, 0.0f),
                           (float4)(si.material.albedo, 0.0f),
                           si.found,
                           si.is_glass,
                           si.leaf};
}
