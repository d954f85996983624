// A sun or a local light as one point sees it. They are numbered together, the suns first.

#include "common/directions.cl"
#include "common/ray.cl"
#include "shading/scene_data.cl"

// The cone of directions in which a point sees a light.
typedef struct {
    float3 axis; // towards the light
    float3 irradiance;
    // 1 minus the cosine of its half angle, which keeps its precision when that is small.
    float versine;
    float distance; // to the light's near side
    float2 unused;
} LightCone;

// Narrower than this is as good as a point.
#define MIN_VERSINE 1e-9f

uint sun_count(const SceneData* scene) {
    return HAS_AREA_LIGHTS_ONLY ? 0 : scene->lighting.sun_count;
}

uint light_count(const SceneData* scene) {
    return sun_count(scene) + (HAS_LOCAL_LIGHTS ? scene->lighting.local_light_count : 0);
}

// One of the `_LIGHT` constants. An emitter is the ball around shapes that give light.
uint light_kind(const SceneData* scene, uint index) {
    if (HAS_AREA_LIGHTS_ONLY) return AREA_LIGHT;
    bool is_sun = !HAS_LOCAL_LIGHTS || index < sun_count(scene);
    return is_sun ? SUN_LIGHT : local_light_kind(scene->local_lights[index - sun_count(scene)]);
}

LocalLight local_light(const SceneData* scene, uint index) {
    return scene->local_lights[index - sun_count(scene)];
}

float squared_sine(LightCone cone) { return cone.versine * (2.0f - cone.versine); }

// The versine of a cone whose half angle has this squared sine.
float versine_of(float squared_sine) {
    return max(squared_sine / (1.0f + fast_sqrt(1.0f - squared_sine)), MIN_VERSINE);
}

// `offset` leads to the ball's centre.
LightCone ball_cone(float3 offset, float radius, float3 intensity) {
    float squared = max(dot(offset, offset), 1e-30f);
    return (LightCone){offset * fast_rsqrt(squared), intensity / max(squared, square(radius)),
                       versine_of(min(square(radius) / squared, 1.0f)),
                       max(fast_sqrt(squared) - radius, 0.0f)};
}

// An area light's cone is that of a disc of the same area.
LightCone light_cone(const SceneData* scene, uint index, float3 p) {
    uint kind = light_kind(scene, index);
    if (kind == SUN_LIGHT) {
        SunLight sun = scene->suns[index];
        return (LightCone){sun.direction.xyz, sun.irradiance.xyz, sun_light_versine(sun),
                           scene->view.range};
    }
    LocalLight light = local_light(scene, index);
    float3 offset = light.centre.xyz - p;
    LightCone cone = ball_cone(offset, local_light_radius(light), light.emission.xyz);
    if (kind == AREA_LIGHT) {
        float area = max(-dot(cross(light.width.xyz, light.height.xyz), cone.axis), 0.0f);
        float spread = area / (area + M_PI_F * max(dot(offset, offset), 1e-30f));
        cone.irradiance = M_PI_F * spread * light.emission.xyz, cone.versine = versine_of(spread);
    }
    return cone;
}

float3 sample_cone(LightCone cone, float2 u) {
    float versine = cone.versine * u.x, sine = fast_sqrt(versine * (2.0f - versine));
    float angle = 2.0f * M_PI_F * u.y;
    return from_local_frame(
        cone.axis, (float3)(sine * native_cos(angle), sine * native_sin(angle), 1.0f - versine));
}

float cone_pdf(LightCone cone) { return 0.5f * M_1_PI_F * reciprocal(cone.versine); }

bool is_in_cone(LightCone cone, float3 direction) {
    float3 aside = direction - cone.axis;
    return 0.5f * dot(aside, aside) < cone.versine;
}

// How far a ray goes to an area light's plane, and that less what it may take for a surface that
// the panel lies on. Both are negative unless it comes from the front.
float2 intersect_area_light(LocalLight light, Ray ray) {
    float3 normal = normalized(cross(light.width.xyz, light.height.xyz));
    float height = dot(ray.origin - light.centre.xyz, normal),
          descent = -dot(ray.direction, normal);
    if (height <= 0.0f || descent <= 1e-6f) return -1.0f;
    return (float2)(height, max(height - 4.0f * tolerance_at(ray, height / descent), 0.0f)) /
           descent;
}

// How far a ray towards a light must be clear.
float shadow_distance(const SceneData* scene, uint index, LightCone cone, Ray ray) {
    uint kind = light_kind(scene, index);
    if (kind == AREA_LIGHT)
        return max(intersect_area_light(local_light(scene, index), ray).y, 0.0f);
    if (kind == SUN_LIGHT) return cone.distance;
    // A ray towards a ball's rim meets it further away. An emitter must not shade itself.
    float radius = local_light_radius(local_light(scene, index)), centre = cone.distance + radius;
    float3 aside = centre * cross(cone.axis, ray.direction);
    float to_ball = centre * dot(cone.axis, ray.direction) -
                    fast_sqrt(max(square(radius) - dot(aside, aside), 0.0f));
    return max((kind == POINT_LIGHT ? to_ball : cone.distance) - 8.0f * ray.tolerance, 0.0f);
}
