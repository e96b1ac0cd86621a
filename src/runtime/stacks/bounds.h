/*
 * What is known to be stack. A thread may be running on a coroutine's or a signal stack, whose ends
 * we cannot know, and whose last frame may have unwind rules that point beyond it.
 */
#pragma once

#include "base/macros.h"

#include <signal.h>

enum {
    SMALLEST_PAGE_BYTES = 4096
};

struct stack_bounds {
    uintptr_t low;
    uintptr_t high;
};

/* Of the stack that the thread was given. Empty if that is not known. */
extern EXPORTED __thread struct stack_bounds sjp_thread_stack
    __attribute__((tls_model("initial-exec")));

/* In a new thread, which asked for that many bytes. */
void stack_bounds_set(size_t size);

/* Sets them if this is the stack that the kernel made for the process. */
void stack_bounds_find_main(void);

/* Whether all from the live `sp` up to `end` can be read, as far as that is known for free. */
static ALWAYS_INLINE bool stack_is_known(uintptr_t sp, uintptr_t end)
{
    return LIKELY(end - sp <= -sp % SMALLEST_PAGE_BYTES) ||
           (sp >= sjp_thread_stack.low && sp <= end && end <= sjp_thread_stack.high);
}

/* Whether a word above the live `sp` can be read. Asks the kernel if need be. */
bool stack_can_read(uintptr_t sp, const uintptr_t *word);

/* The thread is about to run on this one, which may be an array in one of its own frames. */
EXPORTED void sjp_stack_note_other(const stack_t *stack);

/* Runs `work` here if the thread's own stack has room for it, and else as sjp_on_own_stack does. */
bool with_stack_room(void (*work)(void *context), void *context);
