// Carries light along one segment of a path, through fog, glass and media, and along its shadow
// rays. Every integrator does that here, and adds only what happens at surfaces.

#include "film/first_hit.cl"
#include "film/guides.cl"
#include "shading/absorption.cl"
#include "shading/fog_shafts.cl"
#include "shading/pane.cl"
#include "shading/shadow_catcher.cl"
#include "shading/shadow_ray.cl"

#define DIMENSION_GLASS_POINTS 1003u
// Guides are taken through a surface that is no rougher than this, and is mostly metal or glass.
#define MIRROR_ROUGHNESS 0.25f
#define MIRROR_SHARE 0.75f
#define EXACT_COLLISIONS 3u
#define CLOUD_SHADOW_DENSITY 0.25f

typedef struct {
    float3 radiance, throughput;
    float3 absorption; // of the glass that the path has last met
    uint depth;        // how many segments it has crossed
    uint seeks_guide;  // whether it has met only mirrors and clear glass
    // Whether the ray that is being cast is a shadow ray, and then its weight.
    bool is_casting_shadow;
    float3 weight;
    // The shadow rays from within the last segment, until they are cast.
    ShadowRay from_media, from_fog;
    uint is_caught;  // whether it has ended at a shadow catcher, whose ray is then `from_fog`
    uint collisions; // how many of its last segments have ended in media
} Transport;

void begin_transport(Transport* transport) {
    transport->radiance = transport->absorption = 0.0f, transport->throughput = 1.0f;
    transport->depth = 0, transport->seeks_guide = true, transport->is_casting_shadow = false;
    transport->from_media = transport->from_fog = NO_SHADOW_RAY;
    transport->is_caught = false, transport->collisions = 0;
}

// Whether no light can come along the path any more.
bool is_extinct(const Transport* transport) {
    return (MEDIUM_COUNT > 0 || HAS_SHADOW_CATCHER) && max_component(transport->throughput) == 0.0f;
}

// `bounces` is how often the light has been scattered.
void add_radiance(const SceneData* scene, Transport* transport, float3 light, uint bounces) {
    float limit = scene->view.clamp, brightest = max_component(light);
    bool is_clamped = IS_PATH && bounces > 1 && brightest > limit;
    transport->radiance += is_clamped ? light * fast_divide(limit, brightest) : light;
}

// The share of the media's density that a path sees. Once it has lost its direction, fewer
// scatterings in all directions stand for many forward ones (Wyman et al., "Similarity Relations
// for Anisotropic Scattering in Monte Carlo Simulations", 1989).
float media_density(const SceneData* scene, const Transport* transport) {
#if SCATTERS_IN_MEDIA
    if (transport->collisions > EXACT_COLLISIONS) return scene->media[0].similar_density;
#endif
    // `preview` has no light that is scattered twice, so more must get through.
    return HAS_CLOUDS ? CLOUD_SHADOW_DENSITY : 1.0f;
}

MediaShadow media_shadow(const SceneData* scene, const Transport* transport, Sampler sampler) {
    return (MediaShadow){sample_2d(sampler, DIMENSION_MEDIA - transport->depth).x,
                         media_density(scene, transport)};
}

// The one shadow ray that stands for all the light that media scatter along `ray`.
ShadowRay sample_media_light(const SceneData* scene, VolumeResult volume, Ray ray, float2 u,
                             float3 weight) {
    if (max_component(volume.direct.xyz) <= 0.0f) return NO_SHADOW_RAY;
    uint light = volume_shadow_light(volume);
    float3 origin = volume.shadow_origin.xyz;
    LightCone cone = light_cone(scene, light, origin);
    Ray shadow = {origin, sample_cone(cone, u), tolerance_at(ray, distance(origin, ray.origin)),
                  4.0f * ULP};
    RayQuery query = {shadow_distance(scene, light, cone, shadow), IGNORES_GLASS, WANTS_ANY_HIT};
    return make_shadow_ray(shadow, query, weight * volume.direct.xyz);
}

bool is_mirror(SurfaceInteraction si) {
    float share = si.material.metallic;
    if (si.is_glass) share += (1.0f - share) * si.material.transmission;
    return si.found && si.material.roughness <= MIRROR_ROUGHNESS && share >= MIRROR_SHARE;
}

#if HAS_GUIDES
// `color` is what the media and the fog on the way to `si` give.
static void write_guides(const SceneData* scene, Transport* transport, Ray ray,
                         SurfaceInteraction si, VolumeResult volume, float3 color,
                         global Guides* guides) {
    float visible = volume_transmittance(volume);
    transport->seeks_guide = IS_LIT && is_mirror(si);
    if (transport->depth == 1) {
        guides->mirrored += transport->seeks_guide;
        float to_media = visible < 1.0f ? volume_distance(volume) / (1.0f - visible) : FAR_AWAY;
        guides_inverse_depth(*guides) += (si.found ? visible / max(si.t, ray.tolerance) : 0.0f) +
                                         (1.0f - visible) / max(to_media, ray.tolerance);
    }
    float3 seen = si.found ? emitted_radiance(si)
                  : IS_LIT ? background_radiance(scene, ray.direction)
                           : 1.0f;
    float3 normal = si.found ? si.point.normal : -ray.direction;
    if (si.found && !transport->seeks_guide) seen += si.is_glass ? 1.0f : si.material.albedo;
    add_guide_color(guides, color + transport->throughput * seen, transport->depth > 1);
    if (!transport->seeks_guide) guides->normal.xyz += normal;
}
#endif

