// What a kernel holds of one SDF, and what either evaluator knows of a point before it runs a tape.

#include "generated/evaluator_layout.h"
#include "sdf/interpreter.cl"

typedef struct {
    SDF_MEMBERS
    bool is_glass;
    bool is_one_solid; // of that glass, whose own tape is the first of `tapes`
} SdfData;

// Whether the SDF's value may be no measure of the distance.
bool is_implicit(const SdfData* sdf) { return HAS_IMPLICIT && sdf->info.secant_tolerance > 0.0f; }

// The side of the surface that a ray travels on. Every length in an `SdfSample` is positive on that
// side.
#define OUTSIDE 1.0f
#define INSIDE -1.0f

// The tape of a region that is known to be on the other side of the surface.
#define NO_TAPE UINT_MAX

// What is known around a point of a ray before anything is evaluated.
typedef struct {
    bool is_empty;
    uint tape;           // unless it is empty: the start of a tape that gives the SDF here
    float behind, ahead; // how far along the ray that holds
    float around;        // and how far in every direction
    float max_tolerance; // the largest tolerance that the tape is fit for
} CellLookup;

#define EVERYWHERE ((CellLookup){false, 0, FAR_AWAY, FAR_AWAY, FAR_AWAY, FAR_AWAY})
#define NO_PLANE UINT_MAX

// The index of a plane's leaf, which is valid even for NO_PLANE. NVIDIA 580 has read that leaf on
// the branch that needs none.
uint plane_leaf(const SdfData* sdf, uint plane) {
    return min(plane, sdf->info.plane_count - (sdf->info.plane_count > 0));
}
