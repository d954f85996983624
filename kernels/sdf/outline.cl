// The distance to a flat shape of straight edges: a polygon or a letter.

#include "sdf/leaf.cl"
#include "sdf/primitives.cl"

// Edges come in groups, each after a word that is its box.
float outline(float3 point, global const float4* words, float scale, float groups) {
    float2 p = point.xy / scale;
    float nearest_squared = FAR_AWAY;
    int winding = 0;
    for (uint group = 0; group < (uint)groups; group++, words += 1 + EDGES_PER_GROUP) {
        float2 beyond = max(max(words[0].xy - p, p - words[0].zw), 0.0f);
        bool may_cross = beyond.y == 0.0f && p.x <= words[0].z;
        if (!may_cross && dot(beyond, beyond) >= nearest_squared) continue;

        for (uint index = 1; index <= EDGES_PER_GROUP; index++) {
            float4 edge = words[index];
            float2 from_start = p - edge.xy, along = edge.zw - edge.xy;
            float2 away = from_segment(from_start, along);
            nearest_squared = min(nearest_squared, dot(away, away));

            // Edges that cross the line from p towards +X count up or down.
            int rise = (edge.w > p.y) - (edge.y > p.y);
            float leftwards = along.x * from_start.y - along.y * from_start.x;
            winding += rise * leftwards > 0.0f ? rise : 0;
        }
    }
    return (winding ? -scale : scale) * fast_sqrt(nearest_squared);
}
