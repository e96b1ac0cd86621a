/* The runtime's clock: the CPU's counter where the kernel trusts it, else CLOCK_MONOTONIC. */
#pragma once

#include "base/clock.h"
#include "segment/decode.h"

/* Where time comes from when it is not the counter. Tests replace these. */
struct time_sources {
    int64_t (*now_ns)(void);
    int64_t (*cpu_ns)(void); /* Of the calling thread, as is the next. */
    int64_t (*ready_ns)(void);
};

extern struct time_sources time_sources;
extern bool ticks_are_counter;

bool time_sources_are_replaced(void);

/* Chooses the clock, once, and anchors it in the segment. Call before ticks_now, inside the
 * runtime. */
void ticks_prepare(void);

static inline int64_t ticks_now(void)
{
    return ticks_are_counter ? clock_counter() : time_sources.now_ns();
}

/* Roughly, which is enough for thresholds. */
double ticks_rough_ns(void);

/* The exact scale as of now. */
struct timescale ticks_timescale(void);
