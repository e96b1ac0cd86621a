/* Linked statically, so that only /proc can tell of it. Each thread prints its own totals. */
#include "support/truth.h"

#include <pthread.h>

static pthread_barrier_t finished;

static void work(const char *name, int64_t burn, int64_t sleep)
{
    struct truth first = truth_now();
    pthread_setname_np(pthread_self(), name);
    for (int round = 0; round < 40; round++) {
        burn_us(burn);
        sleep_us(sleep);
    }
    pthread_barrier_wait(&finished);
    struct truth spent = truth_now();
    spent.wall_ns += first.run_ns + first.ready_ns - first.wall_ns;
    truth_print(name, "whole", spent);
    pthread_barrier_wait(&finished);
}

static void *helper(void *unused)
{
    work("helper", 2000, 8000);
    pause();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&finished, NULL, 2);
    CHECK(pthread_create(&thread, NULL, helper, NULL) == 0);
    work("outsider", 7000, 3000);
    return 7;
}
