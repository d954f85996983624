// The gradient, the material and the leaf at a hit, from one more pass over its tape.

#include "accel/evaluator.cl"
#include "common/directions.cl"
#include "shading/material.cl"
#if HAS_JUMPS
#include "shading/jump.cl"
#endif
#if HAS_LAYERS
#include "shading/layers.cl"
#endif
#if HAS_PATTERNS
#if !HAS_LAYERS
#include "shading/color_ramp.cl"
#endif
#endif

typedef struct {
    float3 gradient;
    SurfaceParams material;
    float value;
    uint leaf; // the one that shapes the surface most
#if HAS_LAYERS
    // Until their layers are applied, the material lacks these parts' shares.
    LayeredPart parts[2];
    float3 bump_gradient;
#endif
} Surface;

// That pass gives the gradient too, unless a domain op or a guard may be in the way, or it has to
// be known first.
#define BLENDS_GRADIENTS (!HAS_LIPSCHITZ && !LOOKS_BENEATH && !HAS_JUMPS)

// A checker's squares often end just at a face, so it is looked up this many tolerances beneath.
#define CHECKER_DEPTH 2.0f
#define LOOKS_BENEATH (HAS_CHECKER && !HAS_LAYERS)

// The colour ramp of a material that has a pattern.
global const ColorRamp* ramp_of(const SdfData* sdf, global const Material* material) {
    return (global const ColorRamp*)((global const float4*)sdf->leaves + material_ramp(*material));
}

bool has_orbit_pattern(const SdfData* sdf, uint leaf) {
    global const Material* material = sdf->materials + sdf->leaves[leaf].material;
    return material_ramp(*material) && ramp_of(sdf, material)->pattern == ORBIT;
}

// The point of `vm` in the space that has so many domain ops around it.
float3 point_at_depth(const VmState* vm, uint depth) {
    return OP_DEPTH > 0 && depth < vm->ops ? vm->stacks->points[depth].xyz : vm->point.xyz;
}

// Sets a surface's material from the leaf that `vm` has just reached.
void apply_material(Surface* surface, const SdfData* sdf, uint kind, uint index,
                    const VmState* vm) {
    global const Leaf* leaf = sdf->leaves + index;
    global const Material* material = sdf->materials + leaf->material;
    float3 offset = vm->point.xyz - leaf->origin.xyz;
    float8 own = 0.0f; // a formula's colour, id and orbit
#if HAS_FORMULA_SURFACES
    if (is_formula(kind)) {
        own = formula_surface(kind, leaf, offset);
        material = sdf->materials + picked_material(leaf, own.s3);
    }
#endif
    surface->material = surface_params(material);
    surface->leaf = index;
    bool has_own_color = false;
#if HAS_FORMULA_SURFACES
    has_own_color = is_formula(kind) && formula_header(leaf)->has_color;
#endif
#if HAS_LAYERS
    surface->parts[0] = surface->parts[1] = (LayeredPart){(float4)(0.0f)};
    uint start = material_ramp(*material);
    if (start) {
        global const float4* words = (global const float4*)sdf->leaves + start;
        float3 p = point_at_depth(vm, ((global const LayeredMaterial*)words)->op_depth);
        surface->parts[0] = (LayeredPart){
            (float4)(p, 1.0f), (float4)(offset, own.s4), start, kind, index, !has_own_color};
        surface->material = (SurfaceParams){(float3)(0.0f)};
    }
#elif HAS_PATTERNS
    if (material_ramp(*material) && !has_own_color) {
        global const ColorRamp* ramp = ramp_of(sdf, material);
        surface->material.albedo = ramp_color(ramp, point_at_depth(vm, ramp->op_depth), kind, leaf,
                                              (float4)(offset, own.s4));
    }
#endif
    if (has_own_color) surface->material.albedo = fmin(fmax(own.s012, 0.0f), 1.0f);
}

