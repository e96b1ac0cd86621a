/* A runtime that reports its own collections. */
#include "support/scenario.h"

#include <pthread.h>
#include <sojourn.h>
#include <sys/wait.h>

static void collect(sj_gc *gc, const char *cause, int64_t used_bytes)
{
    struct sj_gc_figures figures = SJ_GC_FIGURES_INIT;
    figures.used_bytes = used_bytes;
    figures.free_bytes = 1000;
    figures.stack_bytes = 24;
    CHECK(sj_gc_begin(gc, cause, SJ_GC_COPYING) == 0);
    CHECK(sj_gc_end(gc, &figures) == 0);
}

SCENARIO(many)
{
    sj_gc *gc = sj_gc_create("toy");
    for (long i = 0; i < strtol(arguments[0], NULL, 10); i++)
        collect(gc, "auto", i);
    printf("%lld\n", (long long)sj_gc_time_ns(gc));
}

SCENARIO(numbered_causes)
{
    sj_gc *gc = sj_gc_create("toy");
    for (int i = 0; i < 1030; i++) {
        char cause[32];
        snprintf(cause, sizeof(cause), "step \"%d\"", i);
        collect(gc, cause, i);
    }
}

/* One collection is over, and another between two of its pauses. */
SCENARIO(hang)
{
    sj_gc *gc = sj_gc_create("toy");
    collect(gc, "user", 7);
    CHECK(sj_gc_begin(gc, "auto", 0) == 0);
    CHECK(sj_gc_yield(gc) == 0);
    announce();
    for (;;)
        pause();
}

SCENARIO(forks)
{
    sj_gc *gc = sj_gc_create("toy");
    collect(gc, "auto", 1);
    CHECK(sj_gc_begin(gc, "auto", 0) == 0);
    pid_t child = fork();
    CHECK(sj_gc_end(gc, NULL) == 0);
    collect(gc, child ? "auto" : "user", 2);
    int status = 0;
    CHECK(!child || (waitpid(child, &status, 0) == child && status == 0));
}

static pthread_barrier_t barrier;
static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;

static void *mutate(void *unused)
{
    sj_start("mutator");
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&heap_lock);
    pthread_mutex_unlock(&heap_lock);
    sj_stop("mutator");
    return unused;
}

/* The stopped thread waits for a lock all the while. */
SCENARIO(stops_world)
{
    sj_gc *gc = sj_gc_create("toy");
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_mutex_lock(&heap_lock);
    CHECK(pthread_create(&thread, NULL, mutate, NULL) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(sj_gc_begin(gc, "auto", 0) == 0);
    CHECK(sj_gc_world_stopped(gc) == 0);
    int64_t start_ns = sj_now_ns();
    sleep_us(50000);
    int64_t stopped_ns = sj_now_ns() - start_ns;
    CHECK(sj_gc_world_resuming(gc) == 0);
    CHECK(sj_gc_end(gc, NULL) == 0);
    pthread_mutex_unlock(&heap_lock);
    pthread_join(thread, NULL);
    printf("%lld\n", (long long)stopped_ns);
}

static void *collect_own_heap(void *name)
{
    sj_gc *gc = sj_gc_create(name);
    for (int i = 0; i < 2000; i++)
        collect(gc, "auto", i);
    sj_gc_destroy(gc);
    return NULL;
}

SCENARIO(two_heaps)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, collect_own_heap, "second") == 0);
    collect_own_heap("first");
    pthread_join(thread, NULL);
}

RUN_SCENARIO(NAMED(many), NAMED(numbered_causes), NAMED(hang), NAMED(forks), NAMED(stops_world),
             NAMED(two_heaps))
