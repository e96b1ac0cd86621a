/* Stages a contention by events, so that it happens however loaded the machine is. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)
/* Keeps a function's own frame on the stack, with its name. */
#ifdef __clang__
#define VISIBLE __attribute__((noinline, disable_tail_calls))
#else
#define VISIBLE __attribute__((noinline, optimize("no-optimize-sibling-calls", "no-ipa-icf")))
#endif

static inline int64_t read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline struct timespec in_ns(clockid_t clock, int64_t ns)
{
    ns += read_ns(clock);
    struct timespec time = {ns / (1000 * MS), ns % (1000 * MS)};
    return time;
}

static inline int is_in_futex(long tid)
{
    char text[64];
    snprintf(text, sizeof(text), "/proc/self/task/%ld/syscall", tid);
    FILE *file = fopen(text, "r");
    if (!file)
        abort();
    int read = fgets(text, sizeof(text), file) != NULL;
    fclose(file);
    return read && strtol(text, NULL, 10) == SYS_futex;
}

/* Only such a thread can take a mutex that has a priority ceiling. */
static inline int run_in_real_time(void)
{
    struct sched_param lowest = {1};
    return pthread_setschedparam(pthread_self(), SCHED_RR, &lowest) == 0;
}

/* A thread that is about to wait. */
struct arrival {
    long tid;
    clockid_t clock;
    int64_t cpu_ns;
};

static inline void arrive(struct arrival *arrival)
{
    pthread_getcpuclockid(pthread_self(), &arrival->clock);
    arrival->cpu_ns = read_ns(arrival->clock);
    __atomic_store_n(&arrival->tid, syscall(SYS_gettid), __ATOMIC_RELEASE);
}

/* Returns once it has slept, or spun for a good while, and then 20 ms more. */
static inline void await(struct arrival *arrival)
{
    while (!__atomic_load_n(&arrival->tid, __ATOMIC_ACQUIRE))
        usleep(200);
    while (!is_in_futex(arrival->tid) && read_ns(arrival->clock) < arrival->cpu_ns + 20 * MS)
        usleep(200);
    usleep(20000);
    __atomic_store_n(&arrival->tid, 0, __ATOMIC_RELEASE);
}
