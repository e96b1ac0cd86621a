/* Sections in which one thread waits for the other. Those with a task print the rest of their time.
 */
#include "stage.h"

#include <omp.h>

static struct arrival arrival;
static int turns;

/* Each of two threads gets one turn. The first leaves at once, and the second is late. */
static void take_turn(void)
{
    if (__atomic_fetch_add(&turns, 1, __ATOMIC_ACQ_REL) % 2) {
        await(&arrival);
        return;
    }
    while (__atomic_load_n(&turns, __ATOMIC_ACQUIRE) % 2)
        usleep(200);
    arrive(&arrival);
}

#define PRAGMA(words) _Pragma(#words)
#define LOOP(name, ...)                                               \
    static VISIBLE void name(void)                                    \
    {                                                                 \
        PRAGMA(omp parallel for num_threads(2) schedule(__VA_ARGS__)) \
        for (int i = 0; i < 2; i++)                                   \
            take_turn();                                              \
    }

LOOP(dynamic_loop, dynamic)
LOOP(guided_loop, guided)
LOOP(runtime_loop, runtime)
LOOP(monotonic_dynamic_loop, monotonic : dynamic)
LOOP(monotonic_guided_loop, monotonic : guided)
LOOP(monotonic_runtime_loop, monotonic : runtime)
LOOP(nonmonotonic_runtime_loop, nonmonotonic : runtime)

static VISIBLE void sections(void)
{
#pragma omp parallel sections num_threads(2)
    {
        take_turn();
#pragma omp section
        take_turn();
    }
}

static VISIBLE void reduction(void)
{
    int sum = 0;
#pragma omp parallel num_threads(2) reduction(task, + : sum)
    {
        sum++;
        take_turn();
    }
    if (sum != 2)
        abort();
}

static int64_t task_ns;

/* The other thread can only run the task at its barrier. It then waits there for this one. */
static void hand_out_task(void)
{
    if (omp_get_thread_num())
        return;
#pragma omp task
    {
        task_ns -= read_ns(CLOCK_MONOTONIC);
        usleep(100000);
        task_ns += read_ns(CLOCK_MONOTONIC);
        arrive(&arrival);
    }
    await(&arrival);
}

static VISIBLE void task_at_the_end(void)
{
#pragma omp parallel num_threads(2)
    hand_out_task();
}

static __attribute__((noinline)) void task_at_a_barrier(void)
{
#pragma omp parallel num_threads(2)
    {
        hand_out_task();
        /* This becomes a tail call, so the barrier cannot see its caller. */
#pragma omp barrier
    }
}

static void time_without_task(void (*section)(void))
{
    task_ns = 0;
    int64_t start_ns = read_ns(CLOCK_MONOTONIC);
    section();
    printf("%ld\n", read_ns(CLOCK_MONOTONIC) - start_ns - task_ns);
}

int main(void)
{
    dynamic_loop();
    guided_loop();
    runtime_loop();
    monotonic_dynamic_loop();
    monotonic_guided_loop();
    monotonic_runtime_loop();
    nonmonotonic_runtime_loop();
    sections();
    reduction();
    time_without_task(task_at_the_end);
    time_without_task(task_at_a_barrier);
    return 0;
}
