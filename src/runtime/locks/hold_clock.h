/*
 * CLOCK_MONOTONIC for timing holds, at the price of the CPU's counter. Each reading of the clock is
 * carried on for a sixteenth of the time over which the counter's rate is known, and never for
 * long, so the error stays below that of a reading and a suspend is not counted.
 */
#pragma once

#include "base/clock.h"

struct hold_clock {
    int64_t ticks; /* Of the latest reading, as is the next. */
    int64_t ns;
    uint64_t good_ticks; /* For how long it is carried on. */
    double ns_per_tick;
    int64_t first_ticks;
    int64_t first_ns;
};

int64_t hold_clock_set(struct hold_clock *clock);

static ALWAYS_INLINE int64_t hold_clock_now_ns(struct hold_clock *clock)
{
    int64_t passed = clock->good_ticks ? clock_counter() - clock->ticks : 0;
    if (UNLIKELY((uint64_t)passed >= clock->good_ticks))
        return hold_clock_set(clock);
    return clock->ns + (int64_t)((double)passed * clock->ns_per_tick);
}
