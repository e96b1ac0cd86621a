/*
 * Call stacks, as two tables. A stack is a frame and the stack of its caller, so stacks share their
 * outer parts and a record holds a whole one in an integer. Both tables are interned: equal frames,
 * and equal stacks, have the same index.
 */
#pragma once

#include "base/macros.h"

#define FRAME_NATIVE "native"
#define FRAME_INLINED "inlined"
#define FRAME_JIT "jit"
#define FRAME_PYTHON "python"
#define FRAME_RUBY "ruby"
#define FRAME_JAVASCRIPT "javascript"
#define FRAME_KERNEL "kernel"
#define FRAME_MARKER "marker" /* No code, but a remark such as "[stack cut]". */

#define NOT_SAMPLED "[not sampled]"

struct frame {
    const char *function;
    const char *module; /* The file's full path. */
    const char *file;
    int64_t line;
    int64_t offset;   /* In the function, for the call sites of locks; else UNKNOWN. */
    const char *kind; /* One of the FRAME_ names, or a language. */
};

struct stack {
    int64_t frame;
    int64_t caller; /* An earlier stack, or UNKNOWN at the root. */
};

struct profile;

/* Each gives the record's index, or UNKNOWN without memory. A frame's texts are copied. */
int64_t profile_frame(struct profile *profile, const struct frame *frame);
int64_t profile_stack(struct profile *profile, int64_t frame, int64_t caller);

/* A stack's innermost frame, and the rest of it. */
const struct frame *stack_frame(const struct profile *profile, int64_t stack);
int64_t stack_caller(const struct profile *profile, int64_t stack);

/* Whether it is the program's code, and not the kernel's, a language's standard library or ours. */
bool frame_is_own_code(const struct frame *frame);

/* Whether it is Python, Ruby or JavaScript. */
bool frame_is_interpreted(const struct frame *frame);

/* The stack from its innermost frame of own code outward; all of it if it has none. */
int64_t stack_own_code(const struct profile *profile, int64_t stack);

/* The function of that frame, or NULL without a stack. */
const char *stack_own_function(const struct profile *profile, int64_t stack);

bool frame_is_marker(const struct frame *frame);
bool frame_is_in_mpi_library(const struct frame *frame);
bool frame_is_in_openmp_runtime(const struct frame *frame);

/* Whether it is in an OpenMP runtime, or in the body of a parallel section. */
bool frame_is_of_openmp(const struct frame *frame);
