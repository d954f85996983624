// Subsurface scattering by a random walk inside the solid (Wrenninge et al., "Path Traced
// Subsurface Scattering using Anisotropic Phase Functions and Non-Exponential Free Flights", 2017).

#include "common/sampler.cl"
#include "shading/scattering_albedo.cl"
#include "shading/spawn_ray.cl"

#define DIMENSION_WALK 0x10000u
// A longer walk ends where it began, with the light that would be likely to come back.
#define MAX_WALK_STEPS 96u
// Below this throughput, a walk plays Russian roulette.
#define FAINT_WALK 0.2f

typedef struct {
    float3 albedo; // of one scattering
    float mean_free_path;
    uint steps; // that are left, or 0 if the path is on no walk
    uint is_under_plane;
    uint unused;
} Walk;

// The walk's next flight, from `ray`. A plane's inside is not the inside of the SDF's body.
void begin_flight(Cast* cast, const Walk* walk, Ray ray, float u) {
    float length = walk->steps > 1 ? -walk->mean_free_path * native_log(1.0f - u) : 0.0f;
    begin_cast(cast, ray, (RayQuery){length, IGNORES_GLASS, WANTS_SURFACE});
    cast->has_turned = !walk->is_under_plane;
}

float2 walk_sample(const Walk* walk, Sampler sampler, uint depth, uint which) {
    return sobol_2d(sampler, DIMENSION_WALK + 2 * (depth * MAX_WALK_STEPS + walk->steps) + which);
}

void begin_walk(Walk* walk, Cast* cast, SurfacePoint point, Sampler sampler, uint depth) {
    point.normal = -point.normal;
    float3 direction = sample_cosine_hemisphere(point.normal, walk_sample(walk, sampler, depth, 0));
    begin_flight(cast, walk, spawn_ray(point, direction), walk_sample(walk, sampler, depth, 1).x);
}

// Scatters the walk at the end of a flight that has met no surface. Returns whether it survives.
bool scatter_walk(Walk* walk, Cast* cast, float3* throughput, Sampler sampler, uint depth) {
    float2 u = walk_sample(walk, sampler, depth, 1);
    *throughput *= walk->albedo;
    float survival = min(max_component(*throughput) / FAINT_WALK, 1.0f);
    if (u.y >= survival) return false;
    *throughput /= survival;
    float3 direction = sample_uniform_cone((float3)(0.0f, 0.0f, 1.0f), -1.0f,
                                           walk_sample(walk, sampler, depth, 0));
    Ray ray = {point_on(cast->ray, cast->query.end), direction, cast->ray.tolerance, 4.0f * ULP};
    return begin_flight(cast, walk, ray, u.x), true;
}

// A walk that has used up its steps is about their square root deep, and diffusion damps light by
// sqrt(3 (1 - albedo)) for each mean free path of that.
float3 return_from_the_deep(float3 albedo) {
    return native_exp(-sqrt(2.5f * MAX_WALK_STEPS * (1.0f - albedo)));
}

// Makes the place where a walk leaves the solid a white, matt surface that is seen from outside.
SurfaceInteraction walk_exit(SurfacePoint point) {
    SurfaceInteraction si = {point, .found = true};
    si.material.albedo = 1.0f, si.material.roughness = 1.0f, si.material.ior = LEAST_IOR;
    return si;
}
