/* Prints the nanoseconds of a start and stop in each form, as "NAME NS" lines. */
#include "timing.h"

#include <sojourn.h>

#include <pthread.h>
#include <sched.h>
#include <stdio.h>

enum {
    ROUNDS = 61,
    CALLS = 100000,
    NAMES = 1000,
    SHUFFLED = 1 << 14,
    WORK_STEPS = 5000
};

static sj_timer handle;
static char names[NAMES][32];
static unsigned short shuffled[SHUFFLED];
static pthread_barrier_t barrier;

static void by_handle(int count)
{
    for (int i = 0; i < count; i++) {
        sj_enter(handle);
        sj_leave(handle);
    }
}

static void by_name(int count)
{
    for (int i = 0; i < count; i++) {
        sj_start("dynamics");
        sj_stop("dynamics");
    }
}

static void cycling(int count)
{
    for (int i = 0; i < count; i++) {
        sj_start(names[i % NAMES]);
        sj_stop(names[i % NAMES]);
    }
}

static void at_random(int count)
{
    for (int i = 0; i < count; i++) {
        sj_start(names[shuffled[i % SHUFFLED]]);
        sj_stop(names[shuffled[i % SHUFFLED]]);
    }
}

/* A chain of dependent steps, which takes a few microseconds. */
static __attribute__((noinline)) void work(void)
{
    static unsigned long carried;
    unsigned long value = carried;
    for (int i = 0; i < WORK_STEPS; i++)
        __asm__ volatile("" : "=r"(value) : "0"(value * value + 1));
    carried = value;
}

static void bare_work(int count)
{
    for (int i = 0; i < count; i++)
        work();
}

static void timed_work(int count)
{
    for (int i = 0; i < count; i++) {
        sj_enter(handle);
        work();
        sj_leave(handle);
    }
}

static void clocked_work(int count)
{
    struct timespec time;
    for (int i = 0; i < count; i++) {
        clock_gettime(CLOCK_MONOTONIC, &time);
        work();
        clock_gettime(CLOCK_MONOTONIC, &time);
    }
}

static void pin_to(int nth, const cpu_set_t *allowed)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, allowed) && nth-- == 0)
            CPU_SET(cpu, &one);
    }
    sched_setaffinity(0, sizeof(one), &one);
}

static void *partner(void *allowed)
{
    pin_to(1, allowed);
    for (int round = 0; round < ROUNDS; round++) {
        pthread_barrier_wait(&barrier);
        by_handle(CALLS * 3 / 2); /* Longer, so that it covers the other's round. */
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

int main(void)
{
    static const struct {
        const char *name;
        void (*run)(int);
        int count;
    } forms[] = {
        {"clock", two_clock_calls, CALLS}, {"handle", by_handle, CALLS},
        {"name", by_name, CALLS},          {"cycling", cycling, CALLS},
        {"random", at_random, CALLS},      {"bare_work", bare_work, 400},
        {"timed_work", timed_work, 400},   {"clocked_work", clocked_work, 400},
    };
    enum {
        FORMS = sizeof(forms) / sizeof(forms[0])
    };
    static double figures[FORMS + 1][ROUNDS];
    handle = sj_timer_get("physics");
    for (int i = 0; i < NAMES; i++)
        snprintf(names[i], sizeof(names[i]), "physics_step_%04d", i);
    for (int i = 0; i < SHUFFLED; i++)
        shuffled[i] = random() % NAMES;
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    if (pthread_create(&thread, NULL, partner, &allowed) != 0)
        return 1;
    pin_to(0, &allowed);
    for (int round = 0; round < ROUNDS; round++) {
        for (int form = 0; form < FORMS; form++) {
            by_handle(1); /* Settles the previous form's time, which is not this one's cost. */
            figures[form][round] = ns_each(forms[form].run, forms[form].count);
        }
        pthread_barrier_wait(&barrier);
        figures[FORMS][round] = ns_each(by_handle, CALLS);
        pthread_barrier_wait(&barrier);
    }
    pthread_join(thread, NULL);
    for (int form = 0; form <= FORMS; form++)
        printf("%s %.2f\n", form < FORMS ? forms[form].name : "two_threads",
               median(figures[form], ROUNDS));
    return 0;
}
