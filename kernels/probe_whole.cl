// The evaluator that runs the whole tape at every point. `run_whole` and `run_glass` are each
// generated code, or the interpreter.

Region region_at(const Field* field, float3 p, float3 direction, float side) { return EVERYWHERE; }

Reading read_field(const Field* field, uint tape, float3 p, float kerf) {
    if (HAS_GLASS && field->is_glass) return run_glass(field->leaves, field->tapes, 0, p, kerf);
    return run_whole(field->leaves, field->tapes, 0, p, kerf);
}
