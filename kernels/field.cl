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
} Probe;
