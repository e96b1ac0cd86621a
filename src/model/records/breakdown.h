/* Wall time and its parts. The parts that are known add up to the wall time. */
#pragma once

#include "base/macros.h"
#include "base/state.h"

struct breakdown {
    int64_t wall_ns;
    int64_t state_ns[STATE_COUNT];
};

struct state_style {
    const char *name;
    const char *key; /* In JSON, CSV and SQL. */
    uint32_t rgb;
    int terminal_colour;
    char letter;
};

extern const struct state_style state_styles[STATE_COUNT];

/* STATE_COUNT if there is none of that name. */
enum state state_named(const char *name);

/* Nothing known; adding to it gives the addend. */
struct breakdown breakdown_unknown(void);

void breakdown_add(struct breakdown *sum, const struct breakdown *addend);

/* Takes away each part, down to zero; the wall time becomes what is left of them. */
void breakdown_subtract(struct breakdown *from, const struct breakdown *amount);

/*
 * Gives state `rest` the wall time that the others leave. Parts measured on different clocks can
 * exceed the whole by a little; they are then scaled down together.
 */
void breakdown_balance(struct breakdown *time, enum state rest);

/* A part, with an unknown one as 0. */
static inline int64_t breakdown_part(const struct breakdown *time, enum state state)
{
    return known_or(time->state_ns[state], 0);
}
