/* Divides its time among functions, and prints how long it measured each to take. */
#include "support/truth.h"

#include <poll.h>
#include <pthread.h>
#include <sojourn.h>

/* A step takes its own time, since that is work too. The empty statement keeps its frame. */
static struct truth now;
#define STEP(name, call)                                   \
    __attribute__((noinline)) static void name(int64_t us) \
    {                                                      \
        call;                                              \
        now = truth_now();                                 \
        __asm__ volatile("" ::"g"(#name));                 \
    }

STEP(first_wait, sleep_us(us))
STEP(second_wait, ppoll(NULL, 0, &(struct timespec){0, us * 1000}, NULL))
STEP(compute, burn_us(us))

/* SECONDS, then the microseconds of each step. */
SCENARIO(turns)
{
    static const struct {
        const char *name;
        void (*run)(int64_t us);
    } steps[] = {{"first_wait", first_wait}, {"second_wait", second_wait}, {"compute", compute}};
    struct truth spent[3] = {0};
    now = truth_now();
    int64_t end_ns = now.wall_ns + (int64_t)(strtod(arguments[0], NULL) * 1e9);
    while (now.wall_ns < end_ns) {
        for (size_t i = 0; i < 3; i++) {
            int64_t us = strtol(arguments[1 + i], NULL, 10);
            if (!us)
                continue;
            struct truth before = now;
            steps[i].run(us);
            truth_add(&spent[i], before, now);
        }
    }
    for (size_t i = 0; i < 3; i++)
        truth_print(steps[i].name, "", spent[i]);
}

SCENARIO(regions)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    sj_start("outer");
    first_wait(100000);
    sj_start("inner");
    poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 300);
    sj_stop("inner");
    sj_stop("outer");
}

static void *rest(void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&lock);
    while (!unused)
        pthread_cond_wait(&never, &lock);
    return NULL;
}

/* THREADS that never get work, beside one that sleeps for MICROSECONDS. */
SCENARIO(idle_pool)
{
    for (long i = strtol(arguments[0], NULL, 10); i > 0; i--) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, rest, NULL) == 0);
    }
    announce();
    first_wait(strtol(arguments[1], NULL, 10));
}

RUN_SCENARIO(NAMED(turns), NAMED(regions), NAMED(idle_pool))
