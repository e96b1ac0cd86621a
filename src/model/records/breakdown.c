#include "model/records/breakdown.h"

#include <string.h>

#define STATE_STYLE(identifier, name, ...) {#name, #name "_ns", __VA_ARGS__},
const struct state_style state_styles[STATE_COUNT] = {STATES(STATE_STYLE)};

enum state state_named(const char *name)
{
    int state = 0;
    while (state < STATE_COUNT && strcmp(state_styles[state].name, name) != 0)
        state++;
    return state;
}

struct breakdown breakdown_unknown(void)
{
    struct breakdown time = {.wall_ns = UNKNOWN};
    for (int state = 0; state < STATE_COUNT; state++)
        time.state_ns[state] = UNKNOWN;
    return time;
}

void breakdown_add(struct breakdown *sum, const struct breakdown *addend)
{
    sum->wall_ns = add_known(sum->wall_ns, addend->wall_ns);
    for (int state = 0; state < STATE_COUNT; state++)
        sum->state_ns[state] = add_known(sum->state_ns[state], addend->state_ns[state]);
}

void breakdown_subtract(struct breakdown *from, const struct breakdown *amount)
{
    int64_t left_ns = UNKNOWN;
    for (int state = 0; state < STATE_COUNT; state++) {
        int64_t *part = &from->state_ns[state];
        if (known(*part))
            *part = max64(add_known(*part, -breakdown_part(amount, state)), 0);
        left_ns = add_known(left_ns, *part);
    }
    from->wall_ns = left_ns;
}

void breakdown_balance(struct breakdown *time, enum state rest)
{
    time->wall_ns = max64(time->wall_ns, 0);
    time->state_ns[rest] = UNKNOWN;
    __int128 others_ns = 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        if (known(time->state_ns[state]))
            time->state_ns[state] = max64(time->state_ns[state], 0);
        others_ns += breakdown_part(time, state);
    }
    int64_t left_ns = time->wall_ns;
    for (int state = 0; state < STATE_COUNT; state++) {
        int64_t *part = &time->state_ns[state];
        if (known(*part) && others_ns > time->wall_ns)
            *part = (int64_t)((__int128)*part * time->wall_ns / others_ns);
        left_ns -= breakdown_part(time, state);
    }
    time->state_ns[rest] = left_ns;
}
