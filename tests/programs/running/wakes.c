/* Waits in every way that has a waker, and asks `asks_inside` about each wait and each wake. */
#include "support/scenario.h"

#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <semaphore.h>
#include <sojourn.h>
#include <sojourn_gc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static atomic_int waiter_tid;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t barrier;
static sem_t *semaphore;
static int word;

static void ask(const char *name, int pid, int tid, unsigned long futex, int waker)
{
    FILE *file = fopen("draft", "w");
    fprintf(file, "%s %d %d %lu %d\n", name, pid, tid, futex, waker);
    CHECK(fclose(file) == 0 && rename("draft", "question") == 0);
    while (access("question", F_OK) == 0)
        sleep_us(2000);
}

/* Waits until the thread sleeps, asks what it is doing, and gives the address that the kernel has.
 */
static unsigned long await_sleep(const char *name, int pid, int tid)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/syscall", pid, tid);
    for (;; sleep_us(2000)) {
        char line[256] = "";
        FILE *file = fopen(path, "r");
        CHECK(file && fgets(line, sizeof(line), file) && fclose(file) == 0);
        char *rest;
        if (strtol(line, &rest, 10) == SYS_futex) {
            ask(name, pid, tid, 0, 0);
            return strtoul(rest, NULL, 16);
        }
    }
}

static void wait_for_condition(void)
{
    pthread_mutex_lock(&mutex);
    pthread_cond_wait(&condition, &mutex);
    pthread_mutex_unlock(&mutex);
}

static void signal_condition(void)
{
    pthread_cond_signal(&condition);
}

static void wait_for_semaphore(void)
{
    sj_start("waiting");
    sem_wait(semaphore);
    sj_stop("waiting");
}

static void post_semaphore(void)
{
    sem_post(semaphore);
}

static void meet(void)
{
    pthread_barrier_wait(&barrier);
}

static void wait_for_word(void)
{
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

static void wake_word(void)
{
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

static void wait_for_mutex(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void release_mutex(void)
{
    pthread_mutex_unlock(&mutex);
}

static void wait_in_collection(void)
{
    sj_gc *collector = sj_gc_create("test");
    sj_gc_begin(collector, "test", 0);
    wait_for_word();
    sj_gc_end(collector, NULL);
}

static void *run_waiter(void *wait)
{
    waiter_tid = gettid();
    ((void (*)(void))wait)();
    return NULL;
}

static void try_pair(const char *name, void (*wait)(void), void (*wake)(void))
{
    pthread_t thread;
    waiter_tid = 0;
    pthread_create(&thread, NULL, run_waiter, (void *)wait);
    while (!waiter_tid)
        sleep_us(1000);

    unsigned long futex = await_sleep(name, getpid(), waiter_tid);
    wake();
    pthread_join(thread, NULL);
    ask(name, getpid(), 0, futex, gettid());
}

static void try_shared_semaphore(void)
{
    sem_init(semaphore, 1, 0);
    pid_t child = fork();
    if (child == 0) {
        wait_for_semaphore();
        pause();
    }
    unsigned long futex = await_sleep("shared", child, child);
    sem_post(semaphore);
    ask("shared", child, 0, futex, gettid());
    kill(child, SIGKILL);
    wait(NULL);
}

/* The second thread is the last to arrive, both times. */
static void try_team(void)
{
    atomic_int late_tid = 0;
#pragma omp parallel num_threads(2)
    {
        if (omp_get_thread_num() == 1) {
            late_tid = gettid();
            await_sleep("team", getpid(), getpid());
        }
#pragma omp barrier
        if (omp_get_thread_num() == 0)
            ask("team", getpid(), 0, 0, late_tid);
#pragma omp barrier
        if (omp_get_thread_num() == 1) {
            sleep_us(50000);
            await_sleep("end", getpid(), getpid());
        }
    }
    ask("end", getpid(), 0, 0, late_tid);
    await_sleep("idle", getpid(), late_tid);
    ask("idle", getpid(), 0, 0, gettid());
}

int main(void)
{
    semaphore =
        mmap(NULL, sizeof(*semaphore), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(semaphore, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);

    try_pair("condition", wait_for_condition, signal_condition);
    try_pair("semaphore", wait_for_semaphore, post_semaphore);
    try_pair("barrier", meet, meet);
    try_pair("futex", wait_for_word, wake_word);
    try_pair("collection", wait_in_collection, wake_word);
    pthread_mutex_lock(&mutex);
    try_pair("mutex", wait_for_mutex, release_mutex);
    try_shared_semaphore();
    try_team();
    return 0;
}
