/*
 * The calling thread's stack, at a few nanoseconds a frame.
 *
 * libgcc's unwinder takes a microsecond, and must be loaded with malloc, which may be the very
 * thing that is locking. Here each return address has its rule worked out once from .eh_frame.
 * A frame that needs more than such a rule, as a signal's does, ends the stack.
 */
#pragma once

#include "base/macros.h"

/* A caller's registers, as they will be when the call returns. */
struct call_frame {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

#define CALLER_PC() ((uintptr_t)__builtin_return_address(0))
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#define CALLER_FP() (*(uintptr_t *)__builtin_frame_address(0))
#define CALLER_FRAME() ((struct call_frame){CALLER_PC(), CALLER_SP(), CALLER_FP()})

enum unwind_flags {
    UNWIND_USABLE = 1,
    UNWIND_FROM_FP = 2,
    UNWIND_MAY_WRAP = 4, /* The function is small enough to do nothing but pass a call on. */
};

/* How to get from a frame to its caller's. The slots are offsets from the caller's sp. */
struct unwind_rule {
    uint32_t frame_bytes : 24;
    uint32_t flags : 8;
    int16_t return_slot; /* In words, as is the next. */
    int16_t fp_slot;     /* 0 if the function leaves that register alone. */
};

/* Reads the rule from the tables of the file. `function` gets its start, or 0. */
struct unwind_rule unwind_read_rule(uintptr_t pc, uintptr_t *function);

/* Fills `frames`, at least one, and counts them. */
size_t unwind(struct call_frame frame, uint64_t *frames, size_t limit);

/*
 * The same, up to the first function that is no wrapper, and with a 0 after it if there is room.
 * Sets `doubtful` if there is a frame that unwind_learn_pair has not looked at.
 */
size_t unwind_wrappers(const struct call_frame *caller, uint64_t *frames, size_t limit,
                       bool *doubtful);

/* Given the frames of an acquisition and its release: a function in both is no wrapper. */
void unwind_learn_pair(const uint64_t *frames, size_t limit, struct call_frame release);

/* After code has been unloaded. */
void unwind_forget(void);
