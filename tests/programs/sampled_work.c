/*
 * sampled_work MS [wait]: burns CPU in `major` on a thread for 3 x MS, and in `minor` in a forked
 * child for MS. With "wait" it says "ready" once the thread exists, and starts at the end of its
 * input.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define KEPT_APART __attribute__((noinline, used))

static long unit_ns;
static pthread_barrier_t start;
static volatile long sink;

static KEPT_APART void burn(long ns)
{
    struct timespec used;
    do {
        for (int i = 0; i < 200000; i++)
            sink++;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000000000L + used.tv_nsec < ns);
}

/* The additions keep the calls from becoming jumps, which would leave no frame. */
static KEPT_APART void *major(void *unused)
{
    pthread_barrier_wait(&start);
    burn(3 * unit_ns);
    sink += 3;
    return unused;
}

static KEPT_APART void minor(void)
{
    burn(unit_ns);
    sink += 1;
}

int main(int argc, char **argv)
{
    unit_ns = argc > 1 ? atol(argv[1]) * 1000000 : 0;
    pthread_t thread;
    pthread_barrier_init(&start, NULL, 2);
    pthread_create(&thread, NULL, major, NULL);
    if (argc > 2) {
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    }
    pthread_barrier_wait(&start);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        minor();
        _exit(0);
    }
    wait(NULL);
    return 0;
}
