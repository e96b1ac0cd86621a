#include "runtime/ticks.h"

#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

/* Long enough to know the counter's rate within a percent. */
#define ROUGH_BASELINE_NS (10 * NS_PER_US)

static int64_t thread_cpu_ns(void)
{
    return clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

struct time_sources time_sources = {clock_now_ns, thread_cpu_ns, task_own_ready_ns};
bool ticks_are_counter;

static struct clock_anchor first_anchor;
static double rough_ns_per_tick = 1;
static bool chosen;

/* Only this file can tell: each other has a clock_now_ns of its own. */
bool time_sources_are_replaced(void)
{
    return time_sources.now_ns != clock_now_ns;
}

static void choose(void)
{
    const char *wanted = secure_getenv("SOJOURN_CLOCK");
    if ((wanted && strcmp(wanted, "monotonic") == 0) || time_sources_are_replaced())
        return;

    first_anchor = clock_anchor_now();
    if (!clock_counter_is_trusted()) {
        first_anchor = (struct clock_anchor){0};
        return;
    }

    struct clock_anchor second;
    do
        second = clock_anchor_now();
    while (second.ns - first_anchor.ns < ROUGH_BASELINE_NS &&
           second.ticks - first_anchor.ticks < INT32_MAX / 1024);
    rough_ns_per_tick = timescale_between(first_anchor, second).ns_per_tick;
    ticks_are_counter = true;
}

void ticks_prepare(void)
{
    runtime_lock();
    if (!chosen)
        choose();
    chosen = true;
    STORE(runtime.segment.header->anchor.ns, first_anchor.ns);
    STORE(runtime.segment.header->anchor.suspended_ns, first_anchor.suspended_ns);
    RELEASE(runtime.segment.header->anchor.ticks, first_anchor.ticks);
    runtime_unlock();
}

double ticks_rough_ns(void)
{
    return rough_ns_per_tick;
}

struct timescale ticks_timescale(void)
{
    return timescale_between(first_anchor, ticks_are_counter ? clock_anchor_now() : first_anchor);
}
