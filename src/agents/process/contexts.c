/* Tells the runtime of coroutines' stacks, on which it must not count on room. */
#include "agents/interpose.h"
#include "runtime/stacks/bounds.h"

#include <ucontext.h>

DEFINE_NEXT(swapcontext)
DEFINE_NEXT(setcontext)

/* The first switch finds both: the stack that it leads to may be too small for the loader. */
static void before_switch(const ucontext_t *next)
{
    next_swapcontext();
    next_setcontext();
    sjp_stack_note_other(&next->uc_stack);
}

EXPORTED int swapcontext(ucontext_t *current, const ucontext_t *next)
{
    before_switch(next);
    return next_swapcontext()(current, next);
}

EXPORTED int setcontext(const ucontext_t *next)
{
    before_switch(next);
    return next_setcontext()(next);
}
