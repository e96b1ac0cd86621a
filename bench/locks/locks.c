/* The workloads of run.py. Each prints its figures on one line. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PAIRS = 10000,
    PAIR_ROUNDS = 800,
    HOT_SLICES = 60,
    HOT_TURNS = 5000,
    PREEMPTED_NS = 5000,
};

struct calls {
    int (*lock)(pthread_mutex_t *);
    int (*unlock)(pthread_mutex_t *);
};

static _Alignas(64) pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Alignas(64) pthread_spinlock_t spinlock;
static _Alignas(
    64) struct calls rivals[2]; /* glibc's own, and those that the program is bound to. */
static double turns_per_ns;
static int cpus[2];

static int64_t read_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static __attribute__((noinline)) void turn(long count)
{
    for (uint64_t value = 1; count-- > 0; value *= value)
        __asm__ volatile("" : "+r"(value));
}

static void work(int64_t ns)
{
    turn((long)((double)ns * turns_per_ns));
}

static void prepare(void)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD);
    rivals[0] =
        (struct calls){dlsym(libc, "pthread_mutex_lock"), dlsym(libc, "pthread_mutex_unlock")};
    rivals[1] = (struct calls){pthread_mutex_lock, pthread_mutex_unlock};
    pthread_spin_init(&spinlock, PTHREAD_PROCESS_PRIVATE);
    for (int round = 0; round < 20; round++) {
        int64_t start_ns = read_ns(CLOCK_MONOTONIC);
        turn(PAIRS);
        double rate = PAIRS / (double)(read_ns(CLOCK_MONOTONIC) - start_ns);
        turns_per_ns = rate > turns_per_ns ? rate : turns_per_ns;
    }
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    for (int cpu = 0, found = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
        if (CPU_ISSET(cpu, &allowed))
            cpus[1] = cpus[found++] = cpu;
    }
}

static void pin(intptr_t thread)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpus[thread], &set);
    sched_setaffinity(0, sizeof(set), &set);
}

static void in_two_threads(void *(*routine)(void *))
{
    pthread_t threads[2];
    for (intptr_t i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, routine, (void *)i);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

static __attribute__((noinline)) void make_pairs(struct calls calls)
{
    for (int i = 0; i < PAIRS; i++) {
        calls.lock(&mutex);
        calls.unlock(&mutex);
    }
}

/* A function that returns with the lock held: its caller has to be found on the stack. */
static __attribute__((noinline)) void wrap(struct calls calls)
{
    if (calls.lock(&mutex) != 0)
        abort();
}

static __attribute__((noinline)) void make_wrapped_pairs(struct calls calls)
{
    for (int i = 0; i < PAIRS; i++) {
        wrap(calls);
        calls.unlock(&mutex);
    }
}

static void (*pair_maker)(struct calls calls);

static void *time_pairs(void *thread)
{
    int64_t best_ns[2] = {INT64_MAX, INT64_MAX};
    for (int round = 0; !thread && round < 2 * PAIR_ROUNDS; round++) {
        int64_t start_ns = read_ns(CLOCK_MONOTONIC);
        pair_maker(rivals[round % 2]);
        int64_t ns = read_ns(CLOCK_MONOTONIC) - start_ns;
        best_ns[round % 2] = ns < best_ns[round % 2] ? ns : best_ns[round % 2];
    }
    if (!thread)
        printf("%f %f\n", (double)best_ns[0] / PAIRS, (double)best_ns[1] / PAIRS);
    return NULL;
}

static void meet(int round)
{
    static _Alignas(64) int arrivals;
    __atomic_fetch_add(&arrivals, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&arrivals, __ATOMIC_SEQ_CST) < 2 * (round + 1))
        continue;
}

/* The rivals take turns every 10 ms, so that the machine's moods strike both. */
static void *time_hot_lock(void *thread)
{
    pin((intptr_t)thread);
    int64_t spent_ns[2] = {0};
    meet(0);
    for (int slice = 0; slice < 2 * HOT_SLICES; slice++) {
        struct calls calls = rivals[slice % 2];
        int64_t start_ns = read_ns(CLOCK_MONOTONIC);
        for (int i = 0; i < HOT_TURNS; i++) {
            calls.lock(&mutex);
            work(200);
            calls.unlock(&mutex);
            work(1600);
        }
        meet(slice + 1);
        spent_ns[slice % 2] += read_ns(CLOCK_MONOTONIC) - start_ns;
    }
    if (!thread)
        printf("%ld %ld\n", spent_ns[0], spent_ns[1]);
    return NULL;
}

static int64_t held_ns;
static int spins;
static int64_t waited_ns;
static int64_t waited_cpu_ns;

/* Both spans include one reading of the CPU clock, so their difference is the time off the CPU. */
static void *time_own_waits(void *thread)
{
    pin((intptr_t)thread);
    int64_t wall_ns = 0;
    int64_t off_ns = 0;
    for (int64_t end_ns = read_ns(CLOCK_MONOTONIC) + 500000000;
         read_ns(CLOCK_MONOTONIC) < end_ns;) {
        int64_t before_ns = read_ns(CLOCK_MONOTONIC);
        int64_t cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID);
        int64_t start_ns = read_ns(CLOCK_MONOTONIC);
        if (start_ns - before_ns > PREEMPTED_NS)
            continue;
        spins ? pthread_spin_lock(&spinlock) : pthread_mutex_lock(&mutex);
        int64_t after_ns = read_ns(CLOCK_MONOTONIC);
        cpu_ns = read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        wall_ns += after_ns - start_ns;
        off_ns += after_ns - before_ns - cpu_ns;
        work(held_ns);
        spins ? pthread_spin_unlock(&spinlock) : pthread_mutex_unlock(&mutex);
        work(held_ns / 2);
    }
    __atomic_fetch_add(&waited_ns, wall_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&waited_cpu_ns, wall_ns - off_ns, __ATOMIC_RELAXED);
    return NULL;
}

int main(int argc, char **argv)
{
    prepare();
    if (argc == 2) {
        pair_maker = strcmp(argv[1], "wrapped") == 0 ? make_wrapped_pairs : make_pairs;
        in_two_threads(strcmp(argv[1], "hot") == 0 ? time_hot_lock : time_pairs);
        return 0;
    }
    if (argc != 3)
        return 2;
    spins = strcmp(argv[1], "spinlock") == 0;
    held_ns = strtol(argv[2], NULL, 10);
    in_two_threads(time_own_waits);
    printf("%ld %ld\n", waited_cpu_ns, waited_ns - waited_cpu_ns);
    return 0;
}
