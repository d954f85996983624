// The kernels of the adaptive mesher. src/mesh/adaptive/ runs them. Lengths are in the lattice's
// finest cells, unless they are said to be in the world.

#include "mesh/crossing.cl"
#include "mesh/project.cl"

// The thinnest wall or gap that must be found holds a ball of this radius. It is a cell's half
// diagonal, so that ball holds the centre of some cell.
#define FEATURE_RADIUS 0.87f
// Values are compared with a plane's within this distance of it.
#define BAND 2.0f
// A cube is split for its colours down to this side, where they differ by this much in sRGB.
#define COLOR_SIDE 4u
#define COLOR_STEP 0.1f
// Within one cube, an SDF is taken to be at most this many times as steep as at the centre, or as a
// true distance.
#define SLOPE_MARGIN 3.0f
// A cube whose search takes more steps is split, so that no work-item runs for long.
#define MAX_SEARCH_STEPS 8192

// What a cube is thought to hold: the side of a plane. With no normal, it is all inside or outside.
typedef struct {
    float3 point, normal;
    float offset, slope;
} Guess;

float height_over(Guess guess, float3 p) {
    return dot(guess.normal, p - guess.point) + guess.offset;
}

// A bump or a hole beside a point makes its value smaller than the plane's, so near the plane
// values count too.
bool agrees(const MeshLattice* lattice, Guess guess, float height, PointClass found) {
    float slack = fabs(height) - lattice->tolerance;
    return slack <= 0.0f || (found.is_inside == (height < 0.0f) &&
                             (fabs(height) >= BAND || found.value >= slack * guess.slope));
}

// Whether the guess holds at all of a cube's points that may become corners of tetrahedra.
bool holds_at_corners(const SdfData* sdf, const MeshLattice* lattice, uint4 cube, Guess guess) {
#pragma unroll 1
    for (uint index = 0; index < 27; index++) {
        float3 p =
            convert_float3(cube.xyz + cube.w / 2 * ((uint3)(index, index / 3, index / 9) % 3));
        if (!agrees(lattice, guess, height_over(guess, p), class_at(sdf, lattice, p))) return false;
    }
    return true;
}

// Whether a cube holds only what is guessed, within the tolerance. It walks an octree, and descends
// wherever the slope limit leaves room for a feature, down to nodes of the side `finest`.
bool holds_throughout(const SdfData* sdf, const MeshLattice* lattice, uint4 cube, Guess guess,
                      uint finest) {
    uint3 at = 0;
    uint side = cube.w / 2;
#pragma unroll 1
    for (int step = 0; step < MAX_SEARCH_STEPS; step++) {
        float3 centre = convert_float3(cube.xyz + at) + 0.5f * side;
        PointClass found = class_at(sdf, lattice, centre);
        float height = height_over(guess, centre);
        if (!agrees(lattice, guess, height, found)) return false;

        bool is_compared = side <= 2 && fabs(height) < BAND;
        float clearance = min(found.clearance / mesh_lattice_cell_size(*lattice), fabs(height));
        if (!is_compared && side > finest && clearance < FEATURE_RADIUS * (side - 1)) {
            side /= 2;
            continue;
        }
        while (side < cube.w && all((at & side) != 0)) at -= side, side *= 2;
        if (side == cube.w) return true;
        uint next = 1 + ((at.x & side) != 0) + 2 * ((at.y & side) != 0) + 4 * ((at.z & side) != 0);
        at = (at & ~side) + side * ((uint3)(next, next >> 1, next >> 2) & 1u);
    }
    return false;
}

float3 corner_of(uint4 cube, uint corner) {
    return convert_float3(cube.xyz + cube.w * ((uint3)(corner, corner >> 1, corner >> 2) & 1u));
}

// The tangent plane between the cube's inner corners and its outer ones, if it has both.
Guess guess_surface(const SdfData* sdf, const MeshLattice* lattice, uint4 cube) {
    float4 inside = 0.0f, outside = 0.0f;
#pragma unroll 1
    for (uint corner = 0; corner < 8; corner++) {
        float4 own = (float4)(corner_of(cube, corner), 1.0f);
        bool is_inside = class_at(sdf, lattice, own.xyz).is_inside;
        inside += is_inside ? own : 0.0f, outside += is_inside ? 0.0f : own;
    }
    if (inside.w * outside.w == 0.0f)
        return (Guess){.offset = inside.w > 0.0f ? -FAR_AWAY : FAR_AWAY};
    float3 start = inside.xyz / inside.w;
    Crossing crossing = find_crossing(sdf, lattice, start, outside.xyz / outside.w - start);
    float3 normal = any(crossing.normal != 0.0f) ? crossing.normal : (float3)(1.0f, 0.0f, 0.0f);
    return (Guess){crossing.point, normal, 0.0f, crossing.slope};
}

