// The interpreter of tapes; src/field/tape.rs describes them.

// Stacks shift instead of moving an index, so that they can stay in registers.
#define PUSH(stack, size, value)                                                                   \
    do {                                                                                           \
        for (int slot = size - 1; slot > 0; slot--) stack[slot] = stack[slot - 1];                 \
        stack[0] = value;                                                                          \
    } while (0)
#define POP(stack, size)                                                                           \
    for (int slot = 1; slot < size; slot++) stack[slot - 1] = stack[slot]

// With scopes a field's code is so large that a copy for each caller overflows the instruction
// cache, and takes twice as long to compile.
#if HAS_SCOPES
#define ONE_COPY __attribute__((noinline))
#else
#define ONE_COPY
#endif

// One load instead of two.
Instruction fetch(global const Instruction* tape) {
    uint2 words = *(global const uint2*)tape;
    return (Instruction){words.x, as_float(words.y)};
}

uint kind_of(Instruction instruction) { return instruction.code >> KIND_SHIFT & KIND_MASK; }

// In a field that has no use for one of these, its test compiles away.
bool opens(Instruction instruction) { return STACK_SIZE > 0 && (instruction.code & OPEN); }
bool closes(Instruction instruction) { return STACK_SIZE > 0 && (instruction.code & CLOSE); }
bool cuts(Instruction instruction) { return HAS_CUTS && (instruction.code & NEGATE); }
bool is_scope(Instruction instruction) { return HAS_SCOPES && kind_of(instruction) >= FIRST_SCOPE; }
bool enters(Instruction instruction) { return is_scope(instruction) && !closes(instruction); }
bool repeats(Instruction instruction) { return LOOP_DEPTH > 0 && kind_of(instruction) == REPEAT; }

uint body_length(Instruction entry) { return entry.blend; }

global const Leaf* leaf_of(global const Leaf* leaves, Instruction instruction) {
    return leaves + (instruction.code & LEAF_MASK);
}

// A leaf's value, with its slope in the world.
Sample measured(Survey* survey, uint kind, global const Leaf* leaf, Place place, float value) {
    bool is_estimate = HAS_SCOPES && kind >= FIRST_ESTIMATE;
    return is_estimate ? estimated(survey, leaf, place, value) : (Sample){value, place.w};
}

typedef struct {
    uint position; // of the next instruction
    Sample sample, samples[STACK_SIZE + 1];
    Place place, places[SCOPE_DEPTH + 1];
    Copies loops[LOOP_DEPTH + 1];
} Machine;

void begin(Machine* machine, float3 p) {
    machine->position = 0;
    machine->sample = NOTHING;
    machine->place = (Place)(p, 1.0f);
}

void open_bracket(Machine* machine) {
    PUSH(machine->samples, STACK_SIZE, machine->sample);
    machine->sample = NOTHING;
}

void enter(Machine* machine, Survey* survey, Instruction instruction, global const Leaf* scope) {
    if (opens(instruction)) open_bracket(machine);
    open_bracket(machine);
    PUSH(machine->places, SCOPE_DEPTH, machine->place);
    machine->place = place_in(scope, machine->place);

    bool is_skipped = is_guarded(survey, scope, machine->place);
    if (repeats(instruction)) {
        Copies copies = is_skipped ? NO_COPIES : copies_near(survey, scope, machine->place);
        copies.start = machine->position;
        PUSH(machine->loops, LOOP_DEPTH, copies);
        machine->place.xyz = copies.in_first;
        is_skipped = !is_on_a_copy(&copies);
    } else if (!is_skipped) {
        machine->place = warped(survey, kind_of(instruction), scope, machine->place);
    }
    if (is_skipped) machine->position += body_length(instruction);
}

// Carries out an instruction that blends nothing in: one that enters a scope, or that goes back for
// a repeat's next copy. Returns whether this was one.
bool steers(Machine* machine, Survey* survey, Instruction instruction, global const Leaf* leaves) {
    global const Leaf* scope = leaf_of(leaves, instruction);
    if (enters(instruction)) {
        enter(machine, survey, instruction, scope);
        return true;
    }
    if (!repeats(instruction)) return false;

    next_copy(machine->loops);
    if (!is_on_a_copy(machine->loops)) {
        POP(machine->loops, LOOP_DEPTH);
        return false;
    }
    machine->place.xyz = point_in_copy(scope, machine->loops);
    machine->position = machine->loops[0].start;
    return true;
}

// Carries out all of any other instruction but its blend, and returns what is to be blended in.
Sample take_operand(Machine* machine, Survey* survey, Instruction instruction,
                    global const Leaf* leaves) {
    global const Leaf* leaf = leaf_of(leaves, instruction);
    uint kind = kind_of(instruction);
    Sample operand = machine->sample;
    if (closes(instruction)) {
        machine->sample = machine->samples[0];
        POP(machine->samples, STACK_SIZE);
        if (is_scope(instruction)) {
            machine->place = machine->places[0];
            POP(machine->places, SCOPE_DEPTH);
            operand = finished(kind, leaf, operand, machine->place);
        }
    } else {
        if (opens(instruction)) open_bracket(machine);
        float value = leaf_value(kind, leaf, machine->place.xyz - leaf->origin.xyz);
        operand = measured(survey, kind, leaf, machine->place, value);
    }
    return cuts(instruction) ? as_cutter(survey, operand) : operand;
}

ONE_COPY Reading run_tape(global const Leaf* leaves, global const Instruction* tape, float3 p,
                          float kerf) {
    Survey survey = survey_with(0.0f, kerf);
    Machine machine;
    begin(&machine, p);
    for (;;) {
        Instruction instruction = fetch(tape + machine.position++);
        if (steers(&machine, &survey, instruction, leaves)) continue;
        Sample operand = take_operand(&machine, &survey, instruction, leaves);
        machine.sample = join(&survey, machine.sample, operand, instruction.blend);
        if (instruction.code & LAST) return reading_of(machine.sample, &survey);
    }
}
