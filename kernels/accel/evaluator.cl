// Evaluates an SDF for a marcher. `eval_opaque_tape` and `eval_glass_tape` are each generated code,
// or the interpreter.

#include "accel/grid_lookup.cl"
#include "generated/tapes.cl"

EvalResult eval_tape(const SdfData* sdf, uint tape, float3 p, float cut_epsilon) {
    if (HAS_MIXED_GLASS && sdf->is_one_solid)
        return interpret_tape(sdf->leaves, sdf->tapes, tape, p, cut_epsilon);
    if (HAS_GLASS && sdf->is_glass)
        return eval_glass_tape(sdf->leaves, sdf->tapes, tape, p, cut_epsilon);
    return eval_opaque_tape(sdf->leaves, sdf->tapes, tape, p, cut_epsilon);
}

typedef struct {
    float value;
    float threshold; // a lower value is a hit
    float clearance; // no surface is nearer within the region
    float tolerance; // a nearer surface is a hit
} SdfSample;

// A cut flush with a face leaves a sheet with no thickness, where the SDF touches zero. With the
// cutters grown by a cut epsilon, it stays above half of that. So where a cutter meets a face, a
// hit takes a third of the cut epsilon, which is far below the tolerance, so that real walls much
// thinner than a pixel still show.
float cut_epsilon_at(float3 p, float tolerance) {
    return max(0.05f * tolerance, 48.0f * ULP * max_component(fabs(p)));
}

SdfSample eval_sdf(const SdfData* sdf, CellLookup cell, float3 p, float side, float tolerance) {
    if (cell.tape == NO_TAPE) return (SdfSample){-FAR_AWAY, 0.0f, -FAR_AWAY, tolerance};
    if (HAS_CUTS) tolerance = min(tolerance, cell.max_tolerance);
    float cut_epsilon = cut_epsilon_at(p, tolerance);
    EvalResult result = eval_tape(sdf, cell.tape, p, cut_epsilon);

    float value = side * result.value, clearance = value;
    if (HAS_LIPSCHITZ)
        clearance = min(fast_divide(value, result.lipschitz), max(result.valid_radius, tolerance));
#if HAS_INSTANCES
    clearance = min(clearance, result.instance.cell_radius);
#endif
    if (HAS_CUTS && result.cut_distance < 4.0f * tolerance + cut_epsilon)
        tolerance = cut_epsilon / 3.0f;
    return (SdfSample){value, tolerance * sdf->info.min_lipschitz, clearance, tolerance};
}
