// The gradient, the material and the leaf at a hit, from one more pass over its tape.

typedef struct {
    float3 gradient;
    float4 color;  // albedo, metallic
    float2 finish; // roughness, specular
    float value;
    uint leaf; // the one that shapes the surface most
} Surface;

// That pass gives the gradient too, unless a scope has moved the point or it has to be known first.
#define BLENDS_GRADIENTS (!HAS_SCOPES && !HAS_CHECKER)

// A checker's squares often end just at a face, so it is looked up this many tolerances beneath.
#define CHECKER_DEPTH 2.0f

// `machine` stands at the leaf, within `depth` scopes.
void paint(Surface* surface, const Field* field, uint kind, uint index, const Machine* machine,
           uint depth) {
    global const Leaf* leaf = field->leaves + index;
    global const Material* material = field->materials + leaf->material;
    surface->color = material->color;
    surface->finish = material->finish;
    surface->leaf = index;
#if HAS_PATTERNS
    if (!material->ramp) return;
    global const float4* ramp = (global const float4*)field->leaves + material->ramp;
    float3 p = machine->place.xyz;
    for (int out = 0; out < SCOPE_DEPTH; out++) {
        if (out + 1 == depth - ramp_header(ramp).y) p = machine->places[out].xyz;
    }
    surface->color.xyz = ramp_color(ramp, p, kind, leaf, machine->place.xyz - leaf->origin.xyz);
#endif
}

// `value` is the leaf's at `p`, with the instruction's sign.
float3 leaf_gradient(global const Leaf* leaf, Instruction instruction, float3 p, float value,
                     float spacing) {
    float3 offset = p - leaf->origin.xyz, gradient = 0.0f;
    // Differences must stand clear of the rounding error, which grows with the leaf.
    float h = max(spacing, 256.0f * ULP * largest(fabs(offset)));
#pragma unroll 1
    for (int axis = 0; axis < 3; axis++) {
        float3 along = (float3)(axis == 0, axis == 1, axis == 2);
        float beside = leaf_value(kind_of(instruction), leaf, offset + h * along);
        gradient += native_divide((cuts(instruction) ? -beside : beside) - value, h) * along;
    }
    return gradient;
}

// The gradient, then the value, from the corners of a small tetrahedron.
float4 differences(const Field* field, uint tape, float3 p, float spacing) {
    float h = max(0.5f * spacing, 32.0f * ULP * largest(fabs(p)));
    float4 sum = 0.0f;
#pragma unroll 1
    for (int corner = 0; corner < 4; corner++) {
        float2 signs = (float2)(corner & 1 ? 1.0f : -1.0f, corner & 2 ? 1.0f : -1.0f);
        float3 towards = (float3)(signs, signs.x * signs.y);
        sum += (float4)(towards, 1.0f) * clamp(value_at(field, tape, p + h * towards), -1e9f, 1e9f);
    }
    return 0.25f * (float4)(sum.xyz / h, sum.w);
}

// The share of b in a blend's derivative, then in its material.
float2 shares_of_second(float a, float b, float width) {
    if (style_of(width) == MORPH) return morph_share(width);
    float h = native_divide(max(fabs(width) - fabs(a - b), 0.0f), fabs(width));
    float2 losers = style_of(width) == CHAMFER ? (float2)(h > 0.0f ? 0.5f : 0.0f, 0.5f * h)
                                               : 0.5f * (float2)(h, h * h);
    return (width > 0.0f ? b < a : b > a) ? 1.0f - losers : losers;
}

Surface blended_surface(const Field* field, uint tape, float3 p, float spacing) {
    Machine machine;
    begin(&machine, p);
    Survey survey = survey_with(0.0f, 0.0f);
    Surface result = {0}, stack[STACK_SIZE + 1];
    for (uint depth = 0;;) {
        Instruction instruction = fetch(field->tapes + tape + machine.position++);
        if (opens(instruction)) PUSH(stack, STACK_SIZE, result);
        if (enters(instruction)) PUSH(stack, STACK_SIZE, result);
        depth += enters(instruction);
        if (steers(&machine, &survey, instruction, field->leaves)) continue;

        Sample sample = take_operand(&machine, &survey, instruction, field->leaves);
        float2 shares = shares_of_second(machine.sample.value, sample.value, instruction.blend);
        Surface operand = result;
        if (closes(instruction)) {
            result = stack[0];
            POP(stack, STACK_SIZE);
            depth -= is_scope(instruction);
        } else if (shares.x > 0.0f) {
            paint(&operand, field, kind_of(instruction), instruction.code & LEAF_MASK, &machine,
                  depth);
            if (BLENDS_GRADIENTS) {
                global const Leaf* leaf = leaf_of(field->leaves, instruction);
                operand.gradient = leaf_gradient(leaf, instruction, p, sample.value, spacing);
            }
        }

        machine.sample.value = blend(machine.sample.value, sample.value, instruction.blend);
        result = (Surface){mix(result.gradient, operand.gradient, shares.x),
                           mix(result.color, operand.color, shares.y),
                           mix(result.finish, operand.finish, shares.y), machine.sample.value,
                           shares.y > 0.5f ? operand.leaf : result.leaf};
        if (instruction.code & LAST) return result;
    }
}

// `spacing` is the distance over which gradients are measured.
Surface surface_at(const Field* field, uint tape, float3 p, float spacing) {
    if (BLENDS_GRADIENTS) return blended_surface(field, tape, p, spacing);

    float4 measure = differences(field, tape, p, spacing);
    if (HAS_CHECKER) p -= CHECKER_DEPTH * spacing * measure.xyz / max(norm3(measure.xyz), 1e-10f);
    Surface surface = blended_surface(field, tape, p, spacing);
    surface.gradient = measure.xyz;
    surface.value = measure.w;
    return surface;
}

Surface surface_of_plane(const Field* field, uint index, float3 p, float spacing) {
    global const Leaf* leaf = field->leaves + index;
    Surface surface = {leaf->y_axis.xyz};
    surface.value = dot(surface.gradient, p - leaf->origin.xyz);
    Machine machine;
    begin(&machine, p - CHECKER_DEPTH * spacing * unit(surface.gradient));
    paint(&surface, field, 0, index, &machine, 0);
    return surface;
}
