#include "base/clock.h"

#include "base/file.h"

#include <dlfcn.h>
#include <string.h>

#define RATE_BASELINE_NS (2 * NS_PER_MS)

enum {
    ANCHOR_TRIES = 3
};

int (*clock_reader)(clockid_t, struct timespec *) = clock_gettime;

/* Interposers have no version, so asking for one passes them by. */
__attribute__((constructor(101))) static void find_true_clock(void)
{
    void *found = dlvsym(RTLD_DEFAULT, "clock_gettime", "GLIBC_2.17");
    if (found)
        clock_reader = found;
}

bool clock_counter_is_trusted(void)
{
    char source[64];
    if (file_read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                       sizeof(source)) < 0)
        return false;
    return strcmp(source, "tsc") == 0 || strcmp(source, "arch_sys_counter") == 0;
}

struct clock_anchor clock_anchor_now(void)
{
    /* An interrupt between the readings would skew the rate, so keep the tightest bracket. */
    struct clock_anchor best = {0};
    int64_t best_width = INT64_MAX;
    for (int try = 0; try < ANCHOR_TRIES; try++) {
        int64_t before = clock_counter();
        int64_t ns = clock_now_ns();
        int64_t width = clock_counter() - before;
        if (width < best_width) {
            best_width = width;
            best = (struct clock_anchor){before + width / 2, ns};
        }
    }

    best.suspended_ns = clock_suspended_ns();
    return best;
}

int64_t clock_suspended_ns(void)
{
    int64_t least_ns = INT64_MAX;
    for (int try = 0; try < ANCHOR_TRIES; try++) {
        int64_t now_ns = clock_now_ns();
        least_ns = min64(least_ns, known_or(clock_read_ns(CLOCK_BOOTTIME), now_ns) - now_ns);
    }
    return least_ns;
}

double clock_counter_rate(void)
{
    static int64_t ticks_per_second;
    if (!LOAD(ticks_per_second)) {
        struct clock_anchor first = clock_anchor_now();
        struct clock_anchor last = first;
        while (last.ns - first.ns < RATE_BASELINE_NS)
            last = clock_anchor_now();
        STORE(ticks_per_second, (int64_t)((double)(last.ticks - first.ticks) * NS_PER_S /
                                          (double)(last.ns - first.ns)));
    }
    return NS_PER_S / (double)max64(LOAD(ticks_per_second), 1);
}
