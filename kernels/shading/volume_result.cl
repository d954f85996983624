// What the media along a ray do to it.

// All but the transmittance are sums, weighted by how much each point shows.
typedef struct {
    float4 radiance;
    float4 albedo;
    float4 normal;
    float4 direct; // light that a shadow ray may yet stop
    float4 shadow_origin;
    uint steps, medium;
    uint2 unused; // in place of padding; see `LocalPoint`
} VolumeResult;

#define volume_transmittance(volume) ((volume).radiance.w)
#define volume_distance(volume) ((volume).normal.w)
// The random number that chooses the shadow ray's origin and light.
#define volume_u(volume) ((volume).direct.w)
#define volume_shadow_light(volume) ((volume).shadow_origin.w)

#define NO_VOLUME ((VolumeResult){(float4)(0.0f, 0.0f, 0.0f, 1.0f)})
