/* One wait behind three holders. Prints, as JSON, how much of it each had the lock for. */
#include "support/scenario.h"

#include <pthread.h>
#include <stdbool.h>

#define KEPT_APART __attribute__((noinline, used))

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static bool uses_rwlock;

static struct span {
    int64_t from_ns;
    int64_t to_ns;
} spans[3], waited;

#define LOCK() (uses_rwlock ? pthread_rwlock_wrlock(&rwlock) : pthread_mutex_lock(&mutex))
#define UNLOCK() (uses_rwlock ? pthread_rwlock_unlock(&rwlock) : pthread_mutex_unlock(&mutex))

#define DEFINE_HOLDER(name, number, us)                         \
    static KEPT_APART void *name(void *unused)                  \
    {                                                           \
        LOCK();                                                 \
        spans[number].from_ns = read_clock_ns(CLOCK_MONOTONIC); \
        sleep_us(us);                                           \
        spans[number].to_ns = read_clock_ns(CLOCK_MONOTONIC);   \
        UNLOCK();                                               \
        return unused;                                          \
    }

DEFINE_HOLDER(first, 0, 200000)
DEFINE_HOLDER(second, 1, 300000)
DEFINE_HOLDER(third, 2, 150000)

static KEPT_APART void *victim(void *unused)
{
    waited.from_ns = read_clock_ns(CLOCK_MONOTONIC);
    LOCK();
    waited.to_ns = read_clock_ns(CLOCK_MONOTONIC);
    UNLOCK();
    return unused;
}

static int64_t overlap_ns(struct span span)
{
    int64_t from_ns = span.from_ns > waited.from_ns ? span.from_ns : waited.from_ns;
    int64_t to_ns = span.to_ns < waited.to_ns ? span.to_ns : waited.to_ns;
    return to_ns > from_ns ? to_ns - from_ns : 0;
}

static void run_in_turn(void *(*const routines[])(void *), size_t count)
{
    pthread_t threads[4];
    for (size_t i = 0; i < count; i++) {
        pthread_create(&threads[i], NULL, routines[i], NULL);
        sleep_us(25000);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"first\":%ld,\"second\":%ld,\"third\":%ld}\n", overlap_ns(spans[0]),
           overlap_ns(spans[1]), overlap_ns(spans[2]));
}

SCENARIO(queued)
{
    uses_rwlock = *arguments;
    run_in_turn((void *(*const[])(void *)){first, second, third, victim}, 4);
}

static void *keep_taking(void *unused)
{
    first(unused);
    second(unused);
    return third(unused);
}

/* The holder takes the lock again before the waiter has woken, and so never waits itself. */
SCENARIO(retaken)
{
    run_in_turn((void *(*const[])(void *)){keep_taking, victim}, 2);
}

RUN_SCENARIO(NAMED(queued), NAMED(retaken))