// Adds the light of the media and the fog on the way to `si`, and leaves the throughput as it is
// there.
static void cross_segment(const SceneData* scene, Voxels voxels, Transport* transport, Ray ray,
                          SurfaceInteraction si, Sampler sampler, FirstHit* first_hit) {
    uint depth = transport->depth++;
    if (HAS_GLASS) {
        float u = sobol_2d(sampler, DIMENSION_GLASS_POINTS + depth).x;
        transport->absorption = absorption_to(scene, ray, si, transport->absorption, depth == 0, u);
    }
    float3 extinction = extinction_in(scene, si.point.glass_side, transport->absorption);
    bool is_foggy = IS_LIT && si.point.glass_side == OUTSIDE && scene->lighting.fog > 0.0f;
    float3 fog = is_foggy ? fog_radiance(scene, ray.direction) : 0.0f, light = 0.0f;

    VolumeResult volume = NO_VOLUME;
    if (MEDIUM_COUNT > 0 && !SCATTERS_IN_MEDIA)
        volume = sample_volumes(scene, voxels, ray, si, sampler, depth);
    if (depth == 0 && catches_shadows(si)) transport->is_caught = true, si.found = false;
    if (depth == 0) write_aovs(first_hit, si, volume);
    float cover = 1.0f - volume_transmittance(volume);
    float3 guide_color = transport->throughput * volume.albedo.xyz;
    if (MEDIUM_COUNT > 0 && cover > 0.0f) {
        // The fog or the glass sees the media as one layer.
        float3 visible =
            transmittance(extinction, optical_length(scene, ray, volume_distance(volume) / cover,
                                                     si.point.glass_side));
        light = transport->throughput *
                (visible * volume.radiance.xyz + cover * (1.0f - visible) * fog);
        float2 u = sample_2d(sampler, DIMENSION_MEDIA + 2 * depth + 1);
        if (IS_LIT) {
            transport->from_media =
                sample_media_light(scene, volume, ray, u, transport->throughput * visible);
        }
        transport->throughput *= volume_transmittance(volume);
    }

    // A transparent picture leaves out all that lies behind the media.
    if (IS_TRANSPARENT && depth == 0 && !si.found) transport->throughput = 0.0f;
    if (HAS_SHAFTS && depth == 0) {
        transport->from_fog = sample_fog_shafts(scene, ray, si, sampler);
        transport->from_fog.weight *= transport->throughput;
    }
    if (HAS_SHADOW_CATCHER && transport->is_caught)
        transport->from_fog = sample_catcher_ray(scene, si.point, sampler);
    // Fog that thins with height has an end, so the sky shows through it.
    bool ends_in_view = si.found ? !is_inside_solid(si) : HAS_FOG_HEIGHT && depth == 0;
    if ((HAS_GLASS || is_foggy) && ends_in_view) {
        float3 visible =
            transmittance(extinction, optical_length(scene, ray, si.t, si.point.glass_side));
        float3 from_fog = transport->throughput * (1.0f - visible) * fog;
        light += from_fog, guide_color += from_fog;
        transport->throughput *= visible;
    }
    if (MEDIUM_COUNT > 0 || is_foggy) add_radiance(scene, transport, light, depth + 1);
    if (HAS_BRIGHT_EDGES && depth == 0) {
        float3 seen = si.found ? emitted_radiance(si) : background_radiance(scene, ray.direction);
        weigh_sample(first_hit, &scene->view, transport->throughput * seen);
    }
#if HAS_GUIDES
    if (transport->seeks_guide)
        write_guides(scene, transport, ray, si, volume, guide_color, first_hit->guides);
#endif
}

// Starts `shadow`, or else one that the last segment has left. Returns whether there was any.
static bool cast_shadow_ray(Transport* transport, Cast* cast, ShadowRay shadow) {
    if (IS_LIT && MEDIUM_COUNT > 0 && !is_to_be_cast(shadow))
        shadow = transport->from_media, transport->from_media.query.end = -1.0f;
    if ((HAS_SHAFTS || HAS_SHADOW_CATCHER) && !is_to_be_cast(shadow))
        shadow = transport->from_fog, transport->from_fog.query.end = -1.0f;
    transport->is_casting_shadow = is_to_be_cast(shadow), transport->weight = shadow.weight;
    begin_cast(cast, shadow.ray, shadow.query);
    return transport->is_casting_shadow;
}

// Lets a shadow ray go on if it has ended at a pane, and returns whether it has.
bool pass_shadow_ray(Transport* transport, Cast* cast, PaneCrossing pane) {
    if (!HAS_PANES || pane.exit == 0.0f) return false;
    transport->weight *= pane.transmittance;
    continue_cast(cast, pane.exit);
    return true;
}

// Adds the light of a shadow ray that has ended at `si`.
static void receive_shadow_ray(const SceneData* scene, Voxels voxels, Transport* transport,
                               const Cast* cast, SurfaceInteraction si, Sampler sampler,
                               FirstHit* first_hit) {
    // A shadow is black, and covers its sample.
    if (HAS_SHADOW_CATCHER && transport->is_caught && cast->query.wants == WANTS_SURFACE) {
        first_hit->is_hit = is_catcher_shadowed(si, sampler);
        return;
    }
    bool seeks_emitter = HAS_EMITTERS && cast->query.wants == WANTS_SURFACE;
    float3 light = seeks_emitter ? transport->weight * emitted_radiance(si) : transport->weight;
    if (si.found != seeks_emitter || (seeks_emitter && !(max_component(light) > 0.0f))) return;
    float3 extinction = extinction_in(scene, cast->query.glass_side, transport->absorption);
    light *= transmittance_along(scene, voxels, cast->ray, seeks_emitter ? si.t : cast->query.end,
                                 cast->query.glass_side, extinction,
                                 media_shadow(scene, transport, sampler));
    add_radiance(scene, transport, light, transport->depth);
}
