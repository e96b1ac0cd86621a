/* Uses Boehm's collector, and prints as JSON what it counted and timed itself. */
#define GC_THREADS
#include "support/scenario.h"

#include <gc.h>
#include <pthread.h>
#include <semaphore.h>
#include <sojourn.h>

static void *kept;
static long own_events;
static long own_thread_events;
static int64_t stopped_at_ns;
static int64_t stopped_ns;
static sem_t ready;
static sem_t done;

static void allocate(long count)
{
    for (long i = 0; i < count; i++) {
        void **cell = GC_MALLOC(64);
        *cell = kept;
        if (i % 8 == 0)
            kept = cell;
    }
}

static void on_event(GC_EventType event)
{
    own_events += event == GC_EVENT_RECLAIM_END;
    if (event == GC_EVENT_POST_STOP_WORLD)
        stopped_at_ns = sj_now_ns();
    if (event == GC_EVENT_PRE_START_WORLD)
        stopped_ns += sj_now_ns() - stopped_at_ns;
}

static void on_thread_event(GC_EventType event, void *thread)
{
    (void)thread;
    own_thread_events += event == GC_EVENT_THREAD_SUSPENDED;
}

static void report(void)
{
    printf("{\"count\": %lu, \"events\": %ld, \"thread_events\": %ld, \"stopped_ns\": %lld, "
           "\"heap\": %zu, \"free\": %zu}\n",
           (unsigned long)GC_get_gc_no(), own_events, own_thread_events, (long long)stopped_ns,
           GC_get_heap_size(), GC_get_free_bytes());
}

SCENARIO(plain)
{
    CHECK(!GC_get_on_collection_event());
    GC_set_on_collection_event(on_event);
    CHECK(GC_get_on_collection_event() == on_event);
    GC_INIT();
    sj_start("allocate");
    allocate(300000);
    sj_stop("allocate");
    GC_gcollect();
    report();
}

SCENARIO(incremental)
{
    GC_INIT();
    GC_set_time_limit(1);
    GC_enable_incremental();
    allocate(1000000);
    report();
}

static int give_up_soon(void)
{
    return stopped_at_ns != 0;
}

static int give_up_at_once(void)
{
    static int calls;
    return calls++ > 0;
}

SCENARIO(abandoned)
{
    GC_INIT();
    allocate(100000);
    GC_set_on_collection_event(on_event);
    CHECK(!GC_try_to_collect(give_up_soon));
    CHECK(!GC_try_to_collect(give_up_at_once));
    sj_start("after");
    sleep_us(5000);
    sj_stop("after");
    report();
}

static void *wait_in_region(void *name)
{
    sj_start(name);
    sem_post(&ready);
    while (sem_wait(&done) != 0)
        continue;
    sj_stop(name);
    return NULL;
}

static void *wait_unstopped(void *name)
{
    return GC_do_blocking(wait_in_region, name);
}

static void *wait_for_ever(void *name)
{
    sj_start(name);
    sem_post(&ready);
    for (;;)
        pause();
    return NULL;
}

SCENARIO(threads)
{
    GC_INIT();
    allocate(300000);
    GC_disable();
    sem_init(&ready, 0, 0);
    sem_init(&done, 0, 0);
    pthread_t threads[3];
    CHECK(pthread_create(&threads[0], NULL, wait_in_region, "stopped") == 0);
    CHECK(pthread_create(&threads[1], NULL, wait_unstopped, "blocking") == 0);
    CHECK(pthread_create(&threads[2], NULL, wait_for_ever, "never ends") == 0);
    for (int i = 0; i < 3; i++)
        sem_wait(&ready);
    GC_set_on_collection_event(on_event);
    GC_enable();
    GC_set_on_thread_event(on_thread_event);
    sj_start("collect");
    for (int i = 0; i < 10; i++)
        GC_gcollect();
    sj_stop("collect");
    sem_post(&done);
    sem_post(&done);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    report();
}

RUN_SCENARIO(NAMED(plain), NAMED(incremental), NAMED(abandoned), NAMED(threads))
