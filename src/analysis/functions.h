/*
 * Sampled time by function. A sample counts once for a function, however often that is on its
 * stack. It goes to the caller of the outermost call, and to the callee and the line of the
 * innermost. So a function's callers add up to its total, and so do its callees with its self time.
 */
#pragma once

#include "analysis/leaders.h"
#include "model/profile.h"

struct function_line {
    const char *file; /* NULL for none. */
    int64_t line;
    int64_t ns;
};

enum {
    HOTTEST_LINES = 3
};

struct function_time {
    const char *function;
    const char *module;
    int64_t self_ns;
    int64_t total_ns;
    const char *state; /* With the cause, what most of the total was spent in. */
    const char *cause;
    struct function_line lines[HOTTEST_LINES]; /* Hottest first. */
    bool is_own_code;
    bool selected;
};

struct neighbour {
    int64_t function; /* One that is selected. */
    bool is_caller;
    int64_t other; /* UNKNOWN as the caller of a stack's root. */
    int64_t ns;
    int64_t
        recursive_ns; /* In calls between its outermost and its innermost: no part of the sum. */
};

struct functions {
    ARRAY(struct function_time) each;
    size_t *order;                      /* Of `each`: the largest total first. */
    ARRAY(struct neighbour) neighbours; /* By function, callers first, the largest first. */
    int64_t total_ns;
    int64_t idle_ns; /* That was left out. */
};

/*
 * From the wall samples, or if there are none from the CPU samples. `pattern`, which may be NULL,
 * selects functions. False without memory; free it either way.
 */
bool functions_build(struct functions *functions, const struct profile *profile, bool with_idle,
                     const char *pattern);
void functions_free(struct functions *functions);
