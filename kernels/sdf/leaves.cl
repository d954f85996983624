// The kinds of leaf and domain op that the scene has. The generated file defines `eval_leaf`,
// `leaf_trap`, `formula_surface`, `warp_point` and `finish_distance`, which choose among them.

#include "sdf/domain_op.cl"
#include "sdf/instruction.cl"
#include "sdf/primitives.cl"
#if HAS_DOMAIN_OPS
#include "sdf/modifiers.cl"
#endif
#if HAS_BOUNDARIES
#include "sdf/isolevel.cl"
#endif
#if HAS_CURVES
#include "sdf/curve.cl"
#endif
#if HAS_OUTLINES
#include "sdf/outline.cl"
#endif
#if HAS_POLYHEDRA
#include "sdf/polyhedron.cl"
#endif
#if HAS_BAKED
#include "sdf/baked.cl"
#endif
#if HAS_HEIGHTMAPS
#include "sdf/heightmap.cl"
#endif
#if HAS_FRACTALS
#include "sdf/fractal.cl"
#endif
#include "generated/leaves.cl"
