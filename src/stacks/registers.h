/* A thread's registers, by DWARF's numbers, and which of them are known. */
#pragma once

#include "base/macros.h"

#include <sys/ucontext.h>

enum {
    X86_FP = 6,
    X86_SP = 7,
    X86_RETURN = 16,
    ARM_FP = 29,
    ARM_RETURN = 30,
    ARM_SP = 31,
    REGISTER_PC = 32,
    REGISTER_COUNT,
#if defined(__x86_64__)
    REGISTER_FP = X86_FP,
    REGISTER_SP = X86_SP,
#else
    REGISTER_FP = ARM_FP,
    REGISTER_SP = ARM_SP,
#endif
};

/* For perf's sample_regs_user: the general registers, since tables may count from any of them. */
#if defined(__x86_64__)
#define PERF_REGISTER_MASK UINT64_C(0xff01ff)
#define PERF_REGISTER_COUNT 17
#else
#define PERF_REGISTER_MASK UINT64_C(0x1ffffffff)
#define PERF_REGISTER_COUNT 33
#endif

struct registers {
    uint64_t known; /* A bit for each. */
    uint64_t values[REGISTER_COUNT];
};

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

static inline bool registers_have(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

/* All that /proc tells of a thread that is off the CPU. */
static inline struct registers registers_at(uint64_t sp, uint64_t pc)
{
    struct registers registers = {0};
    registers_set(&registers, REGISTER_SP, sp);
    registers_set(&registers, REGISTER_PC, pc);
    return registers;
}

/* And its system call's six arguments, which are still in their registers. vfork needs the first.
 */
static inline void registers_set_arguments(struct registers *registers, const uint64_t *arguments)
{
#if defined(__x86_64__)
    static const uint8_t numbers[] = {5, 4, 1, 10, 8, 9};
#else
    static const uint8_t numbers[] = {0, 1, 2, 3, 4, 5};
#endif
    for (unsigned i = 0; i < COUNT_OF(numbers); i++)
        registers_set(registers, numbers[i], arguments[i]);
}

/* From the PERF_REGISTER_COUNT words of a sample. */
static inline struct registers registers_from_perf(const uint64_t *words)
{
    struct registers registers = {0};
    for (unsigned i = 0; i < PERF_REGISTER_COUNT; i++) {
#if defined(__x86_64__)
        static const uint8_t numbers[] = {0, 3, 2,  1,  4,  5,  6,  7, REGISTER_PC,
                                          8, 9, 10, 11, 12, 13, 14, 15};
        registers_set(&registers, numbers[i], words[i]);
#else
        registers_set(&registers, i, words[i]);
#endif
    }
    return registers;
}

/* From what a signal's handler is given. */
static inline struct registers registers_from_context(const mcontext_t *context)
{
    struct registers registers = {0};
#if defined(__x86_64__)
    static const uint8_t numbers[] = {8, 9, 10, 11, 12, 13, 14, 15,         5,
                                      4, 6, 3,  1,  0,  2,  7,  REGISTER_PC};
    for (unsigned i = 0; i < COUNT_OF(numbers); i++)
        registers_set(&registers, numbers[i], (uint64_t)context->gregs[i]);
#else
    for (unsigned i = 0; i < ARM_SP; i++)
        registers_set(&registers, i, context->regs[i]);
    registers_set(&registers, REGISTER_SP, context->sp);
    registers_set(&registers, REGISTER_PC, context->pc);
#endif
    return registers;
}
