// What a kernel holds of a field, and what either evaluator says about a point.

typedef struct {
    global const Leaf* leaves;
    global const Instruction* tapes;
    global const Material* materials;
    global const uint* cells;
    global const uint* bricks;
    FieldExtent extent;
    bool is_glass;
} Field;

// The first parameters of a kernel that reads a field; `Evaluator::arguments` fills them.
#define FIELD_PARAMETERS                                                                           \
    global const Leaf *restrict leaves, global const Instruction *restrict tapes,                  \
        global const Material *restrict materials, global const uint *restrict cells,              \
        global const uint *restrict bricks, FieldExtent extent
#define FIELD_FROM_PARAMETERS                                                                      \
    { leaves, tapes, materials, cells, bricks, extent }

// The same for a scene's glass, if it has any.
#define GLASS_PARAMETERS                                                                           \
    global const Leaf *restrict glass_leaves, global const Instruction *restrict glass_tapes,      \
        global const Material *restrict glass_materials, global const uint *restrict glass_cells,  \
        global const uint *restrict glass_bricks, FieldExtent glass_extent
#define GLASS_FROM_PARAMETERS                                                                      \
    { glass_leaves, glass_tapes, glass_materials, glass_cells, glass_bricks, glass_extent, true }

// The side of the surface that a ray travels on. Every length in a probe is positive on that side.
#define OUTSIDE 1.0f
#define INSIDE -1.0f

// The tape of a region that is known to be on the other side of the surface.
#define NO_TAPE UINT_MAX

// What is known around a point of a ray before anything is evaluated.
typedef struct {
    bool is_empty;
    uint tape;           // unless it is empty: the start of a tape that gives the field here
    float behind, ahead; // how far along the ray that holds
    float around;        // and how far in every direction
    float loosest;       // the largest tolerance that the tape is fit for
} Region;

#define EVERYWHERE ((Region){false, 0, INFINITY, INFINITY, INFINITY, INFINITY})
#define NO_PLANE UINT_MAX

typedef struct {
    float value;
    float threshold; // a lower value is a hit
    float clearance; // no surface is nearer within the region
} Probe;

// A cut flush with a face leaves a sheet with no thickness, where the field touches zero. With the
// cutters grown by a kerf, it stays above half of that. So where a cutter meets a face, a hit takes
// a third of the kerf, which is far below the tolerance, so that real walls much thinner than a
// pixel still show.
float kerf_at(float3 p, float tolerance) {
    return max(0.05f * tolerance, 48.0f * ULP * largest(fabs(p)));
}

// Each evaluator defines these two. The second is for a region that has a tape.
Region region_at(const Field* field, float3 p, float3 direction, float side);
Reading read_field(const Field* field, uint tape, float3 p, float kerf);

Probe probe_in(const Field* field, Region region, float3 p, float side, float tolerance) {
    if (region.tape == NO_TAPE) return (Probe){-FAR_AWAY, 0.0f, -FAR_AWAY};
    if (HAS_CUTS) tolerance = min(tolerance, region.loosest);
    float kerf = kerf_at(p, tolerance);
    Reading reading = read_field(field, region.tape, p, kerf);

    float value = side * reading.value, clearance = value;
    if (HAS_SLOPES) clearance = min(quotient(value, reading.slope), max(reading.limit, tolerance));
    if (HAS_CUTS && reading.cut < 4.0f * tolerance + kerf) tolerance = kerf / 3.0f;
    return (Probe){value, tolerance * field->extent.shallowest, clearance};
}
