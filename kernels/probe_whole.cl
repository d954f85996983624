// The evaluator that runs the whole tape at every point. RUN_WHOLE is generated code, or the
// interpreter.

float value_at(const Field* field, uint tape, float3 p) {
    Survey survey = PLAIN_SURVEY;
    return RUN_WHOLE(field->leaves, field->tapes, p, &survey).value;
}

Probe probe_field(const Field* field, float3 p, float3 direction, float side, float tolerance) {
    Survey survey = survey_for_ray(p, tolerance);
    Sample sample = RUN_WHOLE(field->leaves, field->tapes, p, &survey);
    return probe_of(field, sample, survey, side, tolerance, 0);
}