// `value` is the leaf's at `p`, with the instruction's sign.
float3 leaf_gradient(global const Leaf* leaf, Instruction instruction, float3 p, float value,
                     float spacing) {
    // Differences must stand clear of the rounding error, which grows with the leaf.
    float error = ULP * max(256.0f * max_component(fabs(p - leaf->origin.xyz)),
                            4.0f * max_component(fabs(p)));
    // Nor may they reach through a wall that is thinner than a pixel.
    float3 ahead = p + max(min(spacing, max(fabs(value), 4.0f * error)), error), rise = 0.0f;
    EvalContext context = eval_context(0.0f, 0.0f);
#pragma unroll 1
    for (int axis = 0; axis < 3; axis++) {
        int3 is_along = (int3)(0, 1, 2) == axis;
        LocalPoint beside = (LocalPoint)(select(p, ahead, is_along), 1.0f);
        float found = eval_leaf(&context, kind_of(instruction), leaf, beside).value;
        rise = select(rise, (float3)((cuts(instruction) ? -found : found) - value), is_along);
    }
    return rise * reciprocals(ahead - p);
}

typedef struct {
    float3 gradient;
    float value;
} Differential;

// Finite differences over the corners of a small tetrahedron.
Differential finite_differences(const SdfData* sdf, uint tape, float3 p, float spacing) {
    float h = max(0.5f * spacing, 32.0f * ULP * max_component(fabs(p)));
    float4 sum = 0.0f;
#pragma unroll 1
    for (int corner = 0; corner < 4; corner++) {
        float2 signs = (float2)(corner & 1 ? 1.0f : -1.0f, corner & 2 ? 1.0f : -1.0f);
        float3 towards = (float3)(signs, signs.x * signs.y);
        float value = eval_tape(sdf, tape, p + h * towards, 0.0f).value;
        sum += (float4)(towards, 1.0f) * clamp(value, -1e9f, 1e9f);
    }
    return (Differential){0.25f * (sum.xyz / h), 0.25f * sum.w};
}

// Central differences over a baked solid's grain, which hide its lattice. Where they reach through
// a thin wall and cancel, the `exact` gradient stays.
float3 smooth_gradient(const SdfData* sdf, uint tape, float3 p, float grain, float3 exact) {
    float3 sum = 0.0f;
#pragma unroll 1
    for (int tap = 0; tap < 6; tap++) {
        float3 way =
            select((float3)(0.0f), (float3)(tap & 1 ? 1.0f : -1.0f), (int3)(0, 1, 2) == tap / 2);
        sum += way * min(eval_tape(sdf, tape, p + 0.5f * grain * way, 0.0f).value, 4.0f * grain);
    }
    return dot(sum, exact) > 0.2f * grain * dot(exact, exact) ? normalized(sum) * length_3d(exact)
                                                              : exact;
}

// The share of b in a blend's derivative, then in its material.
float2 blend_weights(float a, float b, float width) {
    if (style_of(width) == MORPH) return morph_share(width);
    float h = fast_divide(max(fabs(width) - fabs(a - b), 0.0f), fabs(width));
    float2 losers = style_of(width) == CHAMFER ? (float2)(h > 0.0f ? 0.5f : 0.0f, 0.5f * h)
                                               : 0.5f * (float2)(h, h * h);
    return (is_minimum(width) ? b < a : b > a) ? 1.0f - losers : losers;
}

Surface blended_surface(const SdfData* sdf, uint tape, float3 p, float spacing) {
    VmStacks stacks;
    VmState vm = vm_start(p, tape, &stacks);
    EvalContext context = eval_context(0.0f, 0.0f);
    Surface result = {0}, stack[STACK_SIZE + 1];
    for (;;) {
        Instruction instruction = fetch(sdf->tapes, vm.position++);
        if (opens(instruction)) stack[vm.brackets] = result;
        if (enters(instruction)) stack[vm.brackets + opens(instruction)] = result;
        if (run_control(&vm, &context, instruction, sdf->leaves)) continue;

        Distance leaf_value = eval_own_operand(&vm, &context, instruction, sdf->leaves);
        float2 weights = blend_weights(vm.distance.value, leaf_value.value, width_of(instruction));
        Surface operand = result;
        if (closes(instruction)) {
            result = stack[vm.brackets];
        } else if (weights.x > 0.0f) {
            apply_material(&operand, sdf, kind_of(instruction), leaf_index(instruction), &vm);
            if (BLENDS_GRADIENTS) {
                global const Leaf* leaf = leaf_of(sdf->leaves, instruction);
                operand.gradient = leaf_gradient(leaf, instruction, p, leaf_value.value, spacing);
            }
        }

        vm.distance.value = blend(vm.distance.value, leaf_value.value, width_of(instruction));
        Surface mixed = {mix(result.gradient, operand.gradient, weights.x),
                         mix_surface_params(result.material, operand.material, weights.y),
                         vm.distance.value, weights.y > 0.5f ? operand.leaf : result.leaf};
#if HAS_LAYERS
#pragma unroll
        for (int part = 0; part < 2; part++) {
            add_part(mixed.parts, result.parts[part], 1.0f - weights.y);
            add_part(mixed.parts, operand.parts[part], weights.y);
        }
#endif
        result = mixed;
        if (is_last(instruction)) return result;
    }
}

