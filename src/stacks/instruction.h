/* What a machine instruction does to the stack and to the flow of control, and no more. */
#pragma once

#include "base/macros.h"

enum effect {
    EFFECT_NONE,
    EFFECT_CALL,
    EFFECT_JUMP,
    EFFECT_BRANCH,        /* A jump with a condition. */
    EFFECT_STOP,          /* A return or a trap. */
    EFFECT_GROW,          /* sp -= amount */
    EFFECT_ALIGN,         /* sp &= -amount */
    EFFECT_DYNAMIC,       /* sp gets a value that is known only as it runs. */
    EFFECT_SET_FP,        /* fp = sp + amount */
    EFFECT_FROM_FP,       /* sp = fp + amount */
    EFFECT_LIMIT_FROM_SP, /* Large frames are probed in a loop, down to limit = sp - amount. */
    EFFECT_LOWER_LIMIT,   /* limit -= amount */
    EFFECT_AT_LIMIT,      /* The comparison that ends that loop. */
};

struct instruction {
    unsigned size;
    enum effect effect;
    int64_t amount;
    uint64_t target; /* Of a call or jump that names it; else 0. */
    uint64_t slot;   /* Where one that does not finds it, if that is a fixed address; else 0. */
    /* Where it stores these two registers, from the sp that it leaves; else UNKNOWN. */
    int64_t fp_at;
    int64_t return_at;
};

enum {
    INSTRUCTION_LIMIT_BYTES = 16
};

/* False if the bytes are no instruction. */
bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction);

/* The slot through which a PLT entry jumps, or 0 if the code is something else. */
uint64_t instruction_stub_slot(const uint8_t *code, size_t size, uint64_t address);

/* Whether the code is that to which a signal's handler returns. */
bool instruction_ends_signal(const uint8_t code[INSTRUCTION_LIMIT_BYTES]);

/* Whether it is that to which glibc's makecontext makes a coroutine's first function return. */
bool instruction_ends_coroutine(const uint8_t code[INSTRUCTION_LIMIT_BYTES]);

/*
 * From the code after the call in Go's asmcgocall: where above sp it keeps the goroutine, and how
 * deep that one's stack was. The places differ between versions.
 */
bool instruction_goroutine_slots(const uint8_t code[INSTRUCTION_LIMIT_BYTES], int32_t *goroutine_at,
                                 int32_t *depth_at);
