/* Usage: COMMITS HASH_MS. The work gets slower by those, beside threads that hold nothing up. */
#include "support/scenario.h"

#include <sojourn.h>

#include <pthread.h>

static void *stand_by(void *unused)
{
    pause();
    return unused;
}

static void *poll_busily(void *unused)
{
    for (;;) {
        burn_us(1000);
        sleep_us(3000);
    }
    return unused;
}

static __attribute__((noinline)) void commit(void)
{
    SJ_SCOPE("commit");
    usleep(20000);
}

static __attribute__((noinline)) void hash_rows(int64_t ms)
{
    int64_t end_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
    while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        for (volatile int i = 0; i < 200000; i++)
            continue;
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, i ? stand_by : poll_busily, NULL) == 0);
    }
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        commit();
    hash_rows(strtol(argv[2], NULL, 10));
    return 0;
}
