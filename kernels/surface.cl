// The gradient, the material and the leaf at a hit, from one more pass over its tape.

typedef struct {
    float3 gradient;
    float4 color;  // albedo, metallic
    float4 finish; // roughness, specular, emission, transmission
    float2 glass;  // the index of refraction, and 1 over the depth
    float value;
    uint leaf; // the one that shapes the surface most
} Surface;

// That pass gives the gradient too, unless a scope or a guard may be in the way, or it has to be
// known first.
#define BLENDS_GRADIENTS (!HAS_SLOPES && !HAS_CHECKER)

// A checker's squares often end just at a face, so it is looked up this many tolerances beneath.
#define CHECKER_DEPTH 2.0f

// `machine` stands at the leaf.
void paint(Surface* surface, const Field* field, uint kind, uint index, const Machine* machine) {
    global const Leaf* leaf = field->leaves + index;
    global const Material* material = field->materials + leaf->material;
    surface->color = material->color;
    surface->finish = material->finish;
    surface->glass = material->glass;
    surface->leaf = index;
#if HAS_PATTERNS
    if (!material->ramp) return;
    global const float4* ramp = (global const float4*)field->leaves + material->ramp;
    uint depth = ramp_header(ramp).y;
    bool lies_outside = SCOPE_DEPTH > 0 && depth < machine->scopes;
    float3 p = lies_outside ? machine->stacks->places[depth].xyz : machine->place.xyz;
    surface->color.xyz = ramp_color(ramp, p, kind, leaf, machine->place.xyz - leaf->origin.xyz);
#endif
}

// `value` is the leaf's at `p`, with the instruction's sign.
float3 leaf_gradient(global const Leaf* leaf, Instruction instruction, float3 p, float value,
                     float spacing) {
    // Differences must stand clear of the rounding error, which grows with the leaf.
    float error = ULP * max(256.0f * largest(fabs(p - leaf->origin.xyz)), 4.0f * largest(fabs(p)));
    // Nor may they reach through a wall that is thinner than a pixel.
    float3 ahead = p + max(min(spacing, max(fabs(value), 4.0f * error)), error), rise = 0.0f;
    Survey survey = survey_with(0.0f, 0.0f);
#pragma unroll 1
    for (int axis = 0; axis < 3; axis++) {
        int3 is_along = (int3)(0, 1, 2) == axis;
        Place beside = (Place)(select(p, ahead, is_along), 1.0f);
        float found = leaf_sample(&survey, kind_of(instruction), leaf, beside).value;
        rise = select(rise, (float3)((cuts(instruction) ? -found : found) - value), is_along);
    }
    return rise * reciprocals(ahead - p);
}

// The gradient, then the value, from the corners of a small tetrahedron.
float4 differences(const Field* field, uint tape, float3 p, float spacing) {
    float h = max(0.5f * spacing, 32.0f * ULP * largest(fabs(p)));
    float4 sum = 0.0f;
#pragma unroll 1
    for (int corner = 0; corner < 4; corner++) {
        float2 signs = (float2)(corner & 1 ? 1.0f : -1.0f, corner & 2 ? 1.0f : -1.0f);
        float3 towards = (float3)(signs, signs.x * signs.y);
        float value = read_field(field, tape, p + h * towards, 0.0f).value;
        sum += (float4)(towards, 1.0f) * clamp(value, -1e9f, 1e9f);
    }
    return 0.25f * (float4)(sum.xyz / h, sum.w);
}

// Central differences over a baked solid's grain, which hide its lattice. Where they reach through
// a thin wall and cancel, the `exact` gradient stays.
float3 smooth_gradient(const Field* field, uint tape, float3 p, float grain, float3 exact) {
    float3 sum = 0.0f;
#pragma unroll 1
    for (int tap = 0; tap < 6; tap++) {
        float3 way =
            select((float3)(0.0f), (float3)(tap & 1 ? 1.0f : -1.0f), (int3)(0, 1, 2) == tap / 2);
        sum += way * min(read_field(field, tape, p + 0.5f * grain * way, 0.0f).value, 4.0f * grain);
    }
    return dot(sum, exact) > 0.2f * grain * dot(exact, exact) ? unit(sum) * norm3(exact) : exact;
}

// The share of b in a blend's derivative, then in its material.
float2 shares_of_second(float a, float b, float width) {
    if (style_of(width) == MORPH) return morph_share(width);
    float h = quotient(max(fabs(width) - fabs(a - b), 0.0f), fabs(width));
    float2 losers = style_of(width) == CHAMFER ? (float2)(h > 0.0f ? 0.5f : 0.0f, 0.5f * h)
                                               : 0.5f * (float2)(h, h * h);
    return (is_minimum(width) ? b < a : b > a) ? 1.0f - losers : losers;
}

Surface blended_surface(const Field* field, uint tape, float3 p, float spacing) {
    Stacks stacks;
    Machine machine = machine_at(p, tape, &stacks);
    Survey survey = survey_with(0.0f, 0.0f);
    Surface result = {0}, stack[STACK_SIZE + 1];
    for (;;) {
        Instruction instruction = fetch(field->tapes + machine.position++);
        if (opens(instruction)) stack[machine.brackets] = result;
        if (enters(instruction)) stack[machine.brackets + opens(instruction)] = result;
        if (steers(&machine, &survey, instruction, field->leaves)) continue;

        Sample sample = take_operand(&machine, &survey, instruction, field->leaves);
        float2 shares = shares_of_second(machine.sample.value, sample.value, instruction.blend);
        Surface operand = result;
        if (closes(instruction)) {
            result = stack[machine.brackets];
        } else if (shares.x > 0.0f) {
            paint(&operand, field, kind_of(instruction), instruction.code & LEAF_MASK, &machine);
            if (BLENDS_GRADIENTS) {
                global const Leaf* leaf = leaf_of(field->leaves, instruction);
                operand.gradient = leaf_gradient(leaf, instruction, p, sample.value, spacing);
            }
        }

        machine.sample.value = blend(machine.sample.value, sample.value, instruction.blend);
        result = (Surface){mix(result.gradient, operand.gradient, shares.x),
                           mix(result.color, operand.color, shares.y),
                           mix(result.finish, operand.finish, shares.y),
                           mix(result.glass, operand.glass, shares.y),
                           machine.sample.value,
                           shares.y > 0.5f ? operand.leaf : result.leaf};
        if (instruction.code & LAST) return result;
    }
}

// `spacing` is the distance over which gradients are measured.
Surface surface_at(const Field* field, uint tape, float3 p, float spacing) {
    if (BLENDS_GRADIENTS) return blended_surface(field, tape, p, spacing);

    float4 measure = differences(field, tape, p, spacing);
    float3 beneath = CHECKER_DEPTH * spacing * measure.xyz / max(norm3(measure.xyz), 1e-10f);
    Surface surface = blended_surface(field, tape, HAS_CHECKER ? p - beneath : p, spacing);
    float grain = field->leaves[surface.leaf].grain;
    if (HAS_SAMPLED && grain > spacing)
        measure.xyz = smooth_gradient(field, tape, p, grain, measure.xyz);
    surface.gradient = measure.xyz;
    surface.value = measure.w;
    return surface;
}

Surface surface_of_plane(const Field* field, uint index, float3 p, float spacing) {
    global const Leaf* leaf = field->leaves + index;
    Surface surface = {leaf->y_axis.xyz};
    surface.value = dot(surface.gradient, p - leaf->origin.xyz);
    Machine machine = machine_at(p - CHECKER_DEPTH * spacing * unit(surface.gradient), 0, 0);
    paint(&surface, field, 0, index, &machine);
    return surface;
}
