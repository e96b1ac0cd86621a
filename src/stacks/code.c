#include "stacks/code.h"

#include <string.h>

enum {
    FUNCTION_LIMIT_BYTES = 4 << 20,
    CALL_LIMIT_BYTES = 8,
};

bool code_visit(const struct module *module, const struct extent *function,
                bool (*visit)(void *context, const struct instruction *, uint64_t address),
                void *context)
{
    size_t size = function->end - function->start;
    uint8_t *code = size <= FUNCTION_LIMIT_BYTES ? malloc(size) : NULL;
    bool followed = code && module_read(module, function->start, code, size) == size;

    struct instruction instruction;
    for (size_t at = 0; followed && at < size; at += instruction.size) {
        followed = instruction_decode(code + at, size - at, function->start + at, &instruction);
        if (followed && !visit(context, &instruction, function->start + at))
            break;
    }
    free(code);
    return followed;
}

/* One pass in order of address. A forward jump says how deep the stack is where it lands. */
struct sweep {
    const struct extent *function;
    uint64_t wanted;
    int64_t depth_at_wanted;
    struct frame_shape shape;
    struct map depth_at;
    int64_t body_depth; /* For code to which no earlier jump leads: a case, a loop, a catch. */
    int64_t limit;
    bool falls_through;
};

static void follow_flow(struct sweep *sweep, const struct instruction *instruction)
{
    int64_t depth = sweep->shape.depth;
    bool stays =
        instruction->effect != EFFECT_CALL && extent_has(sweep->function, instruction->target);
    int64_t *slot = stays ? map_at(&sweep->depth_at, instruction->target, 0) : NULL;
    if (slot && !known(*slot))
        *slot = depth;

    /* A call may have pushed arguments, and a tail call has undone the frame. */
    if (depth > 0 && (instruction->effect != EFFECT_CALL || !sweep->body_depth))
        sweep->body_depth = depth;
}

static void follow_stack(struct sweep *sweep, const struct instruction *instruction)
{
    struct frame_shape *shape = &sweep->shape;
    int64_t slack = 0;
    switch (instruction->effect) {
    case EFFECT_GROW:
        shape->depth += instruction->amount;
        break;
    case EFFECT_ALIGN:
        slack = clamp64(instruction->amount, 0, ALLOCA_LIMIT_BYTES);
        break;
    case EFFECT_DYNAMIC:
        /* GCC leaves a realigned frame through another register, once fp is popped. */
        slack = shape->depth < shape->fp_depth ? 0 : ALLOCA_LIMIT_BYTES;
        break;
    case EFFECT_SET_FP:
        if (!known(shape->fp_depth))
            shape->fp_depth = shape->depth - instruction->amount;
        break;
    case EFFECT_FROM_FP:
        if (known(shape->fp_depth))
            shape->depth = shape->fp_depth - instruction->amount;
        break;
    case EFFECT_LIMIT_FROM_SP:
        sweep->limit = shape->depth + instruction->amount;
        break;
    case EFFECT_LOWER_LIMIT:
        sweep->limit = add_known(sweep->limit, known(sweep->limit) ? instruction->amount : UNKNOWN);
        break;
    case EFFECT_AT_LIMIT:
        shape->depth = known_or(sweep->limit, shape->depth);
        slack = known(sweep->limit) ? 0 : ALLOCA_LIMIT_BYTES;
        sweep->limit = UNKNOWN;
        break;
    default:
        break;
    }

    int64_t *total = known(shape->fp_depth) ? &shape->slack_below_fp : &shape->slack_above_fp;
    *total = min64(*total + slack, ALLOCA_LIMIT_BYTES);
    if (known(instruction->fp_at) && !known(shape->saved_fp))
        shape->saved_fp = shape->depth - instruction->fp_at;
    if (known(instruction->return_at) && !known(shape->saved_return))
        shape->saved_return = shape->depth - instruction->return_at;
}

static bool follow(void *context, const struct instruction *instruction, uint64_t address)
{
    struct sweep *sweep = context;
    int64_t arrived = sweep->falls_through ? sweep->shape.depth : sweep->body_depth;
    sweep->shape.depth = known_or(map_get(&sweep->depth_at, address, 0), arrived);
    if (address == sweep->wanted)
        sweep->depth_at_wanted = sweep->shape.depth;

    enum effect effect = instruction->effect;
    if (effect == EFFECT_CALL || effect == EFFECT_JUMP || effect == EFFECT_BRANCH)
        follow_flow(sweep, instruction);
    else
        follow_stack(sweep, instruction);
    sweep->falls_through = effect != EFFECT_JUMP && effect != EFFECT_STOP;
    return true;
}

/* What lies deeper than sp has not been stored yet, or has been taken back. */
static int64_t if_within(int64_t depth, const struct frame_shape *shape)
{
    return depth <= shape->depth ? depth : UNKNOWN;
}

/* Goes on to the function's end, since a loop can put an alloca after the address. */
bool code_shape(const struct module *module, const struct extent *function, uint64_t address,
                struct frame_shape *shape)
{
    struct sweep sweep = {function,         address,
                          UNKNOWN,          {0, UNKNOWN, UNKNOWN, UNKNOWN},
                          .limit = UNKNOWN, .falls_through = true};
    bool followed = code_visit(module, function, follow, &sweep);
    map_free(&sweep.depth_at);

    *shape = sweep.shape;
    shape->depth = sweep.depth_at_wanted;
    shape->fp_depth = if_within(shape->fp_depth, shape);
    shape->saved_fp = if_within(shape->saved_fp, shape);
    shape->saved_return = if_within(shape->saved_return, shape);
    return followed && shape->depth >= 0;
}

struct callee code_callee(const struct module *module, const struct instruction *call)
{
    uint8_t stub[INSTRUCTION_LIMIT_BYTES];
    size_t size = call->target ? module_read(module, call->target, stub, sizeof(stub)) : 0;
    uint64_t slot = size ? instruction_stub_slot(stub, size, call->target) : call->slot;
    return (struct callee){call->target, slot};
}

static bool is_code(const struct module *module, uint64_t address)
{
    FOR_EACH(segment, &module->segments) {
        if ((segment->p_flags & PF_X) && address - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* The end of a longer instruction can look like a short call, so one that names its target wins. */
bool code_call_before(const struct module *module, const uint8_t before[INSTRUCTION_LIMIT_BYTES],
                      uint64_t address, struct instruction *call)
{
    bool found = false;
    for (unsigned size = 2; size <= CALL_LIMIT_BYTES; size++) {
        struct instruction each;
        if (!instruction_decode(before + INSTRUCTION_LIMIT_BYTES - size, size, address - size,
                                &each) ||
            each.effect != EFFECT_CALL || each.size != size ||
            (each.target && !is_code(module, each.target)))
            continue;
        *call = each;
        found = true;
        if (each.target || each.slot)
            break;
    }
    return found;
}
