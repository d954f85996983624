// Generates the ray for a position on the film, in pixels from its top left corner.

#include "common/directions.cl"
#include "common/ray.cl"
#include "common/sampler.cl"
#include "generated/render_layout.h"

#define DIMENSION_LENS 1000u
#define DIMENSION_SHUTTER 999u

Ray pinhole_ray(const View* view, float2 place) {
    float3 direction = view->top_left.xyz + place.x * view->right.xyz + place.y * view->down.xyz;
    // Off the axis a pixel spans a smaller angle, by the square of the cosine.
    float cosine = fast_rsqrt(dot(direction, direction));
    float spread = max(view->pixel_tolerance * square(cosine), 4.0f * ULP);
    return (Ray){view->eye.xyz, direction * cosine, view_eye_error(*view), spread};
}

Ray parallel_ray(const View* view, float2 place) {
    float3 ahead = view->top_left.xyz + place.x * view->right.xyz + place.y * view->down.xyz;
    float3 origin = view->eye.xyz + view_target_distance(*view) * (ahead - view->forward.xyz);
    float tolerance = view_eye_error(*view) + view_target_distance(*view) * view->pixel_tolerance;
    return (Ray){origin, view->forward.xyz, tolerance, 4.0f * ULP};
}

Ray panoramic_ray(const View* view, float2 place) {
    float turn = place.x * view_azimuth_step(*view) - M_PI_F,
          tilt = place.y * view_polar_step(*view);
    float3 level = cos(turn) * view->forward.xyz + sin(turn) * view->across.xyz;
    float3 direction = cos(tilt) * view->upward.xyz + sin(tilt) * level;
    return (Ray){view->eye.xyz, normalized(direction), view_eye_error(*view),
                 view->pixel_tolerance};
}

// A thin lens: the ray starts anywhere on it, and still meets the same point in focus.
Ray thin_lens_ray(const View* view, Ray ray, float2 u) {
    float2 on_lens =
        view->lens_radius * fast_sqrt(u.x) * (float2)(cospi(2.0f * u.y), sinpi(2.0f * u.y));
    float3 shift = from_local_frame(view->forward.xyz, (float3)(on_lens, 0.0f));
    float to_focus = view->focus / dot(ray.direction, view->forward.xyz);
    ray.origin += shift;
    ray.direction = normalized(to_focus * ray.direction - shift);
    return ray;
}

// The ray through the middle of the lens.
Ray lensless_ray(const View* view, float2 place) {
    if (view->projection == PANORAMA) return panoramic_ray(view, place);
    return view->projection == ORTHOGRAPHIC ? parallel_ray(view, place) : pinhole_ray(view, place);
}

// Takes a ray along with the camera, to a `time` from -0.5 to 0.5 of the shutter's.
Ray moved_ray(const View* view, Ray ray, float time) {
    float3 forward = view->forward.xyz, offset = ray.origin - view->eye.xyz, way = ray.direction;
    float growth = view->projection == PANORAMA ? 0.0f : time * view_zoom(*view);
    way += growth * (way - dot(way, forward) * forward);
    if (view->projection == ORTHOGRAPHIC) offset += growth * offset;
    // Cayley's form of a rotation needs no sine.
    float3 axis = 0.5f * time * view->turn.xyz;
    float scale = 2.0f / (1.0f + dot(axis, axis));
    ray.origin = view->eye.xyz + time * view->shift.xyz + offset +
                 scale * cross(axis, offset + cross(axis, offset));
    ray.direction = normalized(way + scale * cross(axis, way + cross(axis, way)));
    return ray;
}

Ray camera_ray(const View* view, float2 place, Sampler sampler) {
    if (IS_PINHOLE) return pinhole_ray(view, place);
    Ray ray = lensless_ray(view, place);
    bool has_lens = view->lens_radius > 0.0f && view->projection != PANORAMA;
    if (has_lens) ray = thin_lens_ray(view, ray, sobol_2d(sampler, DIMENSION_LENS));
    return HAS_SHUTTER ? moved_ray(view, ray, sobol_2d(sampler, DIMENSION_SHUTTER).x - 0.5f) : ray;
}