// Whether the colour varies on a plane within a cube.
bool has_color_border(const SdfData* sdf, const MeshLattice* lattice, uint4 cube, Guess plane) {
    float3 least = FAR_AWAY, most = 0.0f;
    uint count = cube.w / COLOR_SIDE + 1;
#pragma unroll 1
    for (uint index = 0; index < count * count * count; index++) {
        uint3 at = (uint3)(index, index / count, index / count / count) % count;
        float3 p = convert_float3(cube.xyz + COLOR_SIDE * at);
        float height = height_over(plane, p);
        if (fabs(height) > 0.6f * COLOR_SIDE) continue;
        p -= (height + lattice->tolerance) * plane.normal;
        PointClass found = class_at(sdf, lattice, p);
        if (!found.is_inside) continue;
        float3 color = sqrt(albedo_at(sdf, lattice, found, p));
        least = min(least, color), most = max(most, color);
    }
    return max_component(most - least) > COLOR_STEP;
}

// Whether the surface near `p` is a face of a wall or a gap that a tetrahedron's edge could skip.
uint classify_thickness(const SdfData* sdf, const MeshLattice* lattice, float3 p) {
    float3 normal = 0.0f;
    // Two rounds of Newton's method, and then these heights over the surface.
    const float heights[] = {0.0f, 0.0f, -0.05f, 0.05f, -1.5f, 1.5f, -3.5f, 3.5f};
#pragma unroll 1
    for (int round = 0; round < 8; round++) {
        float3 at = p + heights[round] * normal;
        PointClass found = class_at(sdf, lattice, at);
        if (round >= 2 && found.is_inside == (heights[round] < 0.0f)) continue;
        if (round >= 2 && round < 4) return CUBE_KEPT;
        if (round >= 6) return CUBE_SPLIT;
        Measure measure = measure_at(sdf, lattice, found.tape, at, 0.02f);
        float slope = length_3d(measure.gradient);
        if (round >= 4)
            return dot(measure.gradient, normal) < -0.95f * slope ? CUBE_TOO_FINE : CUBE_SPLIT;
        if (!(fabs(measure.value) < BAND * slope)) return CUBE_KEPT;
        normal = measure.gradient / slope, p -= measure.value / slope * normal;
    }
    return CUBE_KEPT;
}

uint classify_cube(const SdfData* sdf, MeshLattice* lattice, uint4 cube) {
    float3 centre = convert_float3(cube.xyz) + 0.5f * cube.w;
    float cell = mesh_lattice_cell_size(*lattice);
    PointClass found = class_at(sdf, lattice, centre);
    Guess guess = guess_surface(sdf, lattice, cube);
    // The corners count too, in case the SDF is steeper than it says.
    if (guess.offset != 0.0f && found.clearance > 0.9f * cube.w * cell) return CUBE_EMPTY;
    if (cube.w > MAX_KEPT_SIDE) return CUBE_SPLIT;

    // A twist's own bound is far too steep for most of its surface.
    float slope = length_3d(measure_at(sdf, lattice, found.tape, centre, 0.1f).gradient) / cell;
    lattice->max_lipschitz = SLOPE_MARGIN * max(slope, 1.0f);
    // A fractal's value may be 0 all through its inside, where it rules out nothing.
    bool is_level = found.is_inside && found.tape != NO_TAPE && slope < 1e-5f;
    if (holds_at_corners(sdf, lattice, cube, guess) &&
        holds_throughout(sdf, lattice, cube, guess, is_level ? 8 : 1)) {
        bool may_have_border = lattice->has_colors && guess.offset == 0.0f && cube.w > COLOR_SIDE;
        return may_have_border && has_color_border(sdf, lattice, cube, guess) ? CUBE_SPLIT
                                                                              : CUBE_KEPT;
    }
    if (cube.w > CREASE_SIDE) return CUBE_SPLIT;

    uint worst = CUBE_KEPT;
#pragma unroll 1
    for (uint corner = 0; corner < 9; corner++) {
        float3 p = corner < 8 ? corner_of(cube, corner) : centre;
        worst = max(worst, classify_thickness(sdf, lattice, p));
    }
    return worst;
}

// What is to become of each cube: a lattice point, then a side.
KERNEL void classify_cubes(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    uint item = get_global_id(0);
    if (item >= lattice.count) return;
    MeshLattice own = lattice;
    ((global uint*)outputs)[item] = classify_cube(&sdf, &own, inputs[item]);
}

// Whether each point is inside.
KERNEL void classify_points(SDF_PARAMETERS(), MESH_PARAMETERS()) {
    const SdfData sdf = {SDF_VALUES()};
    uint item = get_global_id(0);
    if (item >= lattice.count) return;
    ((global uint*)outputs)[item] = class_at(&sdf, &lattice, as_float4(inputs[item]).xyz).is_inside;
}
