// Marches a ray through all media at once, since they may overlap. Each point absorbs light, and
// sends on its own colour as it is lit (Max, "Optical Models for Direct Volume Rendering", 1995).

#include "common/sampler.cl"
#include "shading/interaction.cl"
#include "shading/volume_result.cl"
#if MEDIUM_COUNT
#include "shading/medium.cl"
#include "shading/volume_lighting.cl"
#endif

// The dimensions of `sample_2d`: two for each segment of a path.
#define DIMENSION_MEDIA 2000u

// What a march is for: the share of light that gets through, that and the light of the media, or
// the place where a path scatters.
#define FINDS_SHADOW 0u
#define FINDS_RADIANCE 1u
#define FINDS_COLLISION 2u

#if !MEDIUM_COUNT

VolumeResult march_volumes(const SceneData* scene, Voxels voxels, Ray ray, float end, float2 u,
                           uint purpose, float density) {
    return NO_VOLUME;
}

#else

// A ray ends when no more than this gets through.
#define AS_GOOD_AS_OPAQUE (IS_PLAIN ? 0.0f : 0.002f)
// Colour is gathered until it has about this weight, and then lit all at once.
#define WORTH_LIGHTING 0.03f
#define MAX_MEDIUM_STEPS 65536u

// The stretch that all segments lie in. From afar a step could be lost in rounding, so they count
// from its start.
float2 begin_segments(const SceneData* scene, Ray ray, float end, bool wants_radiance,
                      MediumSegment* segments) {
    float first = FAR_AWAY, last = 0.0f;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        constant const Medium* medium = scene->media + index;
        MediumSegment own = segments[index] =
            clip_to_medium(medium, ray, wants_radiance || !medium->is_maximum ? end : 0.0f);
        if (segment_enter(own) >= segment_exit(own)) continue;
        first = min(first, segment_enter(own)), last = max(last, segment_exit(own));
    }
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        segments[index].start.xyz += first * segments[index].way.xyz;
        segment_enter(segments[index]) -= first;
        segment_exit(segments[index]) -= first;
    }
    return (float2)(first, last);
}

// Advances a segment over an interval, and returns how much of the transmittance `visible` that
// absorbs.
float advance_segment(const SceneData* scene, Voxels voxels, uint index, MediumSegment* segment,
                      float2 stretch, float visible) {
    constant const Medium* medium = scene->media + index;
    float from = max(stretch.x, segment_enter(*segment)),
          to = min(stretch.y, segment_exit(*segment));
    if (to < from) return 0.0f;
    float entry = entry_of(medium, voxel_at(medium, voxels, texel_on(segment, to)));
    if (medium->is_maximum) {
        if (entry > segment->entry)
            segment->entry = entry, segment->mark = to,
            segment_transmittance_to_maximum(*segment) = visible;
        return 0.0f;
    }
    bool is_first = segment->entry == NO_ENTRY;
    if (is_first) segment->entry = entry;
    float4 mean = transfer_to(table_of(scene, index), segment, entry);
    if (!(mean.w > 0.0f)) return 0.0f;
    if (is_first) segment->mark = from + 2.0f * segment->step;
    float weight = visible * (1.0f - native_exp(-mean.w * segment->depths * (to - from)));
    segment->unlit += mean * fast_divide(weight, mean.w);
    return weight;
}

// Adds what is left at the ray's end, `t` after the segments' `start`.
void end_segments(VolumeResult* volume, const SceneData* scene, Ray ray, MediumSegment* segments,
                  float start, float t) {
    float4 unlit = 0.0f;
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) unlit += segments[index].unlit;
    if (unlit.w > 0.0f)
        add_volume_sample(volume, scene, ray,
                          (VolumeSample){unlit, (float4)(0.0f, 0.0f, 0.0f, start + t)}, 0.0f);
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) {
        MediumSegment* segment = segments + index;
        if (!scene->media[index].is_maximum || segment->entry == NO_ENTRY) continue;
        float visible = segment_transmittance_to_maximum(*segment);
        float4 shown = transfer_to(table_of(scene, index), segment, segment->entry);
        add_maximum(volume, ray, shown, visible, start + segment->mark);
        if (visible * shown.w > 0.5f) volume->medium = index;
    }
}

