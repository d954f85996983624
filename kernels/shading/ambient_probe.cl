// The ambient light of `preview` indoors. Before each frame, rays from the eye to all sides measure
// the walls around it. The light that goes on bouncing among them is then a geometric series: the
// ambient term of Cohen et al., "A Progressive Refinement Approach to Fast Radiosity" (1988).

#include "common/directions.cl"
#include "shading/light_cone.cl"

// The share of light that stays among the walls where a place begins to count as indoors, and where
// it wholly does.
#define HALF_OPEN 0.55f
#define CLOSED 0.9f
// A light this many times as far from a wall as the eye is lights it evenly, and few of its paths
// would come there.
#define LIGHT_PATH_RANGE 4.0f

bool is_probing(const SceneData* scene) { return scene->view.probe == PROBE_MEASURES; }

global ProbeSample* probe_sample(const SceneData* scene, uint2 pixel) {
    return scene->probe_samples + pixel.y * PROBE_WIDTH + pixel.x;
}

// Clears the sample of one of the probe's pixels, and returns its ray.
Ray begin_probe_ray(const SceneData* scene, uint2 pixel) {
    *probe_sample(scene, pixel) = (ProbeSample){(float4)(0.0f)};
    float3 direction = fibonacci_direction(pixel.y * PROBE_WIDTH + pixel.x, PROBE_RAYS);
    return (Ray){scene->view.eye.xyz, direction, view_eye_error(scene->view),
                 max(scene->view.pixel_tolerance, 4.0f * ULP)};
}

// A wall counts for the area that its ray stands for, so that the one beside the eye does not
// decide the result. Ground that is seen through a window counts for no more than the scene's size.
// The result is the area for each steradian, over the square of the scene's size.
float counted_area(const SceneData* scene, float distance, float cosine) {
    return clamp(square(fast_divide(distance, scene->view.far)) / max(cosine, 0.2f), 1e-12f, 1.0f);
}

void record_wall(const SceneData* scene, uint2 pixel, float3 position, float cosine,
                 float3 albedo) {
    float area = counted_area(scene, length_3d(position - scene->view.eye.xyz), cosine);
    probe_sample(scene, pixel)->albedo = area * (float4)(albedo, 1.0f);
}

// Whether integrators/light_path.cl measures what a light gives a wall, and not the eye's rays.
bool is_traced_from_light(const SceneData* scene, uint index, float3 p) {
    if (light_kind(scene, index) == SUN_LIGHT) return false;
    LocalLight light = local_light(scene, index);
    return length_3d(p - light.centre.xyz) - local_light_radius(light) <
           LIGHT_PATH_RANGE * length_3d(p - scene->view.eye.xyz);
}

void record_sky(const SceneData* scene, uint2 pixel, bool is_occluded, float3 radiance) {
    global ProbeSample* own = probe_sample(scene, pixel);
    own->incoming = probe_sample_area(*own) *
                    (is_occluded ? (float4)(0.0f, 0.0f, 0.0f, 1.0f) : (float4)(radiance, 0.0f));
    probe_sample_enclosed(*own) = is_occluded;
}

void record_direct_light(const SceneData* scene, uint2 pixel, float3 radiance) {
    global ProbeSample* own = probe_sample(scene, pixel);
    if (all(radiance < 1e16f)) own->direct.xyz = probe_sample_area(*own) * radiance;
}

// The mean radiance that reaches the walls other than straight from a light, and in `w` how far the
// place counts as indoors.
float4 indoor_ambient(const SceneData* scene) {
    if (scene->view.probe != PROBE_IS_READ) return 0.0f;
    ProbeSample sum = scene->probe_samples[0];
    float per_area = reciprocal(max(probe_sample_area(sum), 1e-12f));
    float kept = probe_sample_occluded_area(sum) * per_area;
    // White walls all around would gather light without end.
    float3 returned = min(kept * per_area * sum.albedo.xyz, 0.9f);
    float enclosed = probe_sample_enclosed(sum) / PROBE_RAYS;
    float3 first_bounce = per_area * (sum.incoming.xyz + kept * sum.direct.xyz);
    return (float4)(first_bounce * reciprocals(1.0f - returned),
                    saturate((enclosed - HALF_OPEN) / (CLOSED - HALF_OPEN)));
}
