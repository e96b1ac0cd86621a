/* Many lock events, of the kind that is named. */
#include "stage.h"

#include <sojourn.h>

static pthread_mutex_t hot = PTHREAD_MUTEX_INITIALIZER;
static long count;
static pthread_mutex_t *many;

/* Timing out on a lock that is held makes a wait without a context switch. */
static VISIBLE void *fail_on_each(void *unused)
{
    for (long i = 0; i < count; i++)
        pthread_mutex_timedlock(&many[i], &(struct timespec){-1, 0});
    return unused;
}

static void contend_for_many(void)
{
    many = calloc(count, sizeof(pthread_mutex_t));
    for (long i = 0; i < count; i++) {
        pthread_mutex_init(&many[i], NULL);
        pthread_mutex_lock(&many[i]);
    }
    pthread_t thread;
    pthread_create(&thread, NULL, fail_on_each, NULL);
    pthread_join(thread, NULL);
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; status && fgets(line, sizeof(line), status);) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            fputs(line + strlen("VmHWM:"), stdout);
    }
    if (status)
        fclose(status);
}

enum {
    CROWD_LOCKS = 20
};

static pthread_barrier_t all_present;

static VISIBLE void *join_crowd(void *unused)
{
    for (long i = 0; i < CROWD_LOCKS; i++)
        pthread_mutex_timedlock(&many[i], &(struct timespec){-1, 0});
    pthread_barrier_wait(&all_present);
    return unused;
}

/* Threads that are all alive at once, each of which waits once for each of a few locks. */
static void gather_crowd(void)
{
    many = calloc(CROWD_LOCKS, sizeof(pthread_mutex_t));
    for (long i = 0; i < CROWD_LOCKS; i++)
        pthread_mutex_lock(&many[i]);

    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_barrier_init(&all_present, NULL, count);
    pthread_t *threads = calloc(count, sizeof(*threads));
    for (long i = 0; i < count; i++) {
        if (pthread_create(&threads[i], &small, join_crowd, NULL) != 0)
            abort();
    }
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static VISIBLE void take_hot(void)
{
    pthread_mutex_lock(&hot);
}

/* More holds than a clock is carried on for, from two sites. Prints the time around them all. */
static VISIBLE void hold_briefly(void)
{
    int64_t inside_ns = 0;
    int64_t outside_ns = -read_ns(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
        take_hot();
        int64_t start_ns = read_ns(CLOCK_MONOTONIC);
        int64_t end_ns;
        while ((end_ns = read_ns(CLOCK_MONOTONIC)) - start_ns < 5000)
            continue;
        pthread_mutex_unlock(&hot);
        inside_ns += end_ns - start_ns;

        for (int again = 0; again < 2; again++) {
            take_hot();
            pthread_mutex_unlock(&hot);
            __asm__ volatile("" : "+r"(again)); /* Keeps it one site. */
        }
    }
    printf("%ld %ld\n", inside_ns, outside_ns + read_ns(CLOCK_MONOTONIC));
}

static VISIBLE void hold(void)
{
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
    static pthread_mutex_t monitor = PTHREAD_MUTEX_INITIALIZER;
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    int64_t inside_ns = 0;
    int64_t outside_ns = -read_ns(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
        pthread_mutex_lock(&recursive);
        inside_ns -= read_ns(CLOCK_MONOTONIC);
        pthread_mutex_lock(&recursive);
        usleep(1000);
        pthread_mutex_unlock(&recursive);
        inside_ns += read_ns(CLOCK_MONOTONIC);
        pthread_mutex_unlock(&recursive);
        pthread_rwlock_rdlock(&table);
        pthread_rwlock_unlock(&table);
    }
    outside_ns += read_ns(CLOCK_MONOTONIC);
    struct timespec deadline = in_ns(CLOCK_REALTIME, 200 * MS);
    int64_t monitor_ns = -read_ns(CLOCK_MONOTONIC);
    pthread_mutex_lock(&monitor);
    pthread_cond_timedwait(&never, &monitor, &deadline);
    pthread_mutex_unlock(&monitor);
    printf("%ld %ld %ld\n", inside_ns, outside_ns, monitor_ns + read_ns(CLOCK_MONOTONIC));
}

static VISIBLE void *unlock_anothers(void *unused)
{
    pthread_mutex_unlock(&hot);
    return unused;
}

static VISIBLE void make_errors(void)
{
    static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&checked);
    for (long i = 0; i < count; i++) {
        pthread_mutex_lock(&checked);
        pthread_mutex_lock(&recursive);
    }
    for (long i = 0; i < count; i++)
        pthread_mutex_unlock(&recursive);
    pthread_mutex_unlock(&checked);
    pthread_t thread;
    pthread_mutex_lock(&hot);
    pthread_create(&thread, NULL, unlock_anothers, NULL);
    pthread_join(thread, NULL);
}

static void misuse_calls(void)
{
    char name[SJ_NAME_MAX + 2] = "";
    memset(name, 'n', SJ_NAME_MAX + 1);
    printf("%d %d %d %d %d %d\n", sj_lock_name(NULL, "x"), sj_lock_name(&hot, ""),
           sj_lock_name(&hot, name), sj_lock_wait_begin(&hot, 99), sj_lock_wait_end(&hot),
           sj_lock_releasing(&hot, SJ_LOCK_SPIN));
}

static long inside;

/* Prints how long it waited in all. */
static VISIBLE void *hammer(void *unused)
{
    int64_t waited_ns = 0;
    sj_start("hammer");
    for (long i = 0; i < count; i++) {
        waited_ns -= read_ns(CLOCK_MONOTONIC);
        pthread_mutex_lock(&hot);
        waited_ns += read_ns(CLOCK_MONOTONIC);
        inside++;
        usleep(100);
        pthread_mutex_unlock(&hot);
    }
    sj_stop("hammer");
    printf("%ld\n", waited_ns);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "many") == 0)
        contend_for_many();
    if (strcmp(argv[1], "crowd") == 0)
        gather_crowd();
    if (strcmp(argv[1], "brief") == 0)
        hold_briefly();
    if (strcmp(argv[1], "hold") == 0)
        hold();
    if (strcmp(argv[1], "errors") == 0)
        make_errors();
    if (strcmp(argv[1], "misuse") == 0)
        misuse_calls();
    pthread_t threads[4];
    int hammers = strcmp(argv[1], "hammer") == 0 ? 4 : 0;
    for (int i = 0; i < hammers; i++)
        pthread_create(&threads[i], NULL, hammer, NULL);
    for (int i = 0; i < hammers; i++)
        pthread_join(threads[i], NULL);
    return inside != hammers * count;
}
