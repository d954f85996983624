// How a medium is lit. Its gradient stands for a normal (Levoy, "Display of Surfaces from Volume
// Data", 1988). One shadow ray, drawn by how much each light gives each point, stands for them all.

// A shadow ray starts this many voxels out, clear of the soft edge that it leaves.
#define SHADOW_LIFT 2.5f

// A stretch of a ray that is lit as one point.
typedef struct {
    float4 albedo; // times its weight, then that
    float4 normal; // then the distance to it
} Glimmer;

#if IS_LIT

// Nothing shades what has no normal, such as a face where the volume is cut.
void shine_on(Veil* veil, const Stage* stage, Ray ray, Glimmer glimmer, float voxel) {
    float3 p = point_on(ray, glimmer.normal.w), normal = glimmer.normal.xyz;
    float flatness = 1.0f - norm3(normal);
    veil->light.xyz += glimmer.albedo.xyz * gradient_radiance(stage, 0.6f * normal);
#pragma unroll 1
    for (uint index = 0; index < light_count(stage); index++) {
        Beam beam = beam_at(stage, index, p);
        float cosine = max(dot(normal, beam.axis), 0.0f);
        // Blinn's highlight, with the power 32.
        float facing = max(dot(normal, unit(beam.axis - 1.001f * ray.direction)), 0.0f);
        float gloss = 0.064f * square(square(square(square(square(facing)))));
        float3 matt = M_1_PI_F * glimmer.albedo.xyz;
        float3 direct = beam.irradiance * cosine * (matt + gloss * glimmer.albedo.w);
        veil->light.xyz += 0.5f * flatness * beam.irradiance * matt;
        veil->direct.xyz += direct;

        float share = quotient(dot(direct, 1.0f), max(dot(veil->direct.xyz, 1.0f), FLT_MIN));
        float u = veil->direct.w;
        if (u < share) veil->shaded = (float4)(p + SHADOW_LIFT * voxel * normal, index);
        veil->direct.w = min(u < share ? u / share : (u - share) / (1.0f - share), 1.0f - ULP);
    }
}

#else

void shine_on(Veil* veil, const Stage* stage, Ray ray, Glimmer glimmer, float voxel) {
    float3 normal = glimmer.normal.xyz;
    float lit = max(dot(normal, (float3)(rsqrt(3.0f))), 0.0f) + 0.5f * (1.0f - norm3(normal));
    veil->light.xyz += min(glimmer.albedo.xyz * (0.4f + lit), glimmer.albedo.w);
}

#endif

void add_glimmer(Veil* veil, const Stage* stage, Ray ray, Glimmer glimmer, float voxel) {
    shine_on(veil, stage, ray, glimmer, voxel);
    veil->albedo.xyz += glimmer.albedo.xyz;
    veil->normal += glimmer.albedo.w * glimmer.normal;
}

// The greatest value is shown unlit, where `clear` got through to it. What has been gathered is
// taken to be alike before it and behind.
void add_maximum(Veil* veil, Ray ray, float4 shown, float clear, float t) {
    float opacity = saturated(shown.w), behind = max(clear - veil->light.w, 0.0f);
    float kept = 1.0f - opacity * behind / max(1.0f - veil->light.w, FLT_MIN);
    shown *= clear;
    veil->light = (float4)(shown.xyz + kept * veil->light.xyz, veil->light.w * (1.0f - opacity));
    veil->direct.xyz *= kept;
    veil->albedo.xyz = shown.xyz + kept * veil->albedo.xyz;
    veil->normal = shown.w * (float4)(-ray.direction, t) + kept * veil->normal;
}
