#include "runtime/locks/hold_clock.h"

#include "runtime/ticks.h"

enum {
    BASELINE_SHARE = 16,
    LONGEST_TICKS = 1 << 18,
    DISTURBED_TICKS = 1 << 9,
    LONG_GAP_TICKS = 1 << 24, /* Less than any suspend. */
};

int64_t hold_clock_set(struct hold_clock *clock)
{
    clock->good_ticks = 0;
    if (!ticks_are_counter)
        return time_sources.now_ns();

    int64_t before = clock_counter();
    int64_t now_ns = clock_now_ns();
    int64_t taken = clock_counter() - before;
    if ((uint64_t)taken > DISTURBED_TICKS)
        return now_ns;

    int64_t ticks = before + taken / 2;
    if (!clock->first_ns || (uint64_t)(ticks - clock->ticks) > LONG_GAP_TICKS) {
        clock->first_ticks = ticks;
        clock->first_ns = now_ns;
    }
    int64_t baseline = ticks - clock->first_ticks;
    clock->ticks = ticks;
    clock->ns = now_ns;
    clock->ns_per_tick = (double)(now_ns - clock->first_ns) / (double)max64(baseline, 1);
    clock->good_ticks = min64(baseline / BASELINE_SHARE, LONGEST_TICKS);
    return now_ns;
}
