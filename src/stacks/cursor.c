#include "stacks/cursor.h"

#include <string.h>

enum {
    USUAL_READ_BYTES = 4 << 10,
    SAVED_AREA_BYTES = 256, /* Registers are saved this close below a return address. */
};

#if defined(__x86_64__)
#define SIGNAL_CONTEXT_AT offsetof(ucontext_t, uc_mcontext)
#define CONTEXT_WORDS (REG_RIP + 1)
#else
#define SIGNAL_CONTEXT_AT (128 + offsetof(ucontext_t, uc_mcontext))
#define CONTEXT_WORDS (offsetof(mcontext_t, pstate) / 8)
#endif

static bool window_has(const struct stack_window *window, uint64_t address)
{
    return window->size >= sizeof(uint64_t) &&
           address - window->start <= window->size - sizeof(uint64_t);
}

/* Up to the root if that is near. A large frame's middle is never read. */
static void move_window(struct stack_window *window, uint64_t address, uint64_t floor)
{
    uint64_t below = address - floor;
    window->start = address - (below < SAVED_AREA_BYTES ? below
                               : address < floor        ? 0
                                                        : SAVED_AREA_BYTES);
    size_t size = window->top - window->start;
    if (window->top < address + sizeof(uint64_t) || size > WINDOW_LIMIT_BYTES)
        size = USUAL_READ_BYTES;
    /* Through the thread, since the process's first may have ended. */
    const struct thread_snapshot *snapshot = window->snapshot;
    window->bytes = window->buffer;
    window->size = process_read(snapshot->tid ? snapshot->tid : snapshot->pid, window->start,
                                window->buffer, size);
}

bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *word)
{
    struct stack_window *window = cursor->window;
    if (UNLIKELY(!window_has(window, address))) {
        if (window->snapshot->stopped)
            move_window(window, address, cursor->floor);
        if (!window_has(window, address))
            return false;
    }
    memcpy(word, window->bytes + (address - window->start), sizeof(*word));
    return true;
}

bool cursor_locate(struct cursor *cursor)
{
    uint64_t pc = cursor->registers.values[REGISTER_PC];
    uint64_t inside = pc - cursor->is_return;
    if (!cursor->mapping || !extent_has(&cursor->mapping->extent, inside))
        cursor->mapping = space_find(cursor->space, inside);
    if (!cursor->mapping)
        return false;

    cursor->module = cursor->mapping->module;
    cursor->address = pc - cursor->mapping->bias;
    cursor->rule =
        cursor->module ? rule_at(cursor->module, cursor->address, cursor->is_return) : NULL;
    return cursor_kind(cursor) != RULE_INVALID;
}

static bool evaluate(const struct cursor *cursor, struct location location, uint64_t cfa,
                     uint64_t *value)
{
    if (location.base != BASE_CFA && !registers_have(&cursor->registers, location.base))
        return false;
    *value = (location.base == BASE_CFA ? cfa : cursor->registers.values[location.base]) +
             location.offset;
    return !location.is_loaded || cursor_read(cursor, *value, value);
}

static bool find_cfa(const struct cursor *cursor, const struct rule *rule, uint64_t *cfa)
{
    const struct registers *registers = &cursor->registers;
    if (evaluate(cursor, rule->cfa, 0, cfa)) {
        *cfa += rule->cfa_offset;
        return true;
    }

    /* Where sp is lost, fp points at the slot in which this frame saved its caller's. */
    if (registers_have(registers, REGISTER_SP) || !registers_have(registers, REGISTER_FP))
        return false;
    for (const struct saved_register *saved = rule->saved; saved < rule->saved + rule->saved_count;
         saved++) {
        *cfa = registers->values[REGISTER_FP] - saved->location.offset;
        if (saved->number == REGISTER_FP && saved->location.base == BASE_CFA)
            return true;
    }
    return false;
}

static bool apply(struct cursor *cursor, const struct rule *rule)
{
    struct registers *registers = &cursor->registers;
    uint64_t cfa;
    uint64_t pc;
    /* Each step goes up the stack, but for that from a leaf which has no frame. */
    if (!find_cfa(cursor, rule, &cfa) || cfa < cursor->floor + cursor->is_return ||
        !evaluate(cursor, rule->return_address, cfa, &pc))
        return false;

    uint64_t values[SAVED_LIMIT];
    uint64_t known_bits = registers->known & rule->kept;
    for (unsigned i = 0; i < rule->saved_count; i++) {
        const struct saved_register *saved = &rule->saved[i];
        /* In an epilogue the slot is already below sp, and the register is restored. */
        bool restored = saved->location.base == BASE_CFA && saved->location.is_loaded &&
                        cfa + saved->location.offset < cursor->floor;
        values[i] = 0;
        if (evaluate(cursor, restored ? (struct location){saved->number} : saved->location, cfa,
                     &values[i]))
            known_bits |= UINT64_C(1) << saved->number;
    }

    for (unsigned i = 0; i < rule->saved_count; i++)
        registers->values[rule->saved[i].number] = values[i];
    registers->known = known_bits;
    registers_set(registers, REGISTER_PC, cursor_plain_address(pc));
    /* On aarch64 a frame record can be anywhere in its frame. */
    if (rule->kind != RULE_RECORD || REGISTER_SP == X86_SP)
        registers_set(registers, REGISTER_SP, cfa);
    cursor->floor = cfa;
    cursor->is_return = true;
    return cursor_locate(cursor);
}

/* The handler may have run on a stack of its own. */
static bool leave_signal(struct cursor *cursor)
{
    const struct registers *registers = &cursor->registers;
    uint64_t words[CONTEXT_WORDS];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (!registers_have(registers, REGISTER_SP) ||
            !cursor_read(cursor, cursor->floor + SIGNAL_CONTEXT_AT + 8 * i, &words[i]))
            return false;
    }

    mcontext_t context;
    memcpy(&context, words, sizeof(words));
    cursor->registers = registers_from_context(&context);
    cursor->floor = registers->values[REGISTER_SP];
    cursor->is_return = false;
    return cursor_locate(cursor);
}

/* asmcgocall has noted the goroutine, and how far below the top of its stack it left off. */
static bool return_to_goroutine(struct cursor *cursor, const struct rule *rule)
{
    uint64_t goroutine;
    uint64_t depth;
    uint64_t top;
    if (!cursor_read(cursor, cursor->floor + rule->goroutine_at, &goroutine) ||
        !cursor_read(cursor, cursor->floor + rule->depth_at, &depth))
        return false;

    /* There is none if it was on the thread's own stack already, and then that is the old sp. */
    if (goroutine && !cursor_read(cursor, goroutine + sizeof(top), &top))
        return false;
    cursor->floor = goroutine ? top - depth : depth;
    cursor->is_return = false;
    registers_set(&cursor->registers, REGISTER_SP, cursor->floor);
    return true;
}

bool cursor_step(struct cursor *cursor)
{
    const struct rule *rule = cursor->rule ? cursor->rule : &rule_of_record;
    switch (rule->kind) {
    case RULE_TABLE:
        return (!rule->leaves_for_c || return_to_goroutine(cursor, rule)) && apply(cursor, rule);
    case RULE_RECORD:
        return apply(cursor, rule);
    case RULE_SIGNAL:
        return leave_signal(cursor);
    case RULE_CODE: {
        /* Code that is jumped to, as an interpreter's handlers are, runs in another's frame. */
        struct cursor before = *cursor;
        if (apply(cursor, rule))
            return true;
        *cursor = before;
        return apply(cursor, &rule_of_record);
    }
    default:
        return false;
    }
}
