/* For code that also runs inside measured programs, where libsojourn defines the sjp_ functions. */
#pragma once

#include "base/macros.h"

#include <errno.h>

EXPORTED __attribute__((weak)) bool sjp_may_call_kernel(void);
EXPORTED __attribute__((weak)) bool sjp_with_descriptor(void (*work)(void *context), void *context);

/* False if a seccomp filter might punish a system call of ours. */
static inline bool may_call_kernel(void)
{
    return !sjp_may_call_kernel || sjp_may_call_kernel();
}

/*
 * Runs `work`, which closes all that it opens, so that the program cannot notice. It may be run in
 * another thread, or not at all, which sets errno.
 */
static inline void with_descriptor(void (*work)(void *context), void *context)
{
    if (!sjp_with_descriptor)
        work(context);
    else if (!sjp_with_descriptor(work, context))
        errno = EPERM;
}
