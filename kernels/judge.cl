// Finds what matters in a cell, after Barbier et al., "Lipschitz Pruning" (Eurographics 2025).
//
// Within a ball of radius R no value moves more than its slope times R from what it is at the
// centre. So where a blend's operands are further apart than its width and those two amounts, one
// of them is the result in the whole ball, and the other can be dropped without changing the field.
// Where there are guards, that holds near the surface only.

// Which operands of an instruction's blend matter in a cell. With no verdict it is dropped, and
// what came before stands.
#define ACCUMULATOR_MATTERS 1u
#define OPERAND_MATTERS 2u
#define BOTH_MATTER 3u

// Verdicts take two bits each. The 64 children of a parent interleave their words.
global uint* verdict_word(global uint* verdicts, uint position) {
    return verdicts + 64 * (position / VERDICTS_PER_WORD);
}
uint verdict_shift(uint position) { return 2 * (position % VERDICTS_PER_WORD); }

// A value above `levels.y` or below `levels.x` cannot shape the field in the ball, whatever it is
// blended with. Without that test, shapes in a row would each be kept for being near the next.
uint verdict_on(Sample accumulator, Sample operand, float width, float radius, float2 levels) {
    if (style_of(width) >= MORPH) return BOTH_MATTER;
    // As for a minimum.
    float a = is_minimum(width) ? accumulator.value : -accumulator.value;
    float b = is_minimum(width) ? operand.value : -operand.value;
    float ceiling = is_minimum(width) ? levels.y : -levels.x;
    float a_drift = HAS_SLOPES ? accumulator.slope * radius : radius;
    float b_drift = HAS_SLOPES ? operand.slope * radius : radius;

    if (fabs(a - b) > fabs(width) + a_drift + b_drift)
        return a > b ? OPERAND_MATTERS : ACCUMULATOR_MATTERS;
    if (a - a_drift > ceiling) return OPERAND_MATTERS;
    return b - b_drift > ceiling ? ACCUMULATOR_MATTERS : BOTH_MATTER;
}

typedef struct {
    Sample sample;  // the field at the centre
    uint undecided; // blends that a smaller ball could still drop
} Judgement;

// What a cell is judged by.
typedef struct {
    global const Leaf* leaves;
    global const Instruction* tape;
    global uint* verdicts;
    uint length;
    float2 levels;
} Trial;

// Carries out an instruction that blends an operand in, and returns its verdict.
uint hear(const Trial* trial, Machine* machine, Survey* survey, Instruction instruction,
          uint* undecided) {
    Sample operand = take_operand(machine, survey, instruction, trial->leaves),
           before = machine->sample;
    uint verdict = verdict_on(before, operand, instruction.blend, survey->radius, trial->levels);
    bool is_apart = fabs(before.value - operand.value) > fabs(instruction.blend);
    *undecided += verdict == BOTH_MATTER && is_apart && style_of(instruction.blend) < MORPH;
    machine->sample = join(survey, before, operand, instruction.blend);
    return verdict;
}

// Runs a tape without scopes at the ball's centre, and notes a verdict on each blend. If it
// `is_thinned`, only the instructions that have a verdict already are run.
Judgement judge_straight(const Trial* trial, float3 centre, Survey* survey, bool is_thinned) {
    Stacks stacks;
    Machine machine = machine_at(centre, 0, &stacks);
    uint undecided = 0;
    for (uint first = 0; first < trial->length; first += VERDICTS_PER_WORD) {
        global uint* word = verdict_word(trial->verdicts, first);
        uint left = min(trial->length - first, VERDICTS_PER_WORD), verdicts = 0;
        for (uint due = is_thinned ? *word : UINT_MAX >> (32 - 2 * left); due;) {
            uint shift = (31 - clz(due & -due)) & ~1u;
            due &= ~(BOTH_MATTER << shift);
            Instruction instruction = fetch(trial->tape + first + shift / 2);
            uint verdict = hear(trial, &machine, survey, instruction, &undecided);
            bool is_idle =
                verdict == ACCUMULATOR_MATTERS && !opens(instruction) && !closes(instruction);
            verdicts |= (is_idle ? 0 : verdict) << shift;
        }
        *word = verdicts;
    }
    return (Judgement){machine.sample, undecided};
}

// The same with scopes. What a repeat runs several times matters if it does in any copy, and what
// is skipped does not.
Judgement judge_scoped(const Trial* trial, float3 centre, Survey* survey) {
    for (uint position = 0; position < trial->length; position += VERDICTS_PER_WORD) {
        *verdict_word(trial->verdicts, position) = 0;
    }
    Stacks stacks;
    Machine machine = machine_at(centre, 0, &stacks);
    uint undecided = 0;
    while (machine.position < trial->length) {
        uint position = machine.position++;
        Instruction instruction = fetch(trial->tape + position);
        if (!steers(&machine, survey, instruction, trial->leaves)) {
            uint verdict = hear(trial, &machine, survey, instruction, &undecided);
            *verdict_word(trial->verdicts, position) |= verdict << verdict_shift(position);
        } else if (enters(instruction) && repeats(instruction) &&
                   innermost_loop(&machine)->leaves_some_out) {
            for (uint inner = position + 1; inner <= position + body_length(instruction); inner++) {
                *verdict_word(trial->verdicts, inner) |= BOTH_MATTER << verdict_shift(inner);
            }
        }
    }
    return (Judgement){machine.sample, undecided};
}
