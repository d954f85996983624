// A cell of the pruned grid is one word. Its low two bits are a tag. The rest is the radius of the
// empty ball at its centre (in cells, and negative within a solid), the start of its tape, or the
// index of its brick of 4 x 4 x 4 smaller cells.

#include "common/maths.cl"

#define CELL_FAR 0u
#define CELL_TAPE 1u
#define CELL_BRICK 2u
#define CELL_TAG_BITS 2
#define CELL_TAG_MASK 3u

// A cell's tape is right in a ball this many times the cell's half-diagonal. Where all slopes are
// 1, the tape's value is a safe step by itself. Elsewhere a step must end within that ball.
#define VALID_RADIUS_SHARE (HAS_LIPSCHITZ ? 1.5f : 1.0f)

#define HALF_DIAGONAL 0.8660254f

// Further than this share of a cell from a flush cut, its tape may have dropped one of the two
// faces.
#define CUT_TOLERANCE_SHARE 0.3f

// Just under 4, so that a point on a brick's face stays in it.
#define BRICK_SIDE 0x1.fffff0p1f

uint cell_tag(uint cell) { return cell & CELL_TAG_MASK; }
uint cell_index(uint cell) { return cell >> CELL_TAG_BITS; }
uint make_cell(uint tag, uint index) { return index << CELL_TAG_BITS | tag; }

// Clearing the tag's bits rounds towards zero, which is the safe way.
uint make_far_cell(float value) { return as_uint(value) & ~CELL_TAG_MASK; }

uint place_in_level(uint3 cell, uint3 cells) {
    return (cell.z * cells.y + cell.y) * cells.x + cell.x;
}

// Goes down through any bricks. `from_centre` is a point's offset in its cell, in units of `size`.
uint smallest_cell(uint cell, global const uint* bricks, float3* from_centre, float* size) {
    while (cell_tag(cell) == CELL_BRICK) {
        float3 place = BRICK_SIDE * *from_centre + 1.5f, rounded = place + ROUNDER;
        *from_centre = place - (rounded - ROUNDER);
        *size *= 0.25f;
        cell = bricks[64 * cell_index(cell) + place_in_level(as_uint3(rounded), (uint3)(4)) % 64];
    }
    return cell;
}
