#include "base/clock.h"

#include "base/file.h"

#include <dlfcn.h>
#include <string.h>

enum {
    ANCHOR_TRIES = 3
};

int (*clock_reader)(clockid_t, struct timespec *) = clock_gettime;

/* Stand-ins have no version, so asking for one passes them by. */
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
    return best;
}
