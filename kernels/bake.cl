// Fills a lattice's bricks with signed distances to triangles; src/evaluate/bake/ runs it.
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

// These three give squared distances from the origin.
float to_segment(float3 a, float3 b) {
    float3 along = b - a;
    float3 nearest =
        a + along * saturated(quotient(-dot(a, along), max(dot(along, along), FLT_MIN)));
    return dot(nearest, nearest);
}

float to_triangle(float3 a, float3 b, float3 c) {
    float3 normal = cross(b - a, c - a);
    float3 sides = (float3)(dot(cross(a, b - a), normal), dot(cross(b, c - b), normal),
                            dot(cross(c, a - c), normal));
    // Rounding decides the normal of a sliver, whose edges are as good as all of it.
    float longest = max(dot(b - a, b - a), dot(c - a, c - a)), area = dot(normal, normal);
    if (smallest(sides) > 0.0f && area > 1e-9f * square(longest))
        return quotient(square(dot(a, normal)), area);
    return min(to_segment(a, b), min(to_segment(b, c), to_segment(c, a)));
}

float to_box(const Tree* tree, uint node, float3 p) {
    global const Cluster* cluster = tree->clusters + node;
    float3 beyond = max(max(cluster->low.xyz - p, p - cluster->high.xyz), 0.0f);
    return dot(beyond, beyond);
}

// The distance to the nearest triangle, which is known to be no further than `bound`.
float nearest(const Tree* tree, float3 p, float bound) {
    uint waiting[32], count = 1;
    float best = square(bound), visits = 0.0f;
    waiting[0] = 1;
    while (count > 0) {
        uint node = waiting[--count];
        float reach = best * square(1.0f - SLACK_PER_VISIT * max(visits - EXACT_VISITS, 0.0f));
        float away = to_box(tree, node, p);
        for (; away < reach && !is_leaf(tree, node); visits++) {
            float2 ways = (float2)(to_box(tree, 2 * node, p), to_box(tree, 2 * node + 1, p));
            node = 2 * node + (ways.y < ways.x), away = min(ways.x, ways.y);
            if (max(ways.x, ways.y) < reach) waiting[count++] = node ^ 1;
        }
        if (away >= reach) continue;
        for (uint at = first_triangle(tree, node); at < first_triangle(tree, node + 1); at++) {
            best = min(best, to_triangle(corner(tree, at, 0) - p, corner(tree, at, 1) - p,
                                         corner(tree, at, 2) - p));
        }
    }
    return root(best);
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

// A hole is closed where the winding number passes a half. It is a half beside a sheet too, which
// has no inside, and so is grown.
float open_value(const Tree* tree, float3 p, float distance, float growth) {
    float4 wound = winding(tree, p);
    float excess = fabs(wound.w) - 0.5f;
    float to_lid = quotient(fabs(excess), max(norm3(wound.xyz), 1e-12f));
    float value = copysign(fmin(distance, to_lid), -excess);
    float to_all = root(to_box(tree, 1, p));
    return (to_all > 0.0f ? max(value, to_all) : value) -
           growth * saturated(2.0f - 8.0f * fabs(excess));
}

// Whether the winding number stays near a whole one within `radius`, and the surface is nearer than
// any lid. It changes smoothly but for whole steps, and slowly where the open edges are far away.
bool is_as_if_closed(const Tree* skin, const Tree* rim, float3 p, float radius) {
    float needed = 2.0f * nearest(skin, p, 1e9f) + 4.0f * radius;
    if (nearest(rim, p, 1.01f * needed) < needed) return false;
    return fabs(fabs(winding(skin, p).w) - 0.5f) > 0.35f;
}

// A point has the sign of a neighbour `step` away, unless there is room for a surface between them.
float sign_from(float neighbour, float distance, float step) {
    return fabs(neighbour) + distance > 1.02f * step ? sign(neighbour) : 0.0f;
}

// A work-item takes 5 x 5 of a brick's points. Those that are a band or more from the surface keep
// the parent's value, and the nearer ones fade into it. So the field has no jump where bricks end.
kernel void bake(global const Cluster* clusters, global const float* corners,
                 global const Cluster* rim_clusters, global const float* rim_corners, Baking baking,
                 global const Seed* seeds, global short* values) {
    uint brick = get_global_id(0) / 5, slice = get_global_id(0) % 5;
    if (brick >= baking.brick_count) return;
    const Tree skin = {clusters, corners, baking.skin.x, baking.skin.y};
    const Tree rim = {rim_clusters, rim_corners, baking.rim.x, baking.rim.y};
    Seed seed = seeds[brick];
    float step = baking.step;
    float3 first = seed.corner.xyz + (float3)(0.0f, 0.0f, step * slice);
    float4 around = mix(seed.lower, seed.upper, 0.25f * slice);
    // How far off the parent's value can be.
    float doubt = baking.band > 0.0f && !IS_OPEN ? 3.6f * step + baking.growth : 1e9f;
    bool is_closed =
        !IS_OPEN ||
        is_as_if_closed(&skin, &rim, first + (float3)(2.0f * step, 2.0f * step, 0.0f), 3.0f * step);

    float above[5] = {0.0f}, before = 0.0f;
#pragma unroll 1
    for (uint index = 0; index < 25; index++) {
        uint x = index % 5, y = index / 5;
        float3 p = first + step * (float3)(x, y, 0.0f);
        float2 ends = mix(around.xz, around.yw, 0.25f * x);
        float coarse = mix(ends.x, ends.y, 0.25f * y), value = coarse, exact = 0.0f;
        if (baking.band == 0.0f || fabs(coarse) < baking.band) {
            float distance = nearest(&skin, p, fabs(coarse) + doubt);
            float side = fabs(coarse) + distance > doubt ? sign(coarse) : 0.0f;
            if (side == 0.0f) side = sign_from(above[x], distance, step);
            if (side == 0.0f && x > 0) side = sign_from(before, distance, step);
            if (is_closed && side == 0.0f && distance > 1e-3f)
                side = fabs(winding(&skin, p).w) > 0.5f ? -1.0f : 1.0f;
            exact = side * distance;
            value = !is_closed ? open_value(&skin, p, distance, baking.growth)
                               : exact - (IS_OPEN ? 0.0f : baking.growth);
            if (baking.band > 0.0f)
                value = mix(value, coarse, smoothstep(0.35f, 0.8f, fabs(value) / baking.band));
        }
        above[x] = before = exact;
        values[brick * BRICK_VALUES + 25 * slice + index] =
            convert_short_sat_rte(value * baking.density);
    }
}
