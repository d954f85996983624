// Samples directions towards glowing shapes. Each has a proxy: a ball or a box that fits it
// closely. An emitter's proxies are chosen among by a light BVH (Conty Estevez and Kulla,
// "Importance Sampling of Many Lights with Adaptive Tree Splitting", 2018). src/sdf/emitters.rs
// makes them.

#include "shading/light_cone.cl"

// A ray starts above its surface, and hits what it passes near. Proxies grow by this many
// tolerances.
#define PROXY_MARGIN 3.2f

bool is_proxy(global const EmitterNode* node) { return node->descendants == 0; }

global const EmitterNode* next_sibling(global const EmitterNode* node) {
    return node + node->descendants + 1;
}

// The probability of choosing a node's first child, by what each gives `p`.
float first_child_pmf(global const EmitterNode* node, float3 p) {
    float weights[2];
    for (int child = 0; child < 2; child++) {
        global const EmitterNode* own = child ? next_sibling(node + 1) : node + 1;
        float3 offset = own->centre.xyz - p;
        weights[child] =
            own->intensity / max(dot(offset, offset), square(emitter_node_radius(*own)));
    }
    return clamp(weights[0] / max(weights[0] + weights[1], FLT_MIN), 0.001f, 0.999f);
}

// The directions to a node's ball, which from within it are all.
LightCone node_cone(global const EmitterNode* node, float3 p, float margin) {
    float3 offset = node->centre.xyz - p;
    float squared = max(dot(offset, offset), 1e-30f);
    float spread = square(emitter_node_radius(*node) + margin) / squared;
    if (spread >= 1.0f) return (LightCone){(float3)(0.0f, 0.0f, 1.0f), 0.0f, 2.0f};
    return (LightCone){offset * fast_rsqrt(squared), 0.0f, versine_of(spread)};
}

// A proxy's box as a point sees it, along the box's own axes.
typedef struct {
    float3 point, half_sides;
    // For each axis, the area of the face towards the point, times the point's height above it.
    float3 weights;
} BoxView;

float3 to_box_axes(global const EmitterNode* node, float3 v) {
    return transform(node->x_axis.xyz, node->y_axis.xyz, node->z_axis.xyz, v);
}

BoxView view_box(global const EmitterNode* node, float3 p, float margin) {
    float3 point = to_box_axes(node, p - node->centre.xyz);
    float3 half_sides = (float3)(emitter_node_half_x(*node), emitter_node_half_y(*node),
                                 emitter_node_half_z(*node)) +
                        margin;
    float3 areas = 4.0f * half_sides.yzx * half_sides.zxy;
    return (BoxView){point, half_sides, areas * max(fabs(point) - half_sides, 0.0f)};
}

// A point on a face of the box that is turned towards its viewer, from -1 to 1 along each axis.
float3 sample_box_face(BoxView box, float2 u) {
    float3 w = box.weights;
    float place = u.x * (w.x + w.y + w.z);
    int axis = place < w.x ? 0 : place < w.x + w.y || w.z == 0.0f ? 1 : 2;
    float a = axis == 0 ? place / w.x : axis == 1 ? (place - w.x) / w.y : (place - w.x - w.y) / w.z;
    float2 on_face = 2.0f * (float2)(saturate(a), u.y) - 1.0f;
    float3 side = copysign((float3)(1.0f), box.point);
    return axis == 0   ? (float3)(side.x, on_face)
           : axis == 1 ? (float3)(on_face.x, side.y, on_face.y)
                       : (float3)(on_face, side.z);
}

float3 from_box_axes(global const EmitterNode* node, float3 v) {
    return v.x * node->x_axis.xyz + v.y * node->y_axis.xyz + v.z * node->z_axis.xyz;
}

float3 sample_proxy(global const EmitterNode* node, float3 p, float margin, float2 u) {
    if (node->is_ball) return sample_cone(node_cone(node, p, margin), u);
    BoxView box = view_box(node, p, margin);
    if (max_component(box.weights) == 0.0f) return sample_uniform_cone(node->x_axis.xyz, -1.0f, u);
    return from_box_axes(node, normalized(sample_box_face(box, u) * box.half_sides - box.point));
}

float proxy_pdf(global const EmitterNode* node, float3 p, float margin, float3 direction) {
    if (node->is_ball) return cone_pdf(node_cone(node, p, margin));
    BoxView box = view_box(node, p, margin);
    float total = box.weights.x + box.weights.y + box.weights.z;
    if (total == 0.0f) return 0.25f * M_1_PI_F;
    float2 stretch =
        clip_to_box(box.point, to_box_axes(node, direction), -box.half_sides, box.half_sides);
    // The face's area and its cosine cancel out of the usual PDF.
    return stretch.x <= stretch.y ? square(stretch.x) * (stretch.x / total) : 0.0f;
}

global const EmitterNode* emitter_root(const SceneData* scene, uint light) {
    return scene->emitter_nodes + local_light_first_node(local_light(scene, light));
}

// Chooses a proxy, and stretches `u` to be uniform again. `pmf` gets the probability of the choice.
global const EmitterNode* choose_proxy(global const EmitterNode* node, float3 p, float2* u,
                                       float* pmf) {
    for (*pmf = 1.0f; !is_proxy(node);) {
        float first = first_child_pmf(node, p);
        bool is_first = u->x < first;
        node = is_first ? node + 1 : next_sibling(node + 1);
        *pmf *= is_first ? first : 1.0f - first;
        u->x = min(is_first ? u->x / first : (u->x - first) / (1.0f - first), 1.0f - ULP);
    }
    return node;
}

float3 sample_emitter(const SceneData* scene, uint light, float3 p, float tolerance, float2 u) {
    float pmf;
    global const EmitterNode* proxy = choose_proxy(emitter_root(scene, light), p, &u, &pmf);
    return sample_proxy(proxy, p, PROXY_MARGIN * tolerance, u);
}

// The probability with which `sample_emitter` comes from `node` to one of its proxies.
float proxy_pmf(global const EmitterNode* node, global const EmitterNode* proxy, float3 p) {
    float pmf = 1.0f;
    while (node != proxy) {
        float first = first_child_pmf(node, p);
        bool is_first = proxy < next_sibling(node + 1);
        pmf *= is_first ? first : 1.0f - first, node = is_first ? node + 1 : next_sibling(node + 1);
    }
    return pmf;
}

float emitter_pdf(const SceneData* scene, uint light, float3 p, float tolerance, float3 direction) {
    global const EmitterNode* root = emitter_root(scene, light);
    float sum = 0.0f, margin = PROXY_MARGIN * tolerance;
    for (global const EmitterNode* node = root; node < next_sibling(root);) {
        // A box's corners grow by more than its faces, and a direction from the very rim must not
        // fall outside by rounding.
        LightCone cone = node_cone(node, p, node->is_ball ? margin : 2.0f * margin);
        cone.versine = 1.001f * cone.versine + MIN_VERSINE;
        bool is_met = is_in_cone(cone, direction);
        float pdf = is_met && is_proxy(node) ? proxy_pdf(node, p, margin, direction) : 0.0f;
        if (pdf > 0.0f) sum += pdf * proxy_pmf(root, node, p);
        node = is_met ? node + 1 : next_sibling(node);
    }
    return sum;
}
