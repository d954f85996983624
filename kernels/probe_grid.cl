// The evaluator that looks up the point's cell and runs that cell's short tape.

// A far cell knows one empty ball, around its centre. The ray can go on to where it leaves that.
Probe probe_ball(float3 from_centre, float radius, float3 direction) {
    if (radius < 0.0f) return (Probe){-FAR_AWAY, radius, radius, 0};

    float distance_squared = dot(from_centre, from_centre);
    float along = dot(from_centre, direction);
    float half_chord = native_sqrt(max(square(radius) - distance_squared + square(along), 0.0f));
    return (Probe){FAR_AWAY, radius - native_sqrt(distance_squared), half_chord - along, 0};
}

float value_at(const Field* field, uint tape, float3 p) {
    return run_tape(field->leaves, field->tapes + tape, p, 0.0f).value;
}

Probe probe_field(const Field* field, float3 p, float3 direction, float side, float tolerance) {
    float3 origin = field->extent.grid_origin.xyz;
    float fine_size = field->extent.grid_origin.w;
    uint3 coarse_cells = field->extent.grid_cells.xyz;
    float3 fine_cells = convert_float3(4 * coarse_cells);
    float3 place = (p - origin) * native_recip(fine_size);

    uint tape = field->extent.outskirts;
    Probe known = {FAR_AWAY, FAR_AWAY, FAR_AWAY}; // how far the tape can be trusted
    float beyond_grid = largest(max(-place, place - fine_cells));
    if (HAS_OUTSKIRTS && beyond_grid > 0.0f) {
        // The outskirts know nothing of the shapes that start one coarse cell inside the grid.
        known.clearance = known.reach = (beyond_grid + 4.0f) * fine_size;
    } else {
        uint3 fine = convert_uint3(clamp(place, (float3)(0.0f), fine_cells - 1.0f));
        uint cell = field->cells[place_in_level(fine >> 2, coarse_cells)];
        float3 centre = convert_float3(fine & ~3u) + 2.0f;
        float size = 4.0f * fine_size;
        if (cell_tag(cell) == CELL_BRICK) {
            cell = field->bricks[64 * cell_index(cell) + place_in_brick(fine)];
            centre = convert_float3(fine) + 0.5f;
            size = fine_size;
        }
        float3 from_centre = (place - centre) * fine_size;
        if (cell_tag(cell) == CELL_FAR) {
            return probe_ball(from_centre, side * as_float(cell), direction);
        }
        tape = cell_index(cell);
        if (HAS_SCOPES)
            known = probe_ball(from_centre, JUDGED_SHARE * half_diagonal(size), direction);
        // Further than this from a flush cut, a cell may have dropped one of its two faces.
        if (HAS_CUTS) tolerance = min(tolerance, 0.3f * fine_size);
    }

    float kerf = kerf_at(p, tolerance);
    Reading reading = run_tape(field->leaves, field->tapes + tape, p, kerf);
    Probe probe = probe_of(field, reading, side, tolerance, kerf, tape);
    probe.clearance = min(probe.clearance, known.clearance);
    probe.reach = min(probe.reach, known.reach);
    return probe;
}
