// The evaluator that runs the whole tape at every point. RUN_WHOLE is generated code, or the
// interpreter.

float value_at(const Field* field, uint tape, float3 p) {
    return RUN_WHOLE(field->leaves, field->tapes, p, 0.0f).value;
}

Probe probe_field(const Field* field, float3 p, float3 direction, float side, float tolerance) {
    float kerf = kerf_at(p, tolerance);
    Reading reading = RUN_WHOLE(field->leaves, field->tapes, p, kerf);
    return probe_of(field, reading, side, tolerance, kerf, 0);
}
