// Merges a frame's samples with those of earlier frames, which are moved to where the camera now
// sees them (Yang et al., "A Survey of Temporal Antialiasing Techniques", 2020). The result has the
// form of a tracer's sums, with a fractional count for each pixel, so the denoiser takes it as it
// is. It may have more pixels than the frame: each sample then counts most where it fell.

#include "film/camera.cl"
#include "film/filter_launch.cl"
#include "film/guides.cl"

// How far history may lie outside what the frame has around a pixel, before its weight falls to
// 1/e. The depth's and the colour's are relative.
#define DEPTH_TOLERANCE 0.02f
#define COLOR_TOLERANCE 0.12f
#define NORMAL_TOLERANCE 0.25f
// Light has changed where it differs by more than this many squared standard errors.
#define LIGHT_TOLERANCE 3.0f
// What glass or a mirror shows is taken to have this share less of its parallax.
#define MIRROR_PARALLAX 0.1f

// One pixel's means, and the variances among its samples.
typedef struct {
    float4 radiance, color; // with the variance in `w`
    float4 normal;          // with the inverse depth in `w`
    float samples, coverage;
} Moments;

float4 with_variance(float3 mean, float mean_square) {
    return (float4)(mean, max(mean_square - squared_length(mean), 0.0f));
}

Moments moments_at(global const float4* radiance, global const Guides* guides, int index) {
    Guides sums = guides[index];
    float share = reciprocal(sums.samples);
    return (Moments){with_variance(share * radiance[index].xyz, share * sums.squared_radiance),
                     with_variance(share * sums.color.xyz, share * guides_squared_color(sums)),
                     share * sums.normal, sums.samples, share * radiance[index].w};
}

// Adds `samples` samples that have these moments to a pixel's sums.
void add_samples(float4* radiance, Guides* guides, Moments own, float samples) {
    *radiance += samples * (float4)(own.radiance.xyz, own.coverage);
    guides->squared_radiance += samples * (own.radiance.w + squared_length(own.radiance.xyz));
    guides->color += samples * (float4)(own.color.xyz, own.color.w + squared_length(own.color.xyz));
    guides->normal += samples * own.normal, guides->samples += samples;
}

// What a frame has in the 3 x 3 pixels around a place.
typedef struct {
    float4 least_normal, most_normal; // with the inverse depth in `w`
    float3 least_color, most_color;
    float3 radiance;
    float squared_radiance, samples, mirrored;
} Neighbourhood;

// Adds the frame's samples to the sums of the pixel `at`.
Neighbourhood gather_frame(const Reprojection* reprojection, global const float4* frame_radiance,
                           global const Guides* frame_guides, int2 at, int2 size, float4* radiance,
                           Guides* guides) {
    int2 frame_size = convert_int2(reprojection->frame_size);
    float2 scale = convert_float2(frame_size) / convert_float2(size);
    float2 place = (convert_float2(at) + 0.5f) * scale;
    bool is_upscaled = any(frame_size != size);
    Neighbourhood around = {(float4)(FAR_AWAY), (float4)(-FAR_AWAY), (float3)(FAR_AWAY)};
    for (int tap = 0; tap < 9; tap++) {
        int2 other = convert_int2(place) + (int2)(tap % 3, tap / 3) - 1;
        if (!is_in_picture(other, frame_size)) continue;
        int index = index_of(other, frame_size);
        Moments own = moments_at(frame_radiance, frame_guides, index);
        // The wide lobe fills a pixel that has no history.
        float2 offset = convert_float2(other) + unpacked_place(frame_guides[index].place) - place;
        float weight = is_upscaled ? falloff(3.0f * dot(offset / scale, offset / scale)) +
                                         0.05f * falloff(2.0f * dot(offset, offset))
                                   : tap == 4;
        add_samples(radiance, guides, own, weight * own.samples);

        around.least_normal = min(around.least_normal, own.normal);
        around.most_normal = max(around.most_normal, own.normal);
        around.least_color = min(around.least_color, own.color.xyz);
        around.most_color = max(around.most_color, own.color.xyz);
        around.radiance += own.samples * own.radiance.xyz, around.samples += own.samples;
        around.squared_radiance += frame_guides[index].squared_radiance;
        around.mirrored += frame_guides[index].mirrored;
    }
    return around;
}

// Where a view shows the point that `ray` reaches at this inverse depth, which is 0 for the sky.
// `z` gets the factor on that inverse depth, or 0 if the point lies behind the camera.
float3 project(const View* view, Ray ray, float inverse_depth) {
    float3 way = ray.direction + inverse_depth * (ray.origin - view->eye.xyz);
    float ahead = dot(way, view->forward.xyz);
    if (view->projection == PANORAMA) {
        float2 level = (float2)(dot(way, view->across.xyz), ahead);
        float turn = atan2(level.x, level.y),
              tilt = atan2(length_2d(level), dot(way, view->upward.xyz));
        return (float3)((turn + M_PI_F) / view_azimuth_step(*view), tilt / view_polar_step(*view),
                        reciprocal(length_3d(way)));
    }
    bool is_parallel = view->projection == ORTHOGRAPHIC;
    float depth = is_parallel ? inverse_depth * view_target_distance(*view) : ahead;
    if (!(ahead > 0.0f && depth > 0.0f)) return 0.0f;
    float3 on_plane = way / depth - view->top_left.xyz;
    return (float3)(dot(on_plane, view->right.xyz) / squared_length(view->right.xyz),
                    dot(on_plane, view->down.xyz) / squared_length(view->down.xyz),
                    reciprocal(is_parallel ? ahead : length_3d(way)));
}

