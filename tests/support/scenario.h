/* For test programs: named scenarios, checks that end the program, and ways to spend time. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            _exit(99);                                                              \
        }                                                                           \
    } while (0)

struct scenario {
    const char *name;
    void (*run)(char **arguments);
};

#define SCENARIO(name) static void name(__attribute__((unused)) char **arguments)
#define NAMED(name) \
    {               \
#name, name \
    }

/* The first argument chooses; the rest are the scenario's. */
#define RUN_SCENARIO(...)                                                                   \
    int main(int argc, char **argv)                                                         \
    {                                                                                       \
        const struct scenario scenarios[] = {__VA_ARGS__};                                  \
        for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) { \
            if (strcmp(argv[1], scenarios[i].name) == 0) {                                  \
                scenarios[i].run(argv + 2);                                                 \
                return 0;                                                                   \
            }                                                                               \
        }                                                                                   \
        return 98;                                                                          \
    }

static inline int64_t read_clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static inline void burn_us(int64_t us)
{
    int64_t end_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + us * 1000;
    while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        for (volatile int i = 0; i < 2000; i++)
            continue;
    }
}

static inline void sleep_us(int64_t us)
{
    struct timespec left = {us / 1000000, us % 1000000 * 1000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

/* Tells the test that the program has come this far. */
static inline void announce(void)
{
    printf("%d\n", getpid());
    fflush(stdout);
}
