// The evaluator that runs the whole tape at every point. `eval_opaque_tape` and `eval_glass_tape`
// are each generated code, or the interpreter.

#include "accel/sdf_data.cl"
#include "generated/whole_tapes.cl"

CellLookup lookup_cell(const SdfData* sdf, float3 p, float3 direction, float side) {
    return EVERYWHERE;
}

EvalResult eval_tape(const SdfData* sdf, uint tape, float3 p, float cut_epsilon) {
    if (HAS_GLASS && sdf->is_glass)
        return eval_glass_tape(sdf->leaves, sdf->tapes, 0, p, cut_epsilon);
    return eval_opaque_tape(sdf->leaves, sdf->tapes, 0, p, cut_epsilon);
}