// The Catmull-Rom spline's weight for a tap at this distance, which is at most 2.
float catmull_rom(float x) {
    return x < 1.0f ? (1.5f * x - 2.5f) * x * x + 1.0f : ((2.5f - 0.5f * x) * x - 4.0f) * x + 2.0f;
}

// The history at a place. Linear interpolation would blur it more with each frame, so the radiance
// and the colour take a spline. `around` gets the mean radiance and variance of all 4 x 4 taps.
Moments sample_history(global const float4* radiance, global const Guides* guides, int2 size,
                       float2 place, float4* around) {
    float2 corner = floor(place - 0.5f);
    Moments linear = {(float4)(0.0f)};
    float3 sharp_radiance = 0.0f, sharp_color = 0.0f;
    *around = 0.0f;
    for (int tap = 0; tap < 16; tap++) {
        float2 other = corner + (float2)(tap % 4, tap / 4) - 1.0f, way = fabs(other + 0.5f - place);
        int index = index_of(clamp(convert_int2(other), (int2)(0), size - 1), size);
        Moments own = moments_at(radiance, guides, index);
        float spline = catmull_rom(way.x) * catmull_rom(way.y);
        float tent = max(1.0f - way.x, 0.0f) * max(1.0f - way.y, 0.0f);
        sharp_radiance += spline * own.radiance.xyz, sharp_color += spline * own.color.xyz;
        linear.radiance += tent * own.radiance, linear.color += tent * own.color;
        linear.normal += tent * own.normal, linear.samples += tent * own.samples;
        linear.coverage += tent * own.coverage, *around += own.radiance / 16.0f;
    }
    // The spline rings beside a bright light.
    linear.radiance.xyz =
        clamp(sharp_radiance, 0.5f * linear.radiance.xyz, 1.5f * linear.radiance.xyz);
    linear.color.xyz = clamp(sharp_color, 0.5f * linear.color.xyz, 1.5f * linear.color.xyz);
    return linear;
}

float4 outside_of(float4 value, float4 least, float4 most) {
    return max(max(least - value, value - most), 0.0f);
}

// How badly history fits the frame. It was hidden, or has changed, if its guides are like none
// nearby.
float misfit(Moments old, float4 old_around, Neighbourhood around) {
    float4 normal = outside_of(old.normal, around.least_normal, around.most_normal);
    float3 color = outside_of(old.color, around.least_color.xyzz, around.most_color.xyzz).xyz;
    float color_scale = COLOR_TOLERANCE * (brightness(around.most_color) + 0.3f);
    // A frame's few samples may miss what history has seen in a blur, or in a reflection.
    float normal_noise = max(1.0f - squared_length(old.normal.xyz), 0.0f);
    float of_guides =
        square(normal.w / (DEPTH_TOLERANCE * max(around.most_normal.w, old.normal.w) + 1e-30f)) +
        squared_length(color) / (square(color_scale) + 0.5f * old.color.w) +
        squared_length(normal.xyz) / (square(NORMAL_TOLERANCE) + 0.5f * normal_noise);

    float4 now =
        with_variance(around.radiance / around.samples, around.squared_radiance / around.samples);
    float error = max(now.w, old_around.w) / min(around.samples, 16.0f) +
                  1e-3f * squared_length(now.xyz) + 1e-30f;
    float of_light = squared_length(now.xyz - old_around.xyz) / error;
    return of_guides + max(of_light / LIGHT_TOLERANCE - 1.0f, 0.0f);
}

KERNEL void reproject(REPROJECT_PARAMETERS()) {
    int2 at, size;
    if (!find_filtered_pixel(&launch, &at, &size)) return;
    float4 sum = 0.0f;
    Guides sums = {(float4)(0.0f)};
    Neighbourhood around =
        gather_frame(&reprojection, frame_radiance, frame_guides, at, size, &sum, &sums);

    // An outline moves with the nearer side.
    Ray ray = lensless_ray(&view, convert_float2(at) + 0.5f);
    float3 seen = project(&old_view, ray, around.most_normal.w);
    float2 old_size = convert_float2(reprojection.history_size);
    if (reprojection.history_weight > 0.0f && seen.z > 0.0f &&
        all(seen.xy >= 0.0f && seen.xy <= old_size)) {
        float4 old_around;
        Moments old = sample_history(history_radiance, history_guides,
                                     convert_int2(reprojection.history_size), seen.xy, &old_around);
        old.normal.w /= seen.z;
        // What glass or a mirror shows does not move with it, so history drifts off by this much a
        // frame.
        float2 behind = project(&old_view, ray, (1.0f - MIRROR_PARALLAX) * around.most_normal.w).xy;
        float drift = length_2d(behind - seen.xy) * around.mirrored / around.samples;
        float most = reprojection.frame_samples *
                     clamp(reciprocal(drift + 1e-3f), 1.0f, reprojection.max_frames);
        float samples = min(old.samples * reprojection.history_weight, most) *
                        falloff(misfit(old, old_around, around));
        if (samples > 1e-6f) add_samples(&sum, &sums, old, samples);
    }
    radiance[index_of(at, size)] = sum, guides[index_of(at, size)] = sums;
    means[index_of(at, size)] = sum / sums.samples;
}
