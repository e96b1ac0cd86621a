/* As much of this machine's instructions as it takes to see where a function leads. */
#pragma once

#include "base/macros.h"

enum flow {
    FLOW_ONWARD, /* Calls too. */
    FLOW_RETURN,
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP,
};

struct instruction {
    size_t bytes;
    enum flow flow;
    uint64_t target; /* Of a jump; for others, an address that it takes or reads, or 0. */
};

/* NULL if this build can decode, and else why not. */
extern const char *const instruction_problem;

/* False if `code`, which stands at `address`, does not begin with an instruction. */
bool instruction_decode(const uint8_t *code, size_t size, uint64_t address,
                        struct instruction *instruction);