// Marches up to `end`, through this share of the media's density. `u.x` shifts the steps. `u.y`
// chooses the shadow ray, or is the transmittance at the collision, which the result has as an
// opaque point.
VolumeResult march_volumes(const SceneData* scene, Voxels voxels, Ray ray, float end, float2 u,
                           uint purpose, float density) {
    MediumSegment segments[MEDIUM_COUNT];
    bool wants_radiance = purpose == FINDS_RADIANCE;
    float2 span = begin_segments(scene, ray, end, wants_radiance, segments);
#pragma unroll
    for (uint index = 0; index < MEDIUM_COUNT; index++) segments[index].depths *= density;
    float length = span.y - span.x;
    VolumeResult volume = NO_VOLUME;
    if (length <= 0.0f) return volume;
    volume_u(volume) = u.y;

    // After a gap, a stride of no length takes the values up again, and the next has a random
    // share.
    float t = 0.0f, until = 0.0f, step = FAR_AWAY, share = 0.0f;
    for (; t < length && volume_transmittance(volume) > AS_GOOD_AS_OPAQUE &&
           volume.steps < MAX_MEDIUM_STEPS;
         volume.steps++) {
        if (t >= until) {
            until = length, step = FAR_AWAY;
#pragma unroll
            for (uint index = 0; index < MEDIUM_COUNT; index++) {
                if (is_block_visible(scene, index, segments + index, t, &until))
                    step = min(step, segments[index].step);
            }
            if (step == FAR_AWAY) {
                t = until, share = 0.0f;
                continue;
            }
        }
        // A shadow blurs with distance. No stride passes over the start of a finer medium.
        float stride =
            share * (purpose != FINDS_SHADOW ? step : min(2.0f * step + t / 16.0f, 8.0f * step));
        if (MEDIUM_COUNT > 1) stride = min(stride, advance(until, 0.0f) - t);
#pragma unroll
        for (uint index = 0; index < MEDIUM_COUNT; index++) {
            MediumSegment* segment = segments + index;
            float before = volume_transmittance(volume);
            if (purpose == FINDS_COLLISION) segment->unlit = 0.0f;
            volume_transmittance(volume) -=
                advance_segment(scene, voxels, index, segment, (float2)(t, t + stride),
                                volume_transmittance(volume));
            if (purpose == FINDS_COLLISION &&
                volume_transmittance(volume) < max(u.y, AS_GOOD_AS_OPAQUE)) {
                float along = native_log(max(u.y, AS_GOOD_AS_OPAQUE) / before) /
                              native_log(max(volume_transmittance(volume), 1e-30f) / before);
                volume.albedo = segment->unlit / segment_unlit_weight(*segment),
                volume.medium = index;
                volume_distance(volume) = span.x + t + saturate(along) * stride;
                return volume_transmittance(volume) = 0.0f, volume;
            }
            if (!wants_radiance || segment_unlit_weight(*segment) < WORTH_LIGHTING * (0.5f + u.x))
                continue;

            // A face where the volume is cut shows its values, which the slopes there would hide.
            float middle = t + 0.5f * stride;
            constant const Medium* medium = scene->media + index;
            float3 normal = middle < segment->mark
                                ? 0.0f
                                : medium_normal(medium, voxels, texel_on(segment, middle), ray);
            VolumeSample sample = {segment->unlit, (float4)(normal, span.x + middle)};
            segment->unlit = 0.0f, volume.medium = index;
            add_volume_sample(&volume, scene, ray, sample, segment->step / medium_step(*medium));
        }
        t += stride;
        share = share > 0.0f ? 1.0f : 1.0f - 0.95f * u.x;
    }
    if (volume_transmittance(volume) <= AS_GOOD_AS_OPAQUE) volume_transmittance(volume) = 0.0f;
    if (wants_radiance) end_segments(&volume, scene, ray, segments, span.x, t);
    return volume;
}

#endif

// The media on a ray's way to `si`. `depth` counts the segments of its path before it.
VolumeResult sample_volumes(const SceneData* scene, Voxels voxels, Ray ray, SurfaceInteraction si,
                            Sampler sampler, uint depth) {
    float2 u = sample_2d(sampler, DIMENSION_MEDIA + 2 * depth);
    return march_volumes(scene, voxels, ray, si.found ? si.t : FAR_AWAY, u, FINDS_RADIANCE, 1.0f);
}

// The first hit, if a medium that hides more than half counts as a surface.
SurfaceInteraction first_surface_or_volume(SurfaceInteraction si, VolumeResult volume, Ray ray) {
    float cover = 1.0f - volume_transmittance(volume);
    si.steps += volume.steps;
    if (MEDIUM_COUNT == 0 || cover < 0.5f) return si;
    SurfaceInteraction own = {
        .t = volume_distance(volume) / cover, .found = true, .steps = si.steps};
    own.point.position = point_on(ray, own.t), own.material.albedo = volume.albedo.xyz / cover;
    own.point.normal = normalized(volume.normal.xyz - 1e-3f * ray.direction);
    return own.leaf = FIRST_MEDIUM + volume.medium, own;
}
