// Lights a medium. Its gradient stands for a normal (Levoy, "Display of Surfaces from Volume Data",
// 1988). One shadow ray, sampled by how much each light gives each point, stands for them all.

#include "common/ray.cl"
#include "shading/scene_data.cl"
#include "shading/volume_result.cl"
#if IS_LIT
#include "shading/environment.cl"
#include "shading/light_cone.cl"
#include "shading/phase.cl"
#endif

// A shadow ray starts this many voxels out, clear of the soft edge that it leaves.
#define SHADOW_OFFSET 2.5f

// A stretch of a ray that is lit as one point.
typedef struct {
    float4 albedo; // times the sample's weight
    float4 normal;
} VolumeSample;

#define volume_sample_weight(sample) ((sample).albedo.w)
#define volume_sample_distance(sample) ((sample).normal.w)

#if IS_LIT

// Nothing shades what has no normal, such as a face where the volume is cut.
void light_volume_sample(VolumeResult* volume, const SceneData* scene, Ray ray, VolumeSample sample,
                         float voxel) {
    float3 p = point_on(ray, volume_sample_distance(sample)), normal = sample.normal.xyz;
    constant const Medium* medium = scene->media + volume->medium;
    bool is_cloud = HAS_CLOUDS && medium->is_cloud;
    float flatness = is_cloud ? 0.0f : 1.0f - length_3d(normal);
    volume->radiance.xyz += sample.albedo.xyz * gradient_radiance(scene, 0.6f * normal);
#pragma unroll 1
    for (uint index = 0; index < light_count(scene); index++) {
        LightCone cone = light_cone(scene, index, p);
        float cosine = max(dot(normal, cone.axis), 0.0f);
        // Blinn's highlight, with the power 32.
        float facing = max(dot(normal, normalized(cone.axis - 1.001f * ray.direction)), 0.0f);
        float gloss = 0.064f * square(square(square(square(square(facing)))));
        float3 matt = M_1_PI_F * sample.albedo.xyz;
        float3 direct = cone.irradiance * cosine * (matt + gloss * volume_sample_weight(sample));
        // A cloud has no surface. Its light is scattered once, or so often that it goes all ways.
        if (is_cloud) {
            float once = henyey_greenstein(dot(cone.axis, ray.direction), medium->anisotropy);
            direct = cone.irradiance * (0.5f * once * sample.albedo.xyz + 0.75f * matt);
        }
        // Light on a flat region gets no shadow ray, so fog dims it here.
        float fog = cone.distance < scene->view.range && !HAS_FOG_HEIGHT
                        ? scene->lighting.fog * cone.distance
                        : 0.0f;
        volume->radiance.xyz += 0.5f * flatness * native_exp(-fog) * cone.irradiance * matt;
        volume->direct.xyz += direct;

        float share = fast_divide(dot(direct, 1.0f), max(dot(volume->direct.xyz, 1.0f), FLT_MIN));
        float u = volume_u(*volume);
        if (u < share)
            volume->shadow_origin =
                (float4)(p + (is_cloud ? 0.0f : SHADOW_OFFSET) * voxel * normal, index);
        volume_u(*volume) = min(u < share ? u / share : (u - share) / (1.0f - share), 1.0f - ULP);
    }
}

#else

void light_volume_sample(VolumeResult* volume, const SceneData* scene, Ray ray, VolumeSample sample,
                         float voxel) {
    float3 normal = sample.normal.xyz;
    float lit = max(dot(normal, (float3)(rsqrt(3.0f))), 0.0f) + 0.5f * (1.0f - length_3d(normal));
    volume->radiance.xyz += min(sample.albedo.xyz * (0.4f + lit), volume_sample_weight(sample));
}

#endif

void add_volume_sample(VolumeResult* volume, const SceneData* scene, Ray ray, VolumeSample sample,
                       float voxel) {
    light_volume_sample(volume, scene, ray, sample, voxel);
    volume->albedo.xyz += sample.albedo.xyz;
    volume->normal += volume_sample_weight(sample) * sample.normal;
}

// The greatest value is shown unlit, where `visible` got through to it. What has been gathered is
// taken to be alike before it and behind.
void add_maximum(VolumeResult* volume, Ray ray, float4 shown, float visible, float t) {
    float opacity = saturate(shown.w), behind = max(visible - volume_transmittance(*volume), 0.0f);
    float kept = 1.0f - opacity * behind / max(1.0f - volume_transmittance(*volume), FLT_MIN);
    shown *= visible;
    volume->radiance = (float4)(shown.xyz + kept * volume->radiance.xyz,
                                volume_transmittance(*volume) * (1.0f - opacity));
    volume->direct.xyz *= kept;
    volume->albedo.xyz = shown.xyz + kept * volume->albedo.xyz;
    volume->normal = shown.w * (float4)(-ray.direction, t) + kept * volume->normal;
}
