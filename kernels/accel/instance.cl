// Evaluates an instance: a copy of a prototype, which has leaves, tapes and a grid of its own.
// src/sdf/instances.rs finds them, and src/accel/prototypes.rs lays them out.

#include "accel/cell.cl"
#include "sdf/vm.cl"

global const PrototypeHeader* prototype_of(global const Leaf* instance) {
    return (global const PrototypeHeader*)words_of(instance);
}

// One of a prototype's buffers, by its place in the header.
global const void* prototype_buffer(global const PrototypeHeader* prototype, uint words) {
    return (global const float4*)prototype + words;
}

float3 point_in_prototype(global const Leaf* instance, float3 p) {
    return to_local(instance, p - instance->origin.xyz) * reciprocal(instance_scale(*instance));
}

float3 gradient_in_world(global const Leaf* instance, float3 gradient) {
    return gradient.x * instance->x_axis.xyz + gradient.y * instance->y_axis.xyz +
           gradient.z * instance->z_axis.xyz;
}

// What a prototype's grid knows of a point, in the prototype's units.
typedef struct {
    uint tape;    // the whole one, for a far cell
    float far;    // the signed radius of a far cell's empty ball, and 0 for any other
    float around; // how far from the point the cell's tape or ball holds
    float size;
} PrototypeCell;

PrototypeCell prototype_cell(global const PrototypeHeader* prototype, float3 p) {
    float size = prototype_header_cell_size(*prototype);
    if (size == 0.0f) return (PrototypeCell){0, 0.0f, FAR_AWAY, FAR_AWAY};
    uint3 counts = prototype->grid_cells.xyz;
    float3 place = (p - prototype->grid_min.xyz) * reciprocal(size),
           last = convert_float3(counts - 1);
    // The shapes end half a cell within the centres of the outermost cells.
    float beyond = length_3d(max(max(0.5f - place, place - last + 0.5f), 0.0f));
    if (beyond > 1.0f) return (PrototypeCell){0, size * beyond, size * beyond, size};

    float3 rounded = clamp(floor(place + 0.5f), 0.0f, last), from_centre = place - rounded;
    global const uint* cells = prototype_buffer(prototype, prototype->cells);
    uint cell = smallest_cell(cells[place_in_level(convert_uint3(rounded), counts)],
                              prototype_buffer(prototype, prototype->bricks), &from_centre, &size);
    bool is_far = cell_tag(cell) == CELL_FAR;
    float radius = is_far ? fabs(as_float(cell)) : VALID_RADIUS_SHARE * HALF_DIAGONAL;
    return (PrototypeCell){is_far ? 0 : cell_index(cell), is_far ? size * as_float(cell) : 0.0f,
                           size * (radius - length_3d(from_centre)), size};
}

// Lengths are in the world's units, outside the loop.
Distance run_prototype(EvalContext* context, global const PrototypeHeader* prototype, uint tape,
                       float3 p, float scale) {
    global const Leaf* leaves = prototype_buffer(prototype, prototype->leaves);
    global const Instruction* tapes = prototype_buffer(prototype, prototype->tapes);
    EvalContext own = eval_context(0.0f, context->cut_epsilon * reciprocal(scale));
    VmStacks stacks;
    VmState vm = vm_start(p, tape, &stacks);
    for (bool has_ended = false; !has_ended;) {
        Instruction instruction = fetch(tapes, vm.position++);
        if (run_control(&vm, &own, instruction, leaves)) continue;
        Distance operand = eval_own_operand(&vm, &own, instruction, leaves);
        vm.distance = join(&own, vm.distance, operand, width_of(instruction));
        has_ended = is_last(instruction);
    }
    context->valid_radius = min(context->valid_radius, scale * own.valid_radius);
    context->cut_distance = min(context->cut_distance, scale * own.cut_distance);
    if (vm.distance.value >= FAR_AWAY) return EMPTY_DISTANCE;
    return (Distance){scale * vm.distance.value, vm.distance.lipschitz};
}

// Like a guarded domain op, an instance has no value where it is far, and only limits the step.
Distance eval_instance(EvalContext* context, global const Leaf* leaves, uint index, float3 outer) {
    global const Leaf* instance = leaves + index;
    float3 p = point_in_prototype(instance, outer);
    PrototypeCell cell = prototype_cell(prototype_of(instance), p);
    float scale = instance_scale(*instance), around = scale * cell.around;
    if (context->radius > 0.0f) {
        if (cell.far <= 0.0f || around <= context->radius) return (Distance){0.0f, ANY_SLOPE};
        context->valid_radius = min(context->valid_radius, around);
        return EMPTY_DISTANCE;
    }

    Distance own = cell.far > 0.0f ? EMPTY_DISTANCE : (Distance){-around, 1.0f};
    if (cell.far == 0.0f) own = run_prototype(context, prototype_of(instance), cell.tape, p, scale);
    NearestInstance* nearest = &context->instance;
    float value = cell.far > 0.0f ? scale * cell.far : own.value;
    if (value < nearest->value) nearest->value = value, nearest->leaf = index;
    nearest->cell_radius = min(nearest->cell_radius, around);
    if (!HAS_CUTS || own.value <= CUT_TOLERANCE_SHARE * scale * cell.size) return own;
    nearest->cell_radius = min(nearest->cell_radius, fast_divide(own.value, own.lipschitz));
    return EMPTY_DISTANCE;
}
