/* Teams of two threads. Prints how long they waited, by their own measurement, in nanoseconds. */
#include <omp.h>
#include <stdio.h>
#include <string.h>

enum {
    STEPS = 8
};

static double waited;

#define DEFINE_WORK(name)                                               \
    static __attribute__((noinline)) double name(double seconds)        \
    {                                                                   \
        double start = omp_get_wtime();                                 \
        while (omp_get_wtime() < start + seconds)                       \
            for (volatile int i = 0; i < (int)sizeof(#name) * 200; i++) \
                continue;                                               \
        return omp_get_wtime() - start;                                 \
    }

DEFINE_WORK(shared_work)
DEFINE_WORK(lone_work)

static void serial(void)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel
        shared_work(0.005);
        waited += lone_work(0.05);
    }
}

static void barrier(void)
{
#pragma omp parallel reduction(+ : waited)
    for (int step = 0; step < STEPS; step++) {
        if (omp_get_thread_num() == 1)
            lone_work(0.05);
        waited -= omp_get_wtime();
#pragma omp barrier
        waited += omp_get_wtime();
    }
}

/* The first thread waits for a task, which the other runs from its barrier. */
static void taskwait(void)
{
#pragma omp parallel
#pragma omp master
    for (int step = 0; step < STEPS; step++) {
        int begun = 0;
#pragma omp task shared(begun)
        {
            __atomic_store_n(&begun, 1, __ATOMIC_RELAXED);
            lone_work(0.05);
        }
        while (!__atomic_load_n(&begun, __ATOMIC_RELAXED))
            continue;
        waited -= omp_get_wtime();
#pragma omp taskwait
        waited += omp_get_wtime();
    }
}

/* Work that follows a task is work, also in a thread that has been idle before. */
static void after_task(void)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel
        {
#pragma omp task if (0)
            shared_work(0);
            lone_work(0.03);
        }
    }
}

static void critical(void)
{
#pragma omp parallel reduction(+ : waited)
    for (int step = 0; step < STEPS; step++) {
#pragma omp barrier
        waited -= omp_get_wtime();
#pragma omp critical
        {
            waited += omp_get_wtime();
            lone_work(0.025);
        }
    }
}

/* A try that fails is no wait, however long the work after it. */
static void try_first(void)
{
    omp_lock_t held;
    omp_init_lock(&held);
#pragma omp parallel reduction(+ : waited)
    {
        int is_first = omp_get_thread_num() == 0;
        if (is_first)
            omp_set_lock(&held);
#pragma omp barrier
        if (is_first) {
            lone_work(0.5);
        } else if (!omp_test_lock(&held)) {
            shared_work(0.2);
            waited -= omp_get_wtime();
            omp_set_lock(&held);
            waited += omp_get_wtime();
        }
        omp_unset_lock(&held);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenes[] = {{"serial", serial},     {"barrier", barrier}, {"taskwait", taskwait},
                  {"critical", critical}, {"lock", try_first},  {"after-task", after_task}};
    omp_set_num_threads(2);
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0)
            scenes[i].run();
    }
    printf("%.0f\n", waited * 1e9);
    return 0;
}
