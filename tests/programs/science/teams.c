/* Every way in which GCC starts a parallel section, each inside a region of its own name. */
#include <pthread.h>
#include <sojourn.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PRAGMA(text) _Pragma(#text)

enum {
    THREADS = 3
};

int omp_get_thread_num(void); /* Not every compiler that reads this has <omp.h>. */

static int arrived;

/* Returns once each thread has come, so that every one of them gets a share of the work. */
static void work(void)
{
    SJ_SCOPE("work");
    int goal = (__atomic_fetch_add(&arrived, 1, __ATOMIC_SEQ_CST) / THREADS + 1) * THREADS;
    while (__atomic_load_n(&arrived, __ATOMIC_SEQ_CST) < goal)
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

#define LOOP(name, ...)                                                     \
    do {                                                                    \
        SJ_SCOPE(name);                                                     \
        PRAGMA(omp parallel for num_threads(THREADS) schedule(__VA_ARGS__)) \
        for (int i = 0; i < THREADS; i++)                                   \
            work();                                                         \
    } while (0)

static void team(void)
{
#pragma omp parallel num_threads(THREADS)
    work();
}

static void constructs(void)
{
    LOOP("static", static);
    LOOP("dynamic", dynamic);
    LOOP("monotonic dynamic", monotonic : dynamic);
    LOOP("guided", guided);
    LOOP("monotonic guided", monotonic : guided);
    LOOP("runtime", runtime);
    LOOP("monotonic runtime", monotonic : runtime);
    LOOP("nonmonotonic runtime", nonmonotonic : runtime);
    sj_start("sections");
#pragma omp parallel sections num_threads(THREADS)
    {
#pragma omp section
        work();
#pragma omp section
        work();
#pragma omp section
        work();
    }
    sj_stop("sections");
    int sum = 0;
    sj_start("tasks");
#pragma omp parallel num_threads(THREADS) reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        {
            work();
            sum++;
        }
    }
    sj_stop("tasks");
    if (sum != THREADS)
        abort();
    team();
}

static void nested(void)
{
    /* Or LLVM may give one team the thread with which the other has finished. */
    pthread_barrier_t all_inside;
    pthread_barrier_init(&all_inside, NULL, 4);
    SJ_SCOPE("outer");
#pragma omp parallel num_threads(2)
    {
        SJ_SCOPE("middle");
#pragma omp parallel num_threads(2)
        {
            SJ_SCOPE("inner");
            pthread_barrier_wait(&all_inside);
        }
    }
}

/* What a worker does to the timers above its own must not tangle its stack. */
static void awkward(void)
{
    sj_start("a");
    sj_start("b");
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        if (sj_stop("b") == 0)
            abort();
        for (int i = 0; i < 2; i++) {
            SJ_SCOPE("b");
        }
        sj_start("a");
        sj_start("b");
        sj_stop("b");
        sj_stop("a");
        sj_start("across");
    }
    sj_stop("b");
    sj_stop("a");
    sj_start("c");
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1 && sj_stop("across") != 0)
        abort();
    sj_stop("c");
}

/* A worker has `shared` as a region of its own, and then as its base for a long wait. */
static void uneven(void)
{
#pragma omp parallel num_threads(THREADS)
    {
        SJ_SCOPE("shared");
        SJ_SCOPE("work");
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    SJ_SCOPE("shared");
#pragma omp parallel num_threads(THREADS)
    {
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        SJ_SCOPE("work");
    }
}

static void lopsided(void)
{
    SJ_SCOPE("step");
#pragma omp parallel num_threads(THREADS)
    {
        SJ_SCOPE("work");
        if (omp_get_thread_num() == 1)
            nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"constructs", constructs},
                  {"nested", nested},
                  {"awkward", awkward},
                  {"uneven", uneven},
                  {"lopsided", lopsided}};
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();
    }
    return 0;
}
