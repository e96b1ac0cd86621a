/* What a function's machine code tells of its frame and of its calls. */
#pragma once

#include "stacks/instruction.h"
#include "stacks/module.h"

/* Depths count down from the sp with which the function was entered. */
struct frame_shape {
    int64_t depth;        /* Of sp. */
    int64_t fp_depth;     /* Of where the frame pointer points; UNKNOWN until it is set. */
    int64_t saved_fp;     /* Of the caller's frame pointer; UNKNOWN if it is not saved. */
    int64_t saved_return; /* The same for the return address. */
    /* How much lower sp may be, through realignment or alloca: before fp was set, and after. */
    int64_t slack_above_fp;
    int64_t slack_below_fp;
};

enum {
    ALLOCA_LIMIT_BYTES = 1 << 20
};

/* The frame just before the instruction at `address` runs. False if the code cannot be followed. */
bool code_shape(const struct module *module, const struct extent *function, uint64_t address,
                struct frame_shape *shape);

/* Calls `visit` with each instruction and its address, until it returns false. False if it cannot.
 */
bool code_visit(const struct module *module, const struct extent *function,
                bool (*visit)(void *context, const struct instruction *, uint64_t address),
                void *context);

/* Where a call goes: to `target`, or to what `slot` holds, as through the PLT. Both may be 0. */
struct callee {
    uint64_t target;
    uint64_t slot;
};

struct callee code_callee(const struct module *module, const struct instruction *call);

/* The call that returns to an address, given the bytes before it. False if there is none. */
bool code_call_before(const struct module *module, const uint8_t before[INSTRUCTION_LIMIT_BYTES],
                      uint64_t address, struct instruction *call);
