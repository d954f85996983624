// The virtual machine that runs tapes. src/sdf/tape.rs describes them.

#include "sdf/leaves.cl"

// Being indexed, these live in memory. Kept apart from them, the machine stays in registers.
typedef struct {
    Distance distances[STACK_SIZE + 1];
    LocalPoint points[OP_DEPTH + 1];
    RepeatCursor loops[LOOP_DEPTH + 1];
} VmStacks;

typedef struct {
    LocalPoint point;
    Distance distance;
    VmStacks* stacks;
    uint position;             // the index of the next instruction
    uint brackets, ops, loops; // how many are open
} VmState;

VmState vm_start(float3 p, uint position, VmStacks* stacks) {
    return (VmState){(LocalPoint)(p, 1.0f), EMPTY_DISTANCE, stacks, position, 0, 0, 0};
}

RepeatCursor* innermost_loop(const VmState* vm) { return vm->stacks->loops + vm->loops - 1; }

void open_bracket(VmState* vm) {
    vm->stacks->distances[vm->brackets++] = vm->distance;
    vm->distance = EMPTY_DISTANCE;
}

void enter_op(VmState* vm, EvalContext* context, Instruction instruction, global const Leaf* op) {
    if (opens(instruction)) open_bracket(vm);
    open_bracket(vm);
    vm->stacks->points[vm->ops++] = vm->point;
    vm->point = to_op_space(op, vm->point);

    bool is_skipped = is_outside_guard(context, op, vm->point);
    if (repeats(instruction)) {
        RepeatCursor copies = is_skipped ? NO_COPIES : copies_near(context, op, vm->point);
        copies.start = vm->position;
        vm->stacks->loops[vm->loops++] = copies;
        vm->point.xyz = copies.in_first;
        is_skipped = !is_on_a_copy(&copies);
    } else if (!is_skipped) {
        vm->point = warp_point(context, kind_of(instruction), op, vm->point);
    }
    if (is_skipped) vm->position += body_length(instruction);
}

// Runs an instruction that blends nothing in: one that enters a domain op, or that goes back for a
// repeat's next copy. Returns whether this was one.
bool run_control(VmState* vm, EvalContext* context, Instruction instruction,
                 global const Leaf* leaves) {
    global const Leaf* op = leaf_of(leaves, instruction);
    if (enters(instruction)) {
        enter_op(vm, context, instruction, op);
        return true;
    }
    if (!repeats(instruction)) return false;

    RepeatCursor* copies = innermost_loop(vm);
    next_copy(copies);
    if (!is_on_a_copy(copies)) {
        vm->loops--;
        return false;
    }
    vm->point.xyz = point_in_copy(op, copies);
    vm->position = copies->start;
    return true;
}

// Carries out all of any other instruction but its blend, and returns what is to be blended in.
// An instance is empty to it.
Distance eval_own_operand(VmState* vm, EvalContext* context, Instruction instruction,
                          global const Leaf* leaves) {
    global const Leaf* leaf = leaf_of(leaves, instruction);
    uint kind = kind_of(instruction);
    Distance operand = vm->distance;
    if (closes(instruction)) {
        vm->distance = vm->stacks->distances[--vm->brackets];
        if (is_op(instruction)) {
            vm->point = vm->stacks->points[--vm->ops];
            operand = finish_distance(context, kind, leaf, operand, vm->point);
        }
    } else {
        if (opens(instruction)) open_bracket(vm);
        operand = eval_leaf(context, kind, leaf, vm->point);
    }
    return cuts(instruction) ? negate_cutter(context, operand) : operand;
}
