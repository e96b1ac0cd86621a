/*
 * kernel_contender KIND ROUNDS [THREADS [wait]]: threads on different CPUs contend for a kernel
 * lock. With "wait" it says "ready" once its threads exist, and starts at the end of its input. It
 * prints the threads' wall time, CPU time and voluntary switches, as they measured them.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    THREAD_LIMIT = 64,
    SMALL_BYTES = 4096,
    MAP_BYTES = 256 << 10,
    LARGE_BYTES = 4 << 20,
};

static int file;
static int counter;
static long rounds;
static pthread_barrier_t start;
static void (*operation)(char *buffer);
static _Atomic int64_t wall_ns;
static _Atomic int64_t cpu_ns;
static _Atomic long sleeps;

static void check(int succeeded, const char *what)
{
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* The position of a descriptor that threads share is guarded by a mutex. */
static void read_little(char *buffer)
{
    check(lseek(file, 0, SEEK_SET) == 0 && read(file, buffer, SMALL_BYTES) >= 0, "read");
}

static void read_much(char *buffer)
{
    check(lseek(file, 0, SEEK_SET) == 0 && read(file, buffer, LARGE_BYTES) >= 0, "read");
}

static void map_and_unmap(char *buffer)
{
    buffer = mmap(NULL, MAP_BYTES, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    check(buffer != MAP_FAILED && munmap(buffer, MAP_BYTES) == 0, "mmap");
}

/* Both calls take the address space's rwsem for writing, and a writer spins while another runs. */
static void map_untouched(char *buffer)
{
    buffer = mmap(NULL, MAP_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(buffer != MAP_FAILED && munmap(buffer, MAP_BYTES) == 0, "mmap");
}

static void count_event(__attribute__((unused)) char *buffer)
{
    check(eventfd_write(counter, 1) == 0, "eventfd");
}

static const struct {
    const char *name;
    void (*operation)(char *buffer);
} kinds[] = {{"mutex", read_little},
             {"slow-mutex", read_much},
             {"rwsem", map_and_unmap},
             {"rwsem-writers", map_untouched},
             {"spinlock", count_event}};

static void pin(long number)
{
    cpu_set_t allowed;
    cpu_set_t one;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    number %= CPU_COUNT(&allowed) < 2 ? 1 : 2;
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && number-- == 0)
            CPU_SET(cpu, &one);
    }
    sched_setaffinity(0, sizeof(one), &one);
}

static void *contend(void *number)
{
    char *buffer = malloc(LARGE_BYTES);
    check(buffer != NULL, "malloc");
    pin((long)number);
    pthread_barrier_wait(&start);
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_THREAD, &before);
    int64_t started_ns = read_clock(CLOCK_MONOTONIC);
    int64_t started_cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < rounds; i++)
        operation(buffer);
    cpu_ns += read_clock(CLOCK_THREAD_CPUTIME_ID) - started_cpu_ns;
    wall_ns += read_clock(CLOCK_MONOTONIC) - started_ns;
    getrusage(RUSAGE_THREAD, &after);
    sleeps += after.ru_nvcsw - before.ru_nvcsw;
    free(buffer);
    return NULL;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof(kinds) / sizeof(*kinds); i++)
        operation = strcmp(argv[1], kinds[i].name) == 0 ? kinds[i].operation : operation;
    long count = argc > 3 ? atol(argv[3]) : 2;
    if (!operation || count < 1 || count > THREAD_LIMIT)
        return 2;
    rounds = atol(argv[2]);
    counter = eventfd(0, 0);
    /* Not memfd_create, whose descriptors have no such mutex. */
    file = open("/dev/shm", O_TMPFILE | O_RDWR, 0600);
    check(counter >= 0 && file >= 0 && posix_fallocate(file, 0, LARGE_BYTES) == 0, "open");
    pthread_t threads[THREAD_LIMIT];
    pthread_barrier_init(&start, NULL, count + 1);
    for (long i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, contend, (void *)i) == 0, "pthread_create");
    if (argc > 4) {
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF)
            continue;
    }
    pthread_barrier_wait(&start);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"wall_ns\": %ld, \"cpu_ns\": %ld, \"sleeps\": %ld}\n", (long)wall_ns, (long)cpu_ns,
           (long)sleeps);
    return 0;
}
