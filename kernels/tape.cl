// The interpreter of tapes; src/field/tape.rs describes them.

// A stack that shifts instead of moving an index, so that it stays in registers.
#define PUSH(stack, value)                                                                         \
    do {                                                                                           \
        for (int slot = STACK_SIZE - 1; slot > 0; slot--) stack[slot] = stack[slot - 1];           \
        stack[0] = value;                                                                          \
    } while (0)
#define POP(stack, value)                                                                          \
    do {                                                                                           \
        value = stack[0];                                                                          \
        for (int slot = 1; slot < STACK_SIZE; slot++) stack[slot - 1] = stack[slot];               \
    } while (0)

// One load instead of two.
Instruction fetch(global const Instruction* tape) {
    uint2 words = *(global const uint2*)tape;
    return (Instruction){words.x, as_float(words.y)};
}

// A field of plain chains has no brackets, and these tests compile away.
bool opens(Instruction instruction) { return STACK_SIZE > 0 && (instruction.code & OPEN); }
bool closes(Instruction instruction) { return STACK_SIZE > 0 && (instruction.code & CLOSE); }

global const Leaf* leaf_of(global const Leaf* leaves, Instruction instruction) {
    return leaves + (instruction.code & LEAF_MASK);
}

// The instruction's leaf, with its sign, at an offset from the leaf's origin.
float operand_at(Instruction instruction, global const Leaf* leaf, float3 offset) {
    float value = leaf_value(instruction.code >> KIND_SHIFT & KIND_MASK, leaf, offset);
    return as_float(as_uint(value) ^ (instruction.code & NEGATE));
}

// The smooth minimum for a positive width, and the smooth maximum for a negative one.
float blend(float a, float b, float width) {
    float overlap = max(fabs(width) - fabs(a - b), 0.0f);
    return (width > 0.0f ? min(a, b) : max(a, b)) - native_divide(0.25f * overlap * overlap, width);
}

typedef struct {
    float value;
    float stack[STACK_SIZE + 1];
} Machine;

// Carries out all of an instruction but its blend, and returns what is to be blended in.
float take_operand(Machine* machine, Instruction instruction, global const Leaf* leaves, float3 p) {
    if (closes(instruction)) {
        float operand = machine->value;
        POP(machine->stack, machine->value);
        return operand;
    }
    if (opens(instruction)) {
        PUSH(machine->stack, machine->value);
        machine->value = FAR_AWAY;
    }
    global const Leaf* leaf = leaf_of(leaves, instruction);
    return operand_at(instruction, leaf, p - leaf->origin.xyz);
}

float run_tape(global const Leaf* leaves, global const Instruction* tape, float3 p) {
    Machine machine = {FAR_AWAY};
    Instruction instruction;
    do {
        instruction = fetch(tape++);
        float operand = take_operand(&machine, instruction, leaves, p);
        machine.value = blend(machine.value, operand, instruction.blend);
    } while (!(instruction.code & LAST));
    return machine.value;
}
