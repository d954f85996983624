// Finds the surfaces between different glasses, which their union lacks. src/sdf/mixed_glass.rs
// describes its solids.

#include "shading/interaction.cl"

// A solid is known by the index of its node in the BVH. This stands for none.
#define NO_SOLID UINT_MAX
// What lies beyond a surface is looked up this many tolerances away. A narrower gap is a contact.
#define CONTACT_GAP 3.0f
// A ray passes at most this many surfaces between solids of one material.
#define MAX_HIDDEN_SURFACES 16

#if HAS_MIXED_GLASS

global const GlassNode* glass_nodes(const SceneData* scene) {
    return (global const GlassNode*)((global const float4*)scene->glass.leaves +
                                     scene->glass.info.glass_nodes);
}

SdfData solid_sdf(const SceneData* scene, uint solid) {
    GlassNode node = glass_nodes(scene)[solid];
    SdfData sdf = {scene->glass.leaves, 0, scene->glass.materials, .is_glass = true, true};
    sdf.tapes =
        (global const Instruction*)((global const float4*)sdf.leaves + glass_node_tape(node));
    sdf.info.bounds_min = node.low, sdf.info.bounds_max = node.high;
    sdf.info.min_lipschitz = scene->glass.info.min_lipschitz;
    sdf.info.secant_tolerance = scene->glass.info.secant_tolerance;
    return sdf;
}

uint rank_of(const SceneData* scene, uint solid) {
    return solid == NO_SOLID ? UINT_MAX : glass_nodes(scene)[solid].rank;
}

// The solid that holds at `p`.
uint solid_at(const SceneData* scene, float3 p) {
    global const GlassNode* nodes = glass_nodes(scene);
    uint found = NO_SOLID;
    for (uint at = 0; at < glass_node_end(nodes[0]);) {
        GlassNode node = nodes[at];
        bool is_in_box = all(p >= node.low.xyz && p <= node.high.xyz);
        if (is_in_box && glass_node_tape(node) && node.rank < rank_of(scene, found)) {
            SdfData sdf = solid_sdf(scene, at);
            if (eval_tape(&sdf, 0, p, 0.0f).value < 0.0f) found = at;
        }
        at = is_in_box ? at + 1 : glass_node_end(node);
    }
    return found;
}

SurfaceParams material_within(const SceneData* scene, uint solid, float3 p) {
    GlassNode node = glass_nodes(scene)[solid];
    SurfaceParams own = surface_params(scene->glass.materials + node.material);
    if (node.is_uniform) return own;
    SdfData sdf = solid_sdf(scene, solid);
    SurfaceParams blended = material_at(&sdf, p);
    // The nearest shape may be a cutter of another material.
    return blended.transmission > 0.0f ? blended : own;
}

// Where a ray in `solid` first leaves it, or enters one that outranks it, within `end`.
static SurfaceInteraction leave_solid(const SceneData* scene, uint solid, Ray ray, float end) {
    global const GlassNode* nodes = glass_nodes(scene);
    Hit nearest = {false, end};
    uint owner = solid;
    for (uint at = 0; at < glass_node_end(nodes[0]);) {
        GlassNode node = nodes[at];
        float2 stretch = clip_to_box(ray.origin, ray.direction, node.low.xyz, node.high.xyz);
        bool meets_box = stretch.x <= min(stretch.y, nearest.t);
        if (meets_box && glass_node_tape(node) && node.rank <= rank_of(scene, solid)) {
            SdfData sdf = solid_sdf(scene, at);
            March march =
                begin_march(&sdf, ray, 0.0f, nearest.t, at == solid ? INSIDE : OUTSIDE, false);
            while (!resume_march(&sdf, ray, &march)) {
            }
            if (march.body.found) nearest = march.body, owner = at;
        }
        at = meets_box ? at + 1 : glass_node_end(node);
    }
    SdfData sdf = solid_sdf(scene, owner);
    return interaction_at(&sdf, ray, nearest, owner == solid ? INSIDE : OUTSIDE);
}

float3 just_beyond(SurfacePoint point) {
    float gap =
        max(CONTACT_GAP * point.tolerance, 32.0f * ULP * max_component(fabs(point.position)));
    return point.position - gap * point.normal;
}

bool are_alike(const SceneData* scene, uint a, uint b) {
    GlassNode own = glass_nodes(scene)[a], other = glass_nodes(scene)[b];
    return a == b || (own.material == other.material && own.is_uniform && other.is_uniform);
}

// Replaces `si`, where a ray inside glass has ended, if the ray meets another glass before that.
static void meet_other_glass(const SceneData* scene, Ray ray, SurfaceInteraction* si) {
    Ray rest = ray;
    // Where two solids only touch, the union has a surface, but its normal may be either's.
    float start = 0.0f, end = si->t + (si->is_glass ? CONTACT_RANGE * si->point.tolerance : 0.0f);
    uint solid = si->solid = solid_at(scene, ray.origin);
#pragma unroll 1
    for (int hidden = 0; hidden < MAX_HIDDEN_SURFACES && solid != NO_SOLID; hidden++) {
        SurfaceInteraction met = leave_solid(scene, solid, rest, end - start);
        uint far = met.found ? solid_at(scene, just_beyond(met.point)) : NO_SOLID;
        if (far == NO_SOLID) return;
        start += met.t;
        if (!are_alike(scene, solid, far)) {
            float ratio = material_within(scene, solid, met.point.position).ior /
                          material_within(scene, far, met.point.position).ior;
            met.material.ior = fabs(ratio - 1.0f) < LEAST_IOR - 1.0f ? LEAST_IOR : ratio;
            met.t = start, met.is_inside = true, met.solid = si->solid;
            met.point.glass_side = met.point.far_glass_side = INSIDE;
            *si = met;
            return;
        }
        solid = far, rest.origin = just_beyond(met.point);
        rest.tolerance = met.point.tolerance, rest.surface_offset = 0.0f;
    }
}

#endif

// Like `interaction_of`, and with the surfaces between different glasses.
static SurfaceInteraction interaction_in_glass(const SceneData* scene, const Cast* cast) {
    SurfaceInteraction si = interaction_of(scene, cast);
#if HAS_MIXED_GLASS
    si.solid = NO_SOLID;
    bool is_blocked = si.found && cast->query.wants == WANTS_ANY_HIT;
    if (scene->glass.info.glass_nodes && cast->glass_side == INSIDE && !is_blocked)
        meet_other_glass(scene, cast->ray, &si);
#endif
    return si;
}
