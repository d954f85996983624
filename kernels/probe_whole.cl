// The evaluator that runs the whole tape at every point. RUN_WHOLE is generated code, or the
// interpreter.

Region region_at(const Field* field, float3 p, float3 direction, float side) {
    return (Region){false, 0, INFINITY, INFINITY, INFINITY};
}

Reading read_field(const Field* field, uint tape, float3 p, float kerf) {
    return RUN_WHOLE(field->leaves, field->tapes, 0, p, kerf);
}
