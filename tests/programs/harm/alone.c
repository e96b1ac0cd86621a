/* A second thread naps and computes in turns, on one CPU with a busy first. Prints their states. */
#include "support/scenario.h"

#include <sojourn.h>

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

static atomic_int done;

static void print_states(const char *name)
{
    struct sj_stats stats = {.size = sizeof(stats)};
    CHECK(sj_query(name, SJ_ALL_THREADS, &stats) == 0);
    printf("%" PRId64 " %" PRId64 "\n", stats.ready_ns, stats.sleep_ns);
}

static void *work(void *unused)
{
    for (int round = 0; round < 50; round++) {
        sj_start("nap");
        sleep_us(2000);
        sj_stop("nap");

        sj_start("compute");
        burn_us(2000);
        sj_stop("compute");
    }
    done = 1;
    return unused;
}

int main(void)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);

    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, work, NULL) == 0);
    while (!done)
        continue;
    pthread_join(worker, NULL);

    print_states("nap");
    print_states("compute");
    return 0;
}
