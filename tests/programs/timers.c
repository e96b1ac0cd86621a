/* Uses of the public API, right and wrong. */
#include "support/scenario.h"

#include <sojourn.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

static void call(const char *name, int times)
{
    for (int i = 0; i < times; i++)
        CHECK(sj_start(name) == 0 && sj_stop(name) == 0);
}

static int scoped(const char *name, int leave_early)
{
    SJ_SCOPE("outer");
    SJ_SCOPE(name);
    if (leave_early)
        return 1;
    call("late", 1);
    return 0;
}

SCENARIO(forms)
{
    errno = EDOM;
    sj_timer timer = sj_timer_get("same");
    CHECK(timer && timer == sj_timer_get("same"));
    for (int i = 0; i < 5; i++) {
        CHECK(sj_enter(timer) == 0 && sj_stop("same") == 0);
        CHECK(sj_start("same") == 0 && sj_leave(timer) == 0);
        scoped(i < 2 ? "first" : "second", i % 2);
    }
    char buffer[] = "reused 0";
    for (int i = 0; i < 6; i++) {
        buffer[7] = (char)('0' + i % 2);
        call(buffer, 1);
    }
    CHECK(errno == EDOM);
}

SCENARIO(named)
{
    for (; *arguments; arguments++)
        call(*arguments, 1);
}

SCENARIO(mistakes)
{
    char long_name[SJ_NAME_MAX + 2] = "";
    memset(long_name, 'x', SJ_NAME_MAX + 1);
    CHECK(sj_stop("never") == -ENOENT);
    for (int round = 0; round < 2; round++) {
        CHECK(sj_start("good") == 0);
        CHECK(sj_stop("never") == -ENOENT);
        CHECK(sj_start(NULL) == -EINVAL && sj_start("") == -EINVAL && sj_stop("") == -EINVAL);
        CHECK(sj_start(long_name) == -ENAMETOOLONG && sj_timer_get(long_name) == 0);
        CHECK(sj_enter(0) == -EINVAL && sj_leave(12345) == -EINVAL);
        CHECK(sj_stop("good") == 0);
        CHECK(sj_leave(0) == -EINVAL);
    }
}

static void descend(int depth)
{
    const char *name = depth % 2 ? "odd" : "even";
    CHECK(sj_start(name) == (depth < 1024 ? 0 : -ENOSPC) || depth > 1024);
    if (depth < 2999)
        descend(depth + 1);
    CHECK(sj_stop(name) == 0);
}

SCENARIO(too_deep)
{
    descend(0);
    call("after", 1);
}

static void print_line(const char *line, void *prefix)
{
    printf("%s%s\n", (const char *)prefix, line);
}

SCENARIO(printing)
{
    call("solve", 3);
    sj_start("still open");
    CHECK(sj_print(stdout) == 0);
    CHECK(sj_print_lines(print_line, "> ") == 0);
    int64_t before_ns = read_clock_ns(CLOCK_MONOTONIC);
    int64_t stamp_ns = sj_now_ns();
    CHECK(before_ns <= stamp_ns && stamp_ns <= read_clock_ns(CLOCK_MONOTONIC));
    FILE *full = fopen("/dev/full", "we");
    CHECK(sj_print(full) == (getenv("SOJOURN_DISABLE") ? 0 : -ENOSPC));
    fclose(full);
}

static pthread_barrier_t barrier;

static int64_t calls_of(const char *name, enum sj_threads threads)
{
    struct sj_stats stats = {.size = sizeof(stats)};
    CHECK(sj_query(name, threads, &stats) == 0);
    return stats.calls;
}

static void *count_in_steps(void *unused)
{
    call("shared", 20000);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    call("shared", 7);
    CHECK(calls_of("shared", SJ_THIS_THREAD) == 7);
    return unused;
}

/* Queries and prints race with the workers; the reset comes while they stand still. */
SCENARIO(concurrent)
{
    enum {
        WORKERS = 4
    };
    pthread_t workers[WORKERS];
    pthread_barrier_init(&barrier, NULL, WORKERS + 1);
    call("shared", 1);
    call("kept", 2);
    for (int i = 0; i < WORKERS; i++)
        CHECK(pthread_create(&workers[i], NULL, count_in_steps, NULL) == 0);
    FILE *null = fopen("/dev/null", "we");
    for (int i = 0; i < 20; i++)
        CHECK(calls_of("shared", SJ_ALL_THREADS) >= 1 && sj_print(null) == 0);
    fclose(null);
    pthread_barrier_wait(&barrier);
    CHECK(calls_of("shared", SJ_ALL_THREADS) == WORKERS * 20000 + 1);
    CHECK(sj_reset("shared") == 0 && calls_of("shared", SJ_ALL_THREADS) == 0);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
}

static volatile sig_atomic_t handled;
static volatile sig_atomic_t refused;

static void on_alarm(int signal)
{
    (void)signal;
    int result = sj_start("handler");
    CHECK(result == 0 || result == -EBUSY);
    if (result == 0)
        CHECK(sj_stop("handler") == 0);
    handled += result == 0;
    refused += result != 0;
}

SCENARIO(in_handlers)
{
    long calls = 0;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; handled < 20 || refused < 20; calls++)
        call("loop", 1);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    printf("%ld %d %d\n", calls, handled, refused);
}

/* With every descriptor closed and none to be had, the segment must still grow. */
SCENARIO(without_descriptors)
{
    closefrom(3);
    while (dup(0) >= 0)
        continue;
    for (int i = 0; i < 5000; i++) {
        char name[32];
        snprintf(name, sizeof(name), "step %d", i);
        sj_start(name);
        sj_stop(name);
    }
    closefrom(3);
}

RUN_SCENARIO(NAMED(forms), NAMED(named), NAMED(mistakes), NAMED(too_deep), NAMED(printing),
             NAMED(concurrent), NAMED(in_handlers), NAMED(without_descriptors))