#if HAS_LAYERS

// Completes a surface's material. With a `tape`, the steps along the surface are followed through
// its domain ops. A `spacing` of 0 is for a point within a solid.
static void apply_layers(Surface* surface, const SdfData* sdf, uint tape, float3 p, float spacing) {
    if (part_share(surface->parts[0]) == 0.0f) return;
    float slope = length_3d(surface->gradient);
    bool is_on_surface = spacing > 0.0f && slope > 1e-10f;
    float3 normal = is_on_surface ? surface->gradient / slope : 0.0f;
    float3 tangents[2] = {from_local_frame(normal, (float3)(1.0f, 0.0f, 0.0f)),
                          from_local_frame(normal, (float3)(0.0f, 1.0f, 0.0f))};
    float h = is_on_surface ? max(spacing, 128.0f * ULP * max_component(fabs(p))) : 0.0f;
    float3 steps[2][2] = {{h * tangents[0], h * tangents[1]}, {h * tangents[0], h * tangents[1]}};
#pragma unroll 1
    for (int way = 0; OP_DEPTH > 0 && is_on_surface && tape != NO_TAPE && way < 2; way++) {
        Surface beside = blended_surface(sdf, tape, p + h * tangents[way], spacing);
        for (int pair = 0; pair < 4; pair++) {
            LayeredPart own = surface->parts[pair / 2], other = beside.parts[pair % 2];
            float3 step = other.point.xyz - own.point.xyz;
            // A long step has reached another copy.
            if (own.material == other.material && length_3d(step) < 32.0f * h && any(step != 0.0f))
                steps[pair / 2][way] = step;
        }
    }

    float3 position =
        p - normal * clamp(surface->value / max(slope, 1e-10f), -16.0f * h, 16.0f * h);
    float2 rises = 0.0f;
#pragma unroll 1
    for (int index = 0; index < 2 && part_share(surface->parts[index]) > 0.0f; index++) {
        LayeredPart part = surface->parts[index];
        SurfaceFrame frame = {position, normal, {steps[index][0], steps[index][1]}};
        surface->material =
            add_to_surface_params(surface->material, layered_values(sdf, &part, &frame, &rises));
    }
    if (is_on_surface) surface->bump_gradient = (rises.x * tangents[0] + rises.y * tangents[1]) / h;
}

#else

void apply_layers(Surface* surface, const SdfData* sdf, uint tape, float3 p, float spacing) {}

#endif

// The material at a point within a solid.
SurfaceParams material_at(const SdfData* sdf, float3 p) {
    Surface surface = blended_surface(sdf, 0, p, 0.0f);
    return apply_layers(&surface, sdf, NO_TAPE, p, 0.0f), surface.material;
}

// A surface that lacks its layers. `spacing` is the distance over which gradients are measured.
Surface bare_surface_at(const SdfData* sdf, uint tape, float3 p, float spacing) {
    if (BLENDS_GRADIENTS) return blended_surface(sdf, tape, p, spacing);

    Differential measure = finite_differences(sdf, tape, p, spacing);
#if HAS_JUMPS
    float4 plane = plane_of_jump(sdf, tape, p, spacing);
    if (any(plane.xyz != 0.0f)) measure = (Differential){plane.xyz, plane.w};
#endif
    float3 beneath =
        CHECKER_DEPTH * spacing * measure.gradient / max(length_3d(measure.gradient), 1e-10f);
    // A fractal's colour changes fast with depth, so an orbit pattern is looked up again, at `p`.
    Surface surface;
#pragma unroll 1
    for (bool is_beneath = LOOKS_BENEATH;; is_beneath = false) {
        surface = blended_surface(sdf, tape, is_beneath ? p - beneath : p, spacing);
        if (!(HAS_FRACTALS && is_beneath && has_orbit_pattern(sdf, surface.leaf))) break;
    }
    float grain = sdf->leaves[surface.leaf].grain;
    if ((HAS_BAKED || HAS_HEIGHTMAPS) && grain > spacing)
        measure.gradient = smooth_gradient(sdf, tape, p, grain, measure.gradient);
    surface.gradient = measure.gradient;
    surface.value = measure.value;
    return surface;
}

