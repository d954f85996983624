// Replaces the value of a domain op's children by the true distance. It is interpolated from the
// grid of src/sdf/boundary/distance_grid.rs where that is right, and elsewhere searched for.

#include "sdf/boundary.cl"

// An estimate stands within this share of `crease_tolerance`. More would bend normals where it
// gives way.
#define SLACK_SHARE 0.0625f
// Away from the surface, a distance from the grid may be too long. This slope makes up for that.
#define GRID_LIPSCHITZ 1.15f

typedef struct {
    float4 share;  // how far the point is through the cell; `w` is 0 if it is outside the grid
    uint4 corners; // the places of those with the least X
} GridCell;

#define is_in_grid(cell) ((cell).share.w > 0.0f)

GridCell grid_cell(global const IsolevelHeader* header, float3 p) {
    float3 at = (p - header->grid_origin.xyz) * isolevel_header_cells_per_unit(*header);
    uint3 counts = header->grid_counts.xyz;
    // A flat grid has one layer, which serves as both.
    float3 ends = convert_float3(counts) - (float3)(1.0f, 1.0f, header->z_scale);
    bool is_inside = min_component(at) >= 0.0f && min_component(ends - at) > 0.0f;
    uint3 index = convert_uint3(is_inside ? at : 0.0f);
    uint layer = counts.z > 1 ? counts.x * counts.y : 0;
    uint first = index.x + counts.x * index.y + layer * index.z;
    return (GridCell){(float4)(at - convert_float3(index), is_inside),
                      first + (uint4)(0, counts.x, layer, layer + counts.x)};
}

float trilinear(float4 lower, float4 upper, float3 share) {
    float4 square = mix(lower, upper, share.z);
    float2 edge = mix(square.xy, square.zw, share.y);
    return mix(edge.x, edge.y, share.x);
}

typedef struct {
    float value;
    float fallback; // the weight of the corners at which another way must take over
} Interpolated;

// The ratio of the true distance to the children's value.
Interpolated distance_ratio(global const IsolevelHeader* header, GridCell cell) {
    if (!is_in_grid(cell)) return (Interpolated){0.0f, 1.0f};
    global const float* ratios =
        (global const float*)((global const float4*)header - isolevel_header_ratios(*header));
    float4 lower = (float4)(vload2(0, ratios + cell.corners.x), vload2(0, ratios + cell.corners.y));
    float4 upper = (float4)(vload2(0, ratios + cell.corners.z), vload2(0, ratios + cell.corners.w));
    float4 zero = 0.0f;
    return (Interpolated){trilinear(fabs(lower), fabs(upper), cell.share.xyz),
                          trilinear(step(lower, zero), step(upper, zero), cell.share.xyz)};
}

// The distance by the corners' tangents.
Interpolated distance_by_tangents(global const IsolevelHeader* header, GridCell cell) {
    if (!is_in_grid(cell)) return (Interpolated){header->far, header->far == 0.0f};
    global const short4* tangents =
        (global const short4*)((global const float4*)header - header->tangents);
    float half_cell = fast_divide(0.5f, isolevel_header_cells_per_unit(*header));
    float2 sum = 0.0f;
#pragma unroll
    for (int corner = 0; corner < 8; corner++) {
        int3 is_upper = ((int3)(1, 2, 4) & corner) != 0;
        uint2 layer = is_upper.z ? cell.corners.zw : cell.corners.xy;
        short4 own = tangents[(is_upper.y ? layer.y : layer.x) + (corner & 1)];
        float3 offset = select(cell.share.xyz, cell.share.xyz - 1.0f, is_upper);
        float3 weights = 1.0f - fabs(offset);
        float height = dot(convert_float4(own), (float4)(half_cell * offset, header->range));
        sum += weights.x * weights.y * weights.z * (float2)(height * (1.0f / SHRT_MAX), own.x & 1);
    }
    return (Interpolated){sum.x, sum.y};
}

// The true distance by the patches. `guess` is that by the tangents, or FAR_AWAY.
float distance_by_search(global const IsolevelHeader* header, float3 p, float estimate, float guess,
                         float limit, bool may_be_exact, bool is_in_doubt) {
    // Every corner is within 1.5 cells on average, so tangents are never further off than that.
    float most = fabs(guess) + fast_divide(1.5f, isolevel_header_cells_per_unit(*header));
    limit = is_in_doubt ? FAR_AWAY : min(most, 2.0f * limit + header->margin);
    float slack = may_be_exact ? SLACK_SHARE * header->crease_tolerance : 0.0f;
    return boundary_distance(header, p, estimate, slack, limit, is_in_doubt);
}

// Measures the children's value afresh from each of a domain op's isolevels. Inlined, it would
// make its callers spill their registers.
__attribute__((noinline)) Distance measure_from_isolevels(global const Leaf* op, Distance child,
                                                          LocalPoint point, float radius,
                                                          float cut_epsilon) {
    float jacobian_bound = point_jacobian_bound(point), pruning = 2.0f * radius * jacobian_bound;
#pragma unroll 1
    for (int left = op_isolevels(*op); left > 0; left--) {
        global const IsolevelHeader* header = (global const IsolevelHeader*)words_of(op) - left;
        float height = child.value - header->level;
        float estimate = height * fast_divide(jacobian_bound, child.lipschitz);
        float sign_tolerance = header->sign_tolerance + cut_epsilon;
        float band = height > 0.0f ? header->high - header->level : header->level - header->low;
        float limit = sign_tolerance + max(band + header->margin + pruning, 0.0f);
        // Beyond the band the value stays, since a bound could pass for a hit from afar. Its slope
        // keeps a step short of the band.
        if (fabs(estimate) > limit) {
            float slope =
                band > 0.0f ? fast_divide(fabs(height) - band, fabs(estimate) - band) : 0.0f;
            return (Distance){child.value, max(child.lipschitz, jacobian_bound * slope)};
        }

        float3 p = (float3)(point.xy, header->z_scale * point.z);
        GridCell cell = grid_cell(header, p);
        Interpolated ratio = distance_ratio(header, cell);
        float distance = ratio.value * height;
        if (ratio.fallback > 0.0f) {
            // Pruning also asks beyond the band, where the grid has no distances.
            bool is_in_band = pruning == 0.0f || fabs(estimate) <= limit - pruning;
            Interpolated other =
                is_in_band ? distance_by_tangents(header, cell) : (Interpolated){0.0f, 1.0f};
            if (other.fallback > 0.0f) {
                // Only the value that a ball rolls on can be a true distance already, if it comes
                // from no warp and no grid.
                bool may_be_exact = header->level != 0.0f && child.lipschitz == jacobian_bound;
                float guess = is_in_band && header->far > 0.0f ? other.value : FAR_AWAY;
                float found = distance_by_search(header, p, estimate, guess, limit, may_be_exact,
                                                 fabs(estimate) <= sign_tolerance);
                other.value =
                    mix(other.value, found, min(fast_divide(other.fallback, ratio.fallback), 1.0f));
            }
            distance = mix(distance, other.value, ratio.fallback);
        }
        child = (Distance){header->level + distance, jacobian_bound * GRID_LIPSCHITZ};
    }
    return child;
}
