/* How to get from an address to its caller's registers. Worked out once for each address. */
#pragma once

#include "stacks/code.h"
#include "stacks/registers.h"

enum rule_kind {
    RULE_TABLE,   /* From .eh_frame or from Go's tables. */
    RULE_CODE,    /* Read from the function's instructions, which may have been misread. */
    RULE_RECORD,  /* Nothing is known: the frame pointer is taken to point at a frame record. */
    RULE_SIGNAL,  /* A handler returns here, and the interrupted registers are on the stack. */
    RULE_ROOT,    /* There is no caller. */
    RULE_NONE,    /* There is one, but no way to it. */
    RULE_INVALID, /* No call returns here, so it is no frame. */
};

enum {
    BASE_CFA = REGISTER_COUNT, /* The caller's sp. */
    SAVED_LIMIT = 12,
};

/* A register plus an offset; or the word at that address. */
struct location {
    uint8_t base;
    bool is_loaded;
    int32_t offset;
};

struct saved_register {
    unsigned number;
    struct location location;
};

struct rule {
    enum rule_kind kind;
    struct location cfa;
    int32_t cfa_offset; /* Added after a load. */
    struct location return_address;
    uint64_t kept; /* A bit for each register that is the same in the caller. */

    bool starts_here; /* A root that is returned to at its first instruction. */

    /* Go's call of C, on another stack than its caller's. See instruction_goroutine_slots. */
    bool leaves_for_c;
    int32_t goroutine_at;
    int32_t depth_at;

    /* The call before a return address. Its size is 0 if there is none. */
    unsigned call_bytes;
    struct callee callee;

    /* From rule_fp_distance. */
    bool distance_sought;
    bool distance_proven; /* It has once led to a call of the function. */
    int32_t fp_distance;
    int32_t fp_slack;

    unsigned saved_count;
    struct saved_register saved[SAVED_LIMIT];
};

/* For code that is in no file. */
extern const struct rule rule_of_record;

/* NULL without memory. */
struct rule *rule_at(struct module *module, uint64_t address, bool is_return);

/* Sets the least that fp lies above sp at the rule's address, and how much more it may. */
void rule_fp_distance(struct rule *rule, struct module *module, uint64_t address);