Surface bare_surface_of_plane(const SdfData* sdf, uint index, float3 p, float spacing) {
    global const Leaf* leaf = sdf->leaves + index;
    Surface surface = {leaf->y_axis.xyz};
    surface.value = dot(surface.gradient, p - leaf->origin.xyz);
    VmState vm = vm_start(p - CHECKER_DEPTH * spacing * normalized(surface.gradient), 0, 0);
    apply_material(&surface, sdf, 0, index, &vm);
    return surface;
}

// Where a surface is worked out: in the world, or in the prototype of the instance that it is on.
typedef struct {
    float3 p;
    float pixel_spacing, gradient_spacing;
    uint tape;
    uint instance; // its leaf, or NO_INSTANCE
} SurfaceSpace;

#define NO_INSTANCE UINT_MAX

// In a prototype, `sdf` becomes that prototype's.
SurfaceSpace enter_surface_space(SdfData* sdf, uint tape, float3 p, float spacing) {
#if HAS_INSTANCES
    EvalResult found = eval_tape(sdf, tape, p, 0.0f);
    if (found.instance.value <= min(found.value, 0.5f * FAR_AWAY)) {
        global const Leaf* instance = sdf->leaves + found.instance.leaf;
        global const PrototypeHeader* prototype = prototype_of(instance);
        sdf->leaves = prototype_buffer(prototype, prototype->leaves);
        sdf->tapes = prototype_buffer(prototype, prototype->tapes);
        sdf->materials = prototype_buffer(prototype, prototype->materials);
        p = point_in_prototype(instance, p);
        PrototypeCell cell = prototype_cell(prototype, p);
        // A cell's tape may not hold for a whole pixel, but a checker must get beneath the surface.
        float scale = instance_scale(*instance), pixel = spacing / scale;
        float near = max(0.25f * cell.size, fabs(found.instance.value) / scale);
        return (SurfaceSpace){p, pixel, min(pixel, near), cell.tape, found.instance.leaf};
    }
#endif
    return (SurfaceSpace){p, spacing, spacing, tape, NO_INSTANCE};
}

// Takes a surface back to the world, which has the SDF `sdf`.
void leave_surface_space(Surface* surface, const SdfData* sdf, SurfaceSpace space) {
#if HAS_INSTANCES
    if (space.instance == NO_INSTANCE) return;
    global const Leaf* instance = sdf->leaves + space.instance;
    surface->gradient = gradient_in_world(instance, surface->gradient);
    surface->value *= instance_scale(*instance);
    surface->leaf += prototype_header_first_leaf(*prototype_of(instance));
#if HAS_LAYERS
    surface->bump_gradient = gradient_in_world(instance, surface->bump_gradient);
#endif
#endif
}

// The surface of a plane or, with NO_PLANE, that of a tape.
static Surface surface_at(const SdfData* sdf, uint tape, uint plane, float3 p, float spacing) {
    uint leaf = plane_leaf(sdf, plane);
    SdfData own = *sdf;
    SurfaceSpace space = {p, spacing, spacing, NO_TAPE, NO_INSTANCE};
    if (plane == NO_PLANE) space = enter_surface_space(&own, tape, p, spacing);
    Surface surface = plane == NO_PLANE
                          ? bare_surface_at(&own, space.tape, space.p, space.gradient_spacing)
                          : bare_surface_of_plane(sdf, leaf, p, spacing);
    apply_layers(&surface, &own, space.tape, space.p, space.pixel_spacing);
    return leave_surface_space(&surface, sdf, space), surface;
}
