/* What a workload measures of itself, straight from the kernel. */
#pragma once

#include "support/scenario.h"

#include <fcntl.h>

struct truth {
    int64_t wall_ns;
    int64_t run_ns;
    int64_t ready_ns;
};

static inline int64_t read_ready_ns(void)
{
    static __thread int descriptor;
    if (!descriptor)
        descriptor = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    char text[96] = "";
    CHECK(pread(descriptor, text, sizeof(text) - 1, 0) > 0);
    return strtoll(strchr(text, ' '), NULL, 10);
}

/* Three figures of one instant: taken again if the thread was preempted between them. */
static inline struct truth truth_now(void)
{
    for (;;) {
        int64_t ready_ns = read_ready_ns();
        struct truth now = {read_clock_ns(CLOCK_MONOTONIC), read_clock_ns(CLOCK_THREAD_CPUTIME_ID),
                            ready_ns};
        if (read_ready_ns() == ready_ns)
            return now;
    }
}

static inline void truth_add(struct truth *sum, struct truth from, struct truth to)
{
    sum->wall_ns += to.wall_ns - from.wall_ns;
    sum->run_ns += to.run_ns - from.run_ns;
    sum->ready_ns += to.ready_ns - from.ready_ns;
}

/* One line of JSON. */
static inline void truth_print(const char *name, const char *bound, struct truth sum)
{
    printf(
        "{\"name\":\"%s\",\"bound\":\"%s\",\"wall\":%ld,\"run\":%ld,\"ready\":%ld,\"sleep\":%ld}\n",
        name, bound, sum.wall_ns, sum.run_ns, sum.ready_ns,
        sum.wall_ns - sum.run_ns - sum.ready_ns);
}
