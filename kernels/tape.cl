// The interpreter of tapes; src/field/tape.rs describes them.

// A copy of a large interpreter for each caller overflows the instruction cache, and takes twice as
// long to compile.
#if IS_LARGE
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
bool is_scope(Instruction instruction) {
    return SCOPE_DEPTH > 0 && kind_of(instruction) >= FIRST_SCOPE;
}
bool enters(Instruction instruction) { return is_scope(instruction) && !closes(instruction); }
bool repeats(Instruction instruction) { return LOOP_DEPTH > 0 && kind_of(instruction) == REPEAT; }

uint body_length(Instruction entry) { return entry.blend; }

global const Leaf* leaf_of(global const Leaf* leaves, Instruction instruction) {
    return leaves + (instruction.code & LEAF_MASK);
}

// Being indexed, these live in memory. Kept apart from them, the machine stays in registers.
typedef struct {
    Sample samples[STACK_SIZE + 1];
    Place places[SCOPE_DEPTH + 1];
    Copies loops[LOOP_DEPTH + 1];
} Stacks;

typedef struct {
    Place place;
    Sample sample;
    Stacks* stacks;
    uint position;                // of the next instruction
    uint brackets, scopes, loops; // how many are open
} Machine;

Machine machine_at(float3 p, uint position, Stacks* stacks) {
    return (Machine){(Place)(p, 1.0f), NOTHING, stacks, position, 0, 0, 0};
}

Copies* innermost_loop(const Machine* machine) {
    return machine->stacks->loops + machine->loops - 1;
}

void open_bracket(Machine* machine) {
    machine->stacks->samples[machine->brackets++] = machine->sample;
    machine->sample = NOTHING;
}

void enter(Machine* machine, Survey* survey, Instruction instruction, global const Leaf* scope) {
    if (opens(instruction)) open_bracket(machine);
    open_bracket(machine);
    machine->stacks->places[machine->scopes++] = machine->place;
    machine->place = place_in(scope, machine->place);

    bool is_skipped = is_guarded(survey, scope, machine->place);
    if (repeats(instruction)) {
        Copies copies = is_skipped ? NO_COPIES : copies_near(survey, scope, machine->place);
        copies.start = machine->position;
        machine->stacks->loops[machine->loops++] = copies;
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

    Copies* copies = innermost_loop(machine);
    next_copy(copies);
    if (!is_on_a_copy(copies)) {
        machine->loops--;
        return false;
    }
    machine->place.xyz = point_in_copy(scope, copies);
    machine->position = copies->start;
    return true;
}

// Carries out all of any other instruction but its blend, and returns what is to be blended in.
Sample take_operand(Machine* machine, Survey* survey, Instruction instruction,
                    global const Leaf* leaves) {
    global const Leaf* leaf = leaf_of(leaves, instruction);
    uint kind = kind_of(instruction);
    Sample operand = machine->sample;
    if (closes(instruction)) {
        machine->sample = machine->stacks->samples[--machine->brackets];
        if (is_scope(instruction)) {
            machine->place = machine->stacks->places[--machine->scopes];
            operand = finished(kind, leaf, operand, machine->place);
        }
    } else {
        if (opens(instruction)) open_bracket(machine);
        operand = leaf_sample(survey, kind, leaf, machine->place);
    }
    return cuts(instruction) ? as_cutter(survey, operand) : operand;
}

ONE_COPY Reading run_tape(global const Leaf* leaves, global const Instruction* tapes, uint start,
                          float3 p, float kerf) {
    Survey survey = survey_with(0.0f, kerf);
    Stacks stacks;
    Machine machine = machine_at(p, start, &stacks);
    // Without jumps, the next instruction can be on its way while this one runs.
    Instruction following = fetch(tapes + start);
    for (;;) {
        Instruction instruction = SCOPE_DEPTH == 0 ? following : fetch(tapes + machine.position);
        following = fetch(tapes + ++machine.position);
        if (steers(&machine, &survey, instruction, leaves)) continue;
        Sample operand = take_operand(&machine, &survey, instruction, leaves);
        machine.sample = join(&survey, machine.sample, operand, instruction.blend);
        if (instruction.code & LAST) return reading_of(machine.sample, &survey);
    }
}
