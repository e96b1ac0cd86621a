/* Interposing on a function of libc, and calling on to it. */
#pragma once

#include "base/macros.h"

#include <dlfcn.h>

/*
 * Defines next_NAME(), the definition that ours hides. It is looked up on first use, since another
 * library's constructor may call before ours has run.
 */
#define DEFINE_NEXT(name)                          \
    static __typeof__(name) *next_##name(void)     \
    {                                              \
        static void *found;                        \
        if (UNLIKELY(!LOAD(found)))                \
            STORE(found, dlsym(RTLD_NEXT, #name)); \
        return (__typeof__(name) *)LOAD(found);    \
    }
