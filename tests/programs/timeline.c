/* Programs whose order of events is known. */
#include "support/scenario.h"

#include <sojourn.h>

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

static int number_in(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static void call(const char *name, int times)
{
    for (int i = 0; i < times; i++)
        CHECK(sj_start(name) == 0 && sj_stop(name) == 0);
}

static void run_threads(int count, void *(*routine)(void *), void *argument)
{
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, routine, argument) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

/* Prints its own reading of the clock before and after each edge of "inner". */
SCENARIO(clocked)
{
    for (int step = 0; step < 5; step++) {
        SJ_SCOPE("step");
        long long before_start = sj_now_ns();
        sj_start("inner");
        long long after_start = sj_now_ns();
        sleep_us(2000);
        long long before_stop = sj_now_ns();
        sj_stop("inner");
        printf("%lld %lld %lld %lld\n", before_start, after_start, before_stop,
               (long long)sj_now_ns());
    }
}

static void *tick(void *times)
{
    SJ_SCOPE("loop");
    call("tick", number_in(times));
    return NULL;
}

SCENARIO(ticks)
{
    run_threads(number_in(arguments[0]), tick, arguments[1]);
}

SCENARIO(overlapping)
{
    for (int i = 0; i < 3; i++) {
        sj_start("a");
        sleep_us(1000);
        sj_start("b");
        sleep_us(1000);
        sj_stop("a");
        sleep_us(1000);
        sj_stop("b");
    }
}

static void *abandon(void *unused)
{
    sj_start("abandoned");
    return unused;
}

SCENARIO(killed)
{
    run_threads(1, abandon, NULL);
    sj_start("unfinished");
    call("done", 3);
    raise(SIGKILL);
}

SCENARIO(forking)
{
    call("before", 200);
    pid_t child = fork();
    call(child ? "parent" : "child", 2);
    CHECK(!child || waitpid(child, NULL, 0) == child);
}

pthread_mutex_t grid_lock = PTHREAD_MUTEX_INITIALIZER;

static void *wait_for_grid(void *unused)
{
    SJ_SCOPE("solve");
    pthread_mutex_lock(&grid_lock);
    pthread_mutex_unlock(&grid_lock);
    sleep_us(5000);
    return unused;
}

/* glibc makes the word 2 when a thread is about to sleep on it. */
static int grid_has_waiter(void)
{
    return __atomic_load_n(&grid_lock.__data.__lock, __ATOMIC_ACQUIRE) == 2;
}

/* A thread waits for the lock for at least this many milliseconds. */
SCENARIO(contended)
{
    pthread_t waiter;
    pthread_mutex_lock(&grid_lock);
    CHECK(pthread_create(&waiter, NULL, wait_for_grid, NULL) == 0);
    while (!grid_has_waiter())
        sleep_us(100);
    sleep_us(number_in(arguments[0]) * INT64_C(1000));
    pthread_mutex_unlock(&grid_lock);
    CHECK(pthread_join(waiter, NULL) == 0);
}

/* Rank `arguments[0]` of two is the slow one in every other step. */
SCENARIO(taking_turns)
{
    for (int step = 0; step < 6; step++) {
        SJ_SCOPE("compute");
        sleep_us(step % 2 == number_in(arguments[0]) ? 60000 : 1000);
    }
}

static volatile unsigned sink;

#define HOT_FUNCTION(name, factor)                                           \
    static __attribute__((noinline)) void name(void)                         \
    {                                                                        \
        int64_t end_ns = read_clock_ns(CLOCK_THREAD_CPUTIME_ID) + 150000000; \
        while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {            \
            for (volatile unsigned i = 0; i < 100000 * (factor); i++)        \
                continue;                                                    \
        }                                                                    \
    }

HOT_FUNCTION(grind, 1)
HOT_FUNCTION(polish, 2)

static void *polisher(void *unused)
{
    pthread_setname_np(pthread_self(), "polisher");
    polish();
    sink++; /* Keeps this frame on the stack. */
    return unused;
}

SCENARIO(hot)
{
    grind();
    run_threads(1, polisher, NULL);
}

RUN_SCENARIO(NAMED(clocked), NAMED(ticks), NAMED(overlapping), NAMED(killed), NAMED(forking),
             NAMED(contended), NAMED(taking_turns), NAMED(hot))
