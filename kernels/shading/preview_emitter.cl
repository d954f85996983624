// A glowing shape as a light of `preview`, which takes each of its proxies to glow evenly.

#include "shading/emitter.cl"
#include "shading/interaction.cl"

// Moves a uniform point on a box's face along the box's longest side, so that it is uniform in
// angle instead (Kulla and Fajardo, "Importance Sampling Techniques for Path Tracing in
// Participating Media", 2012). Returns the way to it from the viewer, and in `w` the factor on its
// weight.
float4 sample_equiangularly(BoxView box, float3 on_face) {
    float3 sides = box.half_sides, way = on_face * sides - box.point;
    float longest = max_component(sides);
    float3 axis = sides.x == longest   ? (float3)(1.0f, 0.0f, 0.0f)
                  : sides.y == longest ? (float3)(0.0f, 1.0f, 0.0f)
                                       : (float3)(0.0f, 0.0f, 1.0f);
    float along = dot(on_face, axis), middle = -dot(box.point, axis);
    float3 across = way - dot(way, axis) * axis;
    float height = length_3d(across);
    // An end face has no such side, and far along the line the angles are lost in rounding.
    if (fabs(along) == 1.0f || height <= 1e-3f * fabs(middle) || height == 0.0f)
        return (float4)(way, 1.0f);
    float first = atan((middle - longest) / height), last = atan((middle + longest) / height);
    float slope = tan(mix(first, last, 0.5f + 0.5f * along));
    return (float4)(across + slope * height * axis,
                    (last - first) * height * (1.0f + square(slope)) / (2.0f * longest));
}

// One part of an emitter, with the irradiance of all of it on average: a ball, or a point on a box.
// `u` is left uniform, for sampling the cone.
LightCone sample_emitter_cone(const SceneData* scene, uint light, SurfacePoint point, float2* u) {
    float3 p = point.position;
    float pmf;
    global const EmitterNode* root = emitter_root(scene, light);
    global const EmitterNode* proxy = choose_proxy(root, p, u, &pmf);
    float3 intensity = local_light(scene, light).emission.xyz *
                       fast_divide(proxy->intensity, max(pmf * root->intensity, FLT_MIN));
    BoxView box = view_box(proxy, p, 0.0f);
    // A box that lies behind the surface, as behind its own faces, gives that no light.
    float3 normal = to_box_axes(proxy, point.normal);
    float top = dot(fabs(normal), box.half_sides) - dot(normal, box.point);
    if (!proxy->is_ball && top < PROXY_MARGIN * point.tolerance) intensity = 0.0f;
    float total = box.weights.x + box.weights.y + box.weights.z;
    if (proxy->is_ball || total == 0.0f)
        return ball_cone(proxy->centre.xyz - p, emitter_node_radius(*proxy), intensity);

    float4 way = sample_equiangularly(box, sample_box_face(box, *u));
    float distance = max(length_3d(way.xyz), 1e-10f);
    // From close by, one point would give far more than the whole box can.
    float solid_angle = min(way.w * total / (square(distance) * distance), 4.0f * M_PI_F);
    float silhouette = 2.0f * dot(box.half_sides, box.half_sides.yzx);
    // A shadow ray must end before it comes within its tolerance of the shape.
    float3 grown = box.half_sides + 2.0f * PROXY_MARGIN * point.tolerance;
    return (LightCone){from_box_axes(proxy, way.xyz / distance),
                       intensity * fast_divide(solid_angle, silhouette), MIN_VERSINE,
                       clip_to_box(box.point, way.xyz / distance, -grown, grown).x};
}
