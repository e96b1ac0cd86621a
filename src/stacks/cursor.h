/* A place in a thread's stack, and the step from there to the caller. */
#pragma once

#include "stacks/rule.h"
#include "stacks/space.h"

enum {
    WINDOW_LIMIT_BYTES = 32 << 10
};

/* The part of the stack that is at hand: the snapshot's copy, or what was last read. */
struct stack_window {
    const struct thread_snapshot *snapshot;
    const char *bytes;
    uint64_t start;
    size_t size;
    char *buffer; /* Of WINDOW_LIMIT_BYTES. */
    uint64_t top; /* How far up an earlier walk of the thread had to read, or 0. */
};

static inline struct stack_window stack_window_of(const struct thread_snapshot *snapshot,
                                                  char *buffer)
{
    return (struct stack_window){snapshot, snapshot->bytes, snapshot->registers.values[REGISTER_SP],
                                 snapshot->size, buffer};
}

struct cursor {
    struct space *space;
    struct stack_window *window;
    struct registers registers;
    uint64_t floor; /* sp; or a bound below it, where a frame record has left it unknown. */
    bool is_return;

    /* From cursor_locate. */
    struct mapping *mapping;
    struct module *module; /* NULL in generated code. */
    uint64_t address;      /* In the module, if there is one. */
    struct rule *rule;     /* NULL in generated code. */
};

bool cursor_read(const struct cursor *cursor, uint64_t address, uint64_t *word);

/* The same, with 0 for a word that cannot be read. */
static inline uint64_t cursor_word(const struct cursor *cursor, uint64_t address)
{
    uint64_t word;
    return cursor_read(cursor, address, &word) ? word : 0;
}

/* Finds the code at the pc. False if there is none, or if no call can have returned there. */
bool cursor_locate(struct cursor *cursor);

/* Moves to the caller, and locates it. Where that fails the cursor is spoilt. */
bool cursor_step(struct cursor *cursor);

static inline enum rule_kind cursor_kind(const struct cursor *cursor)
{
    return cursor->rule ? cursor->rule->kind : RULE_RECORD;
}

/* Without the upper bits, which pointer authentication signs. */
static inline uint64_t cursor_plain_address(uint64_t address)
{
    return REGISTER_SP == X86_SP ? address : address & ((UINT64_C(1) << 48) - 1);
}
