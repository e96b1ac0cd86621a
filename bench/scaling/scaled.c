/* Each scenario takes a count, and does work in proportion to it. */
#include "support/scenario.h"

#include <pthread.h>
#include <sys/wait.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static long count(char **arguments)
{
    return strtol(arguments[0], NULL, 10);
}

static void *step(void *unused)
{
    pthread_mutex_lock(&lock);
    burn_us(50);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void *live_a_second(void *unused)
{
    for (int i = 0; i < 4; i++) {
        step(NULL);
        sleep_us(250000);
    }
    return unused;
}

static void start_process(void *(*work)(void *))
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        work(NULL);
        exit(0);
    }
}

SCENARIO(threads_at_once)
{
    pthread_t *threads = calloc(count(arguments), sizeof(*threads));
    for (long i = 0; i < count(arguments); i++)
        CHECK(threads && pthread_create(&threads[i], NULL, live_a_second, NULL) == 0);
    for (long i = 0; i < count(arguments); i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

SCENARIO(threads_in_turn)
{
    for (long i = 0; i < count(arguments); i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, step, NULL) == 0);
        pthread_join(thread, NULL);
    }
}

SCENARIO(processes_at_once)
{
    for (long i = 0; i < count(arguments); i++)
        start_process(live_a_second);
    while (wait(NULL) > 0)
        continue;
}

SCENARIO(processes_in_turn)
{
    for (long i = 0; i < count(arguments); i++) {
        start_process(step);
        wait(NULL);
    }
}

static void descend(long path);

/* The statements after the calls keep the frames, and keep the two functions apart. */
__attribute__((noinline)) static void left(long path)
{
    descend(path);
    __asm__ volatile("" ::"g"(0));
}

__attribute__((noinline)) static void right(long path)
{
    descend(path);
    __asm__ volatile("" ::"g"(1));
}

/* The bits of the path choose the stack. */
static void descend(long path)
{
    if (path > 1) {
        (path & 1 ? right : left)(path >> 1);
        return;
    }
    burn_us(500);
    sleep_us(1500);
}

SCENARIO(stacks)
{
    for (long i = 0; i < count(arguments); i++)
        descend(1 << 20 | i);
}

static void *repeat(void *arguments)
{
    for (long i = 0; i < count(arguments); i++) {
        step(NULL);
        sleep_us(900);
    }
    return NULL;
}

/* Four threads that share a lock, for about so many milliseconds. */
SCENARIO(duration)
{
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, repeat, arguments) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

RUN_SCENARIO(NAMED(threads_at_once), NAMED(threads_in_turn), NAMED(processes_at_once),
             NAMED(processes_in_turn), NAMED(stacks), NAMED(duration))
