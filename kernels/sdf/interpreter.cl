// Runs a tape, with any instances in it.

#include "sdf/vm.cl"
#if HAS_INSTANCES
#include "accel/instance.cl"
#endif

// A copy of a large interpreter for each caller overflows the instruction cache, and takes twice as
// long to compile.
#if IS_LARGE
#define ONE_COPY __attribute__((noinline))
#else
#define ONE_COPY
#endif

Distance eval_operand(VmState* vm, EvalContext* context, Instruction instruction,
                      global const Leaf* leaves) {
    Distance operand = eval_own_operand(vm, context, instruction, leaves);
#if HAS_INSTANCES
    if (kind_of(instruction) == INSTANCE_KIND)
        operand = eval_instance(context, leaves, leaf_index(instruction), vm->point.xyz);
#endif
    return operand;
}

ONE_COPY EvalResult interpret_tape(global const Leaf* leaves, global const Instruction* tapes,
                                   uint start, float3 p, float cut_epsilon) {
    EvalContext context = eval_context(0.0f, cut_epsilon);
    VmStacks stacks;
    VmState vm = vm_start(p, start, &stacks);
    // Without jumps, the next instruction can be on its way while this one runs.
    Stored following = stored_at(tapes, start);
    for (;;) {
        Instruction instruction =
            OP_DEPTH == 0 ? decode(tapes, following) : fetch(tapes, vm.position);
        following = stored_at(tapes, ++vm.position);
        if (run_control(&vm, &context, instruction, leaves)) continue;
        Distance operand = eval_operand(&vm, &context, instruction, leaves);
        vm.distance = join(&context, vm.distance, operand, width_of(instruction));
        if (is_last(instruction)) return eval_result(vm.distance, &context);
    }
}
