/*
 * Prints one figure in nanoseconds.
 *
 *   busy KIB  of each second that a thread with so deep a stack ran, how much went to interruptions
 *   threads   the life of a thread that does nothing
 *   signals   pthread_cond_signal with no waiter
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    SPIN_NS = 500000000,
    SHORTEST_GAP_NS = 500,
    LONGEST_GAP_NS = 500000, /* A longer one is another task's turn. */
    THREADS = 3000,
    SIGNALS = 5000000,
};

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Adding up the gaps shows a cost far below the noise in the time of any fixed work. */
static double interruptions(void)
{
    int64_t ran_ns = 0;
    int64_t lost_ns = 0;
    for (int64_t last_ns = now_ns(); ran_ns < SPIN_NS;) {
        int64_t gap_ns = now_ns() - last_ns;
        last_ns += gap_ns;
        ran_ns += gap_ns < LONGEST_GAP_NS ? gap_ns : 0;
        lost_ns += gap_ns < LONGEST_GAP_NS && gap_ns > SHORTEST_GAP_NS ? gap_ns : 0;
    }
    return 1e9 * (double)lost_ns / (double)ran_ns;
}

static __attribute__((noinline)) double descend(long kib)
{
    volatile char locals[1024];
    locals[0] = 0;
    return (kib ? descend(kib - 1) : interruptions()) + locals[0];
}

static void *do_nothing(void *unused)
{
    return unused;
}

static double thread_life(int count)
{
    int64_t start_ns = now_ns();
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, do_nothing, NULL);
        pthread_join(thread, NULL);
    }
    return (double)(now_ns() - start_ns) / count;
}

static double signal_cost(void)
{
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    thread_life(1);
    int64_t start_ns = now_ns();
    for (int i = 0; i < SIGNALS; i++)
        pthread_cond_signal(&condition);
    return (double)(now_ns() - start_ns) / SIGNALS;
}

int main(int argc, char **argv)
{
    usleep(100000); /* Until perf has been attached. */
    if (argc > 2)
        printf("%f\n", descend(strtol(argv[2], NULL, 10)));
    else if (argc > 1)
        printf("%f\n", strcmp(argv[1], "threads") == 0 ? thread_life(THREADS) : signal_cost());
    return argc < 2;
}
