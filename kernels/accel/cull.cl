// Drops from a long tape the operands that are far from a cell, with the work shared among the
// tape's segments. src/accel/grid/cull.rs runs `cull`, `place_tapes`, and `cull` again to write.
//
// An SDF is made of minima and maxima. So an operand of a minimum that stays above a level, or of a
// maximum that stays below its negative, changes no value that is nearer to zero.

#include "accel/simplify.cl"
#include "common/kernel.cl"

// Runs the operand at which `vm` stands, but for its last blend, whose instruction it gives too.
Distance run_operand(VmState* vm, EvalContext* context, global const Leaf* leaves,
                     global const Instruction* tape, Instruction* last) {
    for (;;) {
        *last = fetch(tape, vm->position++);
        if (run_control(vm, context, *last, leaves)) continue;
        Distance operand = eval_operand(vm, context, *last, leaves);
        if (vm->brackets == 0) return operand;
        vm->distance = join(context, vm->distance, operand, width_of(*last));
    }
}

// Moves `position` past an operand. Returns how far from the centre that cannot shape the surface.
float idle_radius(global const Leaf* leaves, global const Instruction* tape, uint* position,
                  float3 centre, float radius, float reach) {
    VmStacks stacks;
    VmState vm = vm_start(centre, *position, &stacks);
    EvalContext context = eval_context(radius, 0.0f);
    Instruction last;
    Distance operand = run_operand(&vm, &context, leaves, tape, &last);
    *position = vm.position;
    float lead = (is_minimum(width_of(last)) ? operand.value : -operand.value) - reach;
    return HAS_LIPSCHITZ ? min(lead / operand.lipschitz, context.valid_radius) : lead;
}

// A work-item takes one segment for one cell.
KERNEL void cull(CULL_PARAMETERS()) {
    uint index = get_global_id(0), segment_index = pass.first_segment + get_global_id(1);
    if (index >= pass.cell_count) return;
    // Other work-items lower the cell's valid radius meanwhile, so that is not read.
    float3 centre = vload3(0, (global const float*)&cells[index].centre);
    uint tape = cells[index].tape, length = cells[index].length;
    if (pass.is_writing && tape == 0) return;
    TapeSegment segment = segments[segment_index];
    global uint* slot = counts + segment_index * pass.cell_count + index;

    uint count = pass.is_writing ? *slot : 0;
    float valid_radius = FAR_AWAY;
    for (uint first = segment.first, end = first; first < segment.end; first = end) {
        if (segment.reach >= FAR_AWAY) {
            end = segment.end;
        } else {
            float idle = idle_radius(leaves, pool, &end, centre, pass.radius, segment.reach);
            if (idle > pass.radius) {
                valid_radius = min(valid_radius, idle);
                continue;
            }
        }
        for (uint position = first; pass.is_writing && position < end; position++) {
            uint place = count + position - first;
            Instruction instruction = fetch(pool, position);
            instruction.blend |= place + 1 == length ? LAST : 0;
            if (place < length) store(pool, tape + place, instruction, stored_at(pool, position));
        }
        count += end - first;
    }
    if (pass.is_writing) return;
    *slot = count;
    // The valid radius is the centre's `w`, and positive floats are in the order of their bits.
    atomic_min((global uint*)&cells[index].centre + 3, as_uint(valid_radius));
}

// Turns each segment's count into its place in the cell's tape, and finds that tape room. Where
// little is dropped or the pool is full, the cell keeps the whole tape.
KERNEL void place_tapes(CULL_PARAMETERS()) {
    uint index = get_global_id(0), length = 0;
    if (index >= pass.cell_count) return;
    for (uint segment = 0; segment < pass.segment_count; segment++) {
        global uint* slot = counts + segment * pass.cell_count + index;
        uint count = *slot;
        *slot = length;
        length += count;
    }
    // Longer tapes could make the count of the pool's instructions wrap round.
    uint most = min(cells[index].length, INT_MAX / pass.cell_count);
    uint start = allocate_tape(length, most, pass.pool_capacity, counters);
    if (start > 0) cells[index].tape = start, cells[index].length = length;
    atomic_max(counters + LONGEST_TAPE, cells[index].length);
}
