/*
 * Regions of known make-up. Each is measured from just inside and from just outside its edges, as a
 * preemption can fall between an edge and either reading; the true figure lies between the two.
 */
#include "support/truth.h"

#include <sojourn.h>

#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

struct phase {
    const char *name;
    int64_t burn_us;
    int64_t sleep_us;
    struct truth inside;
    struct truth outside;
};

static int stop_rival;

static void run_phase(struct phase *phase)
{
    struct truth before = truth_now();
    sj_start(phase->name);
    struct truth begun = truth_now();
    burn_us(phase->burn_us);
    if (phase->sleep_us)
        sleep_us(phase->sleep_us);
    struct truth done = truth_now();
    sj_stop(phase->name);
    truth_add(&phase->outside, before, truth_now());
    truth_add(&phase->inside, begun, done);
}

static void print_phase(const struct phase *phase)
{
    truth_print(phase->name, "inside", phase->inside);
    truth_print(phase->name, "outside", phase->outside);
}

static void run_mixture(void)
{
    struct phase phases[] = {{"compute", 1000, 0}, {"wait", 0, 200}, {"both", 400, 600}};
    sj_start("all");
    for (int round = 0; round < 100; round++) {
        for (int i = 0; i < 3; i++)
            run_phase(&phases[i]);
    }
    sj_stop("all");
    for (int i = 0; i < 3; i++)
        print_phase(&phases[i]);
}

SCENARIO(mixed)
{
    run_mixture();
}

static void *compete(void *unused)
{
    while (!__atomic_load_n(&stop_rival, __ATOMIC_RELAXED))
        continue;
    return unused;
}

SCENARIO(crowded)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
    pthread_t rival;
    CHECK(pthread_create(&rival, NULL, compete, NULL) == 0);
    run_mixture();
    __atomic_store_n(&stop_rival, 1, __ATOMIC_RELAXED);
    pthread_join(rival, NULL);
}

SCENARIO(short_sleeps)
{
    struct phase compute = {"compute", 1000, 0};
    prctl(PR_SET_TIMERSLACK, 1);
    sj_start("all");
    for (int round = 0; round < 150; round++) {
        for (int i = 0; i < 20; i++) {
            sj_start("nap");
            sleep_us(strtol(arguments[0], NULL, 10));
            sj_stop("nap");
        }
        run_phase(&compute);
    }
    sj_stop("all");
    print_phase(&compute);
}

RUN_SCENARIO(NAMED(mixed), NAMED(crowded), NAMED(short_sleeps))
