// Finds which operands matter in a cell, after Barbier et al., "Lipschitz Pruning" (Eurographics
// 2025).
//
// Within a ball of radius R, no value moves more than its Lipschitz bound times R from what it is
// at the centre. So where a blend's operands are further apart than its width and those two
// amounts, one of them is the result in the whole ball, and the other can be dropped without
// changing the SDF. Where there are guard boxes, that holds near the surface only.

#include "generated/prune_layout.h"
#include "sdf/interpreter.cl"

// Which operands of an instruction's blend matter in a cell. With no choice it is dropped, and what
// came before stands.
#define ACCUMULATOR_MATTERS 1u
#define OPERAND_MATTERS 2u
#define BOTH_MATTER 3u

// Choices take two bits each. The 64 children of a parent interleave their words.
global uint* choice_word(global uint* choices, uint position) {
    return choices + 64 * (position / CHOICES_PER_WORD);
}
uint choice_shift(uint position) { return 2 * (position % CHOICES_PER_WORD); }

// A value above `levels.y` or below `levels.x` cannot shape the SDF in the ball, whatever it is
// blended with. Without that test, shapes in a row would each be kept for being near the next.
uint choose_operand(Distance accumulator, Distance operand, float width, float radius,
                    float2 levels) {
    if (style_of(width) >= MORPH) return BOTH_MATTER;
    // The operands are negated for a maximum, so that the tests below can assume a minimum.
    float a = is_minimum(width) ? accumulator.value : -accumulator.value;
    float b = is_minimum(width) ? operand.value : -operand.value;
    float ceiling = is_minimum(width) ? levels.y : -levels.x;
    float a_drift = HAS_LIPSCHITZ ? accumulator.lipschitz * radius : radius;
    float b_drift = HAS_LIPSCHITZ ? operand.lipschitz * radius : radius;

    if (fabs(a - b) > fabs(width) + a_drift + b_drift)
        return a > b ? OPERAND_MATTERS : ACCUMULATOR_MATTERS;
    if (a - a_drift > ceiling) return OPERAND_MATTERS;
    return b - b_drift > ceiling ? ACCUMULATOR_MATTERS : BOTH_MATTER;
}

typedef struct {
    Distance distance; // the SDF at the centre
    uint undecided;    // blends that a smaller ball could still drop
} PruneResult;

// The tape that a cell is pruned from, and where the choices go.
typedef struct {
    global const Leaf* leaves;
    global const Instruction* pool;
    global uint* choices;
    uint start, length;
    float2 levels;
} PruneInput;

// Runs an instruction that blends an operand in, and returns its choice.
uint record_choice(const PruneInput* input, VmState* vm, EvalContext* context,
                   Instruction instruction, uint* undecided) {
    Distance operand = eval_operand(vm, context, instruction, input->leaves), before = vm->distance;
    uint choice =
        choose_operand(before, operand, width_of(instruction), context->radius, input->levels);
    bool is_apart = fabs(before.value - operand.value) > fabs(width_of(instruction));
    *undecided += choice == BOTH_MATTER && is_apart && style_of(width_of(instruction)) < MORPH;
    vm->distance = join(context, before, operand, width_of(instruction));
    return choice;
}

// Runs a tape without domain ops at the ball's centre, and notes a choice on each blend. If it
// `is_repeated`, only the instructions that have a choice already are run.
PruneResult classify_straight(const PruneInput* input, float3 centre, EvalContext* context,
                              bool is_repeated) {
    VmStacks stacks;
    VmState vm = vm_start(centre, 0, &stacks);
    uint undecided = 0;
    for (uint first = 0; first < input->length; first += CHOICES_PER_WORD) {
        global uint* word = choice_word(input->choices, first);
        uint left = min(input->length - first, CHOICES_PER_WORD), choices = 0;
        for (uint due = is_repeated ? *word : UINT_MAX >> (32 - 2 * left); due;) {
            uint shift = (31 - clz(due & -due)) & ~1u;
            due &= ~(BOTH_MATTER << shift);
            Instruction instruction = fetch(input->pool, input->start + first + shift / 2);
            uint choice = record_choice(input, &vm, context, instruction, &undecided);
            bool is_idle =
                choice == ACCUMULATOR_MATTERS && !opens(instruction) && !closes(instruction);
            choices |= (is_idle ? 0 : choice) << shift;
        }
        *word = choices;
    }
    return (PruneResult){vm.distance, undecided};
}

// The same with domain ops. What a repeat runs several times matters if it does in any copy, and
// what is skipped does not.
PruneResult classify_with_ops(const PruneInput* input, float3 centre, EvalContext* context) {
    for (uint position = 0; position < input->length; position += CHOICES_PER_WORD) {
        *choice_word(input->choices, position) = 0;
    }
    VmStacks stacks;
    VmState vm = vm_start(centre, 0, &stacks);
    uint undecided = 0;
    while (vm.position < input->length) {
        uint position = vm.position++;
        Instruction instruction = fetch(input->pool, input->start + position);
        if (!run_control(&vm, context, instruction, input->leaves)) {
            uint choice = record_choice(input, &vm, context, instruction, &undecided);
            *choice_word(input->choices, position) |= choice << choice_shift(position);
        } else if (enters(instruction) && repeats(instruction) &&
                   innermost_loop(&vm)->leaves_some_out) {
            for (uint inner = position + 1; inner <= position + body_length(instruction); inner++) {
                *choice_word(input->choices, inner) |= BOTH_MATTER << choice_shift(inner);
            }
        }
    }
    return (PruneResult){vm.distance, undecided};
}
