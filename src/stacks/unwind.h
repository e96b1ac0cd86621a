/*
 * Walks a copy of a thread's stack with its code's unwinding tables, so that programs need no frame
 * pointers. Code without tables, such as a JIT's, is taken to keep one.
 */
#pragma once

#include "stacks/images.h"

#include <asm/perf_regs.h>

/* perf writes registers in the order of their bits. */
#if defined(__x86_64__)
#define UNWIND_REGISTER_MASK (1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP)
#else
#define UNWIND_REGISTER_MASK (UINT64_C(15) << PERF_REG_ARM64_X29)
#endif

struct registers {
    uint64_t frame;
#if !defined(__x86_64__)
    uint64_t link;
#endif
    uint64_t stack;
    uint64_t instruction;
};

struct stack_copy {
    struct registers registers;
    const char *bytes; /* From the stack pointer up. */
    size_t size;
};

/* Remembers how to leave each address. A zeroed one is ready. */
struct unwinder {
    struct map index_of_address;
    ARRAY(struct unwind_rule) rules;
};

/* Fills `frames`, innermost first, and returns how many there are. */
size_t unwind(struct unwinder *unwinder, struct image *image, const struct stack_copy *copy,
              struct raw_frame *frames, size_t limit);

void unwinder_free(struct unwinder *unwinder);
