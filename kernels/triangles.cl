// How far a point is from many triangles, and how often they wind around it.
//
// The triangles are the leaves of a complete binary tree: node i has the children 2i and 2i + 1.

// After this many nodes, a search settles for less and less: all of a ball is as near to its
// centre.
#define EXACT_VISITS 600.0f
#define SLACK_PER_VISIT 1e-5f
// A cluster counts as a dipole from this many of its radii away.
#define FAR_RADII (IS_OPEN ? 3.0f : 2.0f)

typedef struct {
    global const Cluster* clusters;
    global const float* corners;
    uint depth, count;
} Tree;

bool is_leaf(const Tree* tree, uint node) { return node >> tree->depth; }

// For the node after the last, the number of triangles.
uint first_triangle(const Tree* tree, uint leaf) {
    return (ulong)(leaf - (1u << tree->depth)) * tree->count >> tree->depth;
}

float3 corner(const Tree* tree, uint triangle, uint index) {
    return vload3(3 * triangle + index, tree->corners);
}

// These give the way from the origin to the nearest point, then its length squared.
float4 to_segment(float3 a, float3 b) {
    float3 along = b - a;
    float3 way = a + along * saturated(quotient(-dot(a, along), max(dot(along, along), FLT_MIN)));
    return (float4)(way, dot(way, way));
}

float4 shorter(float4 a, float4 b) { return b.w < a.w ? b : a; }

float4 to_triangle(float3 a, float3 b, float3 c) {
    float3 normal = cross(b - a, c - a);
    float3 sides = (float3)(dot(cross(a, b - a), normal), dot(cross(b, c - b), normal),
                            dot(cross(c, a - c), normal));
    // Rounding decides the normal of a sliver, whose edges are as good as all of it.
    float longest = max(dot(b - a, b - a), dot(c - a, c - a)), area = dot(normal, normal);
    if (smallest(sides) > 0.0f && area > 1e-9f * square(longest) + 1e-30f)
        return quotient(dot(a, normal), area) * (float4)(normal, dot(a, normal));
    return shorter(to_segment(a, b), shorter(to_segment(b, c), to_segment(c, a)));
}

// The distance squared.
float to_box(const Tree* tree, uint node, float3 p) {
    global const Cluster* cluster = tree->clusters + node;
    float3 beyond = max(max(cluster->low.xyz - p, p - cluster->high.xyz), 0.0f);
    return dot(beyond, beyond);
}

// The way to the nearest triangle, then its length; or no way, if that is not under `bound`.
float4 nearest(const Tree* tree, float3 p, float bound) {
    uint waiting[32], count = 1;
    float4 best = (float4)(0.0f, 0.0f, 0.0f, square(bound));
    float visits = 0.0f;
    waiting[0] = 1;
    while (count > 0) {
        uint node = waiting[--count];
        float reach = best.w * square(1.0f - SLACK_PER_VISIT * max(visits - EXACT_VISITS, 0.0f));
        float away = to_box(tree, node, p);
        for (; away < reach && !is_leaf(tree, node); visits++) {
            float2 ways = (float2)(to_box(tree, 2 * node, p), to_box(tree, 2 * node + 1, p));
            node = 2 * node + (ways.y < ways.x), away = min(ways.x, ways.y);
            if (max(ways.x, ways.y) < reach) waiting[count++] = node ^ 1;
        }
        if (away >= reach) continue;
        for (uint at = first_triangle(tree, node); at < first_triangle(tree, node + 1); at++) {
            best = shorter(best, to_triangle(corner(tree, at, 0) - p, corner(tree, at, 1) - p,
                                             corner(tree, at, 2) - p));
        }
    }
    return (float4)(best.xyz, root(best.w));
}

// An edge's part in the gradient of a solid angle, by the law of Biot and Savart.
float3 swirl(float3 a, float3 b, float2 lengths) {
    float product = lengths.x * lengths.y;
    return cross(a, b) *
           quotient(lengths.x + lengths.y, max(product * (product + dot(a, b)), 1e-12f));
}

// The gradient, then the solid angle at the origin (Van Oosterom and Strackee, 1983).
float4 solid_angle(float3 a, float3 b, float3 c) {
    float3 lengths = (float3)(norm3(a), norm3(b), norm3(c));
    float spread =
        lengths.x * lengths.y * lengths.z + dot(lengths, (float3)(dot(b, c), dot(c, a), dot(a, b)));
    float3 gradient = 0.0f;
    if (IS_OPEN)
        gradient = swirl(a, b, lengths.xy) + swirl(b, c, lengths.yz) + swirl(c, a, lengths.zx);
    return (float4)(gradient, 2.0f * atan2(dot(a, cross(b - a, c - a)), spread));
}

// The gradient, then how often the triangles wind around `p` (Barill et al., "Fast Winding Numbers
// for Soups and Clouds", 2018).
float4 winding(const Tree* tree, float3 p) {
    float4 sum = 0.0f;
    uint node = 1;
    do {
        float4 centre = tree->clusters[node].centre;
        float3 way = centre.xyz - p;
        if (dot(way, way) > square(FAR_RADII * centre.w)) {
            float3 area = tree->clusters[node].area.xyz;
            float near = reciprocal_root(dot(way, way)), facing = dot(area, way);
            sum += near * near * near * (float4)(3.0f * facing * near * near * way - area, facing);
        } else if (!is_leaf(tree, node)) {
            node *= 2;
            continue;
        } else {
            for (uint at = first_triangle(tree, node); at < first_triangle(tree, node + 1); at++) {
                sum += solid_angle(corner(tree, at, 0) - p, corner(tree, at, 1) - p,
                                   corner(tree, at, 2) - p);
            }
        }
        // On to the next sibling, of this node or of the nearest above it that has one.
        node++;
        node >>= 31 - clz(node & -node);
        if (node == 1) break;
    } while (true);
    return 0.25f * M_1_PI_F * sum;
}
