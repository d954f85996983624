// The evaluator that runs the whole tape at every point. RUN_WHOLE is generated code, or the
// interpreter.

Probe probe_field(const Field* field, float3 p, float3 direction, float side) {
    float value = side * RUN_WHOLE(field->leaves, field->tapes, p);
    return (Probe){value, value, value, 0};
}
