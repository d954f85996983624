// What a kernel holds of a field, and what either evaluator says about a point.

typedef struct {
    global const Leaf* leaves;
    global const Instruction* tapes;
    global const Material* materials;
    global const uint* cells;
    global const uint* bricks;
    FieldExtent extent;
} Field;

// The first parameters of a kernel that reads a field; `Evaluator::arguments` fills them.
#define FIELD_PARAMETERS                                                                           \
    global const Leaf *restrict leaves, global const Instruction *restrict tapes,                  \
        global const Material *restrict materials, global const uint *restrict cells,              \
        global const uint *restrict bricks, FieldExtent extent
#define FIELD_FROM_PARAMETERS                                                                      \
    { leaves, tapes, materials, cells, bricks, extent }

// The side of the surface that a ray travels on. Every length in a probe is positive on that side.
#define OUTSIDE 1.0f
#define INSIDE -1.0f

typedef struct {
    float value;     // the field, or FAR_AWAY where only bounds are known: those never make a hit
    float clearance; // no surface is nearer, in any direction
    float reach;     // no surface is nearer along the ray
    uint tape;       // the start of a tape that gives the field here
    float threshold; // a lower value is a hit
} Probe;

// A cut flush with a face leaves a sheet with no thickness, where the field touches zero. With the
// cutters grown by a kerf, it stays above half of that. So near a cutter a hit takes a third of the
// kerf, which is far below the tolerance, so that real walls much thinner than a pixel still show.
float kerf_at(float3 p, float tolerance) {
    return max(0.05f * tolerance, 48.0f * ULP * largest(fabs(p)));
}

Probe probe_of(const Field* field, Reading reading, float side, float tolerance, float kerf,
               uint tape) {
    float value = side * reading.value, clearance = value;
    if (HAS_SCOPES)
        clearance = min(native_divide(value, reading.slope), max(reading.limit, tolerance));
    if (HAS_CUTS && reading.cut < 4.0f * tolerance + kerf) tolerance = kerf / 3.0f;
    return (Probe){value, clearance, clearance, tape, tolerance * field->extent.shallowest};
}
