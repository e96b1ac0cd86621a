/* The functions in which programs and their runtimes wait for locks that libc knows nothing of. */
#pragma once

#include "model/profile.h"

/* A wait further down than this is in code that a lock function called back. */
enum {
    DEEPEST_LOCK_FRAME = 24
};

/* If a wait inside this function is one for a lock, what to call the lock. Else NULL. */
const char *lock_function_kind(const char *function);

/* Whether it is inside such a function. If that is a R/W lock's, `access` says which side. */
bool stack_is_in_lock(const struct profile *profile, int64_t stack, const char **access);

/* The stack from the caller of its outermost lock function outward; else from its own code. */
int64_t stack_outside_lock(const struct profile *profile, int64_t stack);
