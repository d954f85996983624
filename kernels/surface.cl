// The gradient, the material and the leaf at a hit, from one more pass over its tape.

typedef struct {
    float value;
    float3 gradient;
    float4 color;  // albedo, metallic
    float2 finish; // roughness, specular
    uint leaf;     // the one that shapes the surface most
} Surface;

// Fills in all but the value, which the caller has.
void describe_leaf(Surface* surface, const Field* field, Instruction instruction, float3 p,
                   float spacing) {
    global const Leaf* leaf = leaf_of(field->leaves, instruction);
    float3 offset = p - leaf->origin.xyz;
    // Differences must stand clear of the rounding error, which grows with the leaf.
    float h = max(spacing, 256.0f * ULP * largest(fabs(offset)));
    surface->gradient = 0.0f;
#pragma unroll 1
    for (int axis = 0; axis < 3; axis++) {
        float3 along = (float3)(axis == 0, axis == 1, axis == 2);
        float rise = operand_at(instruction, leaf, offset + h * along) - surface->value;
        surface->gradient += native_divide(rise, h) * along;
    }

    global const Material* material = field->materials + leaf->material;
    surface->color = material->color;
    surface->finish = material->finish.xy;
    surface->leaf = instruction.code & LEAF_MASK;
}

Surface blend_surfaces(Surface a, Surface b, float width) {
    float h = native_divide(max(fabs(width) - fabs(a.value - b.value), 0.0f), fabs(width));
    bool b_wins = width > 0.0f ? b.value < a.value : b.value > a.value;
    // The loser has a share of h/2 in the blend's derivative, and of h*h/2 in its material.
    float slope_share = b_wins ? 1.0f - 0.5f * h : 0.5f * h;
    float material_share = b_wins ? 1.0f - 0.5f * h * h : 0.5f * h * h;
    return (Surface){blend(a.value, b.value, width), mix(a.gradient, b.gradient, slope_share),
                     mix(a.color, b.color, material_share), mix(a.finish, b.finish, material_share),
                     b_wins ? b.leaf : a.leaf};
}

// `spacing` is the distance over which gradients are measured.
Surface surface_at(const Field* field, uint tape, float3 p, float spacing) {
    Surface result = {FAR_AWAY}, stack[STACK_SIZE + 1] = {{0}};
    Instruction instruction;
    do {
        instruction = fetch(field->tapes + tape++);
        Surface operand = result;
        if (closes(instruction)) {
            POP(stack, result);
        } else {
            if (opens(instruction)) {
                PUSH(stack, result);
                result.value = FAR_AWAY;
            }
            global const Leaf* leaf = leaf_of(field->leaves, instruction);
            operand.value = operand_at(instruction, leaf, p - leaf->origin.xyz);
            float gap = operand.value - result.value;
            if ((instruction.blend > 0.0f ? gap : -gap) >= fabs(instruction.blend)) continue;
            describe_leaf(&operand, field, instruction, p, spacing);
        }
        result = blend_surfaces(result, operand, instruction.blend);
    } while (!(instruction.code & LAST));
    return result;
}

Surface surface_of_plane(const Field* field, uint index, float3 p) {
    global const Leaf* leaf = field->leaves + index;
    global const Material* material = field->materials + leaf->material;
    float3 up = leaf->y_axis.xyz;
    return (Surface){dot(up, p - leaf->origin.xyz), up, material->color, material->finish.xy,
                     index};
}
