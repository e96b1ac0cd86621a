/* The tool interface of OpenMP 5. The few declarations are the standard's: GCC has no header. */
#pragma once

#include "agents/process/openmp.h"

enum {
    CALLBACK_PARALLEL_BEGIN = 3,
    CALLBACK_PARALLEL_END = 4,
    CALLBACK_TASK_SCHEDULE = 6,
    CALLBACK_IMPLICIT_TASK = 7,
    CALLBACK_WAIT = 16,
    CALLBACK_MUTEX_RELEASED = 17,
    CALLBACK_LOCK_INIT = 24,
    CALLBACK_MUTEX_ACQUIRE = 26,
    CALLBACK_MUTEX_ACQUIRED = 27,
    SCOPE_BEGIN = 1,
    TASK_IMPLICIT = 2,
};

union tool_data {
    uint64_t value;
    void *pointer;
};

typedef void any_function(void);
typedef int callback_setter(int callback, any_function *function);

/*
 * A section's tool data is its parent region, or with this bit its `struct section`. Sections have
 * no frame of ours to live in, so there is room for only so many at once.
 */
enum {
    TOOL_HAS_SECTION = 1,
    TOOL_SECTIONS = 64,
};

static inline struct section *tool_section(const union tool_data *data)
{
    return data && data->value & TOOL_HAS_SECTION
               ? (struct section *)(data->value - TOOL_HAS_SECTION)
               : NULL;
}

/* NULL without the lock agent. `runtime` is an address in the OpenMP library. */
__attribute__((weak, visibility("hidden"))) void locks_set_callbacks(callback_setter *set,
                                                                     const void *runtime);
