/* Workloads that print, as JSON, how much CPU time each of their functions took. */
#include "support/scenario.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#ifndef WITHOUT_REGIONS
#include <sojourn.h>
#else
#define sj_start(name)
#define sj_stop(name)
#endif

#define KEPT_APART __attribute__((noinline, used))

static volatile long sink;

static int64_t cpu_ns(void)
{
    return read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* The additions keep calls from becoming jumps, which would leave no frame. */
static KEPT_APART void computes(int64_t us)
{
    for (int64_t end_ns = cpu_ns() + us * 1000; cpu_ns() < end_ns;) {
        for (int i = 0; i < 20000; i++)
            sink++;
    }
    sink++;
}

static KEPT_APART void calls_kernel(int64_t us)
{
    static char buffer[256 << 10];
    int source = open("/dev/urandom", O_RDONLY);
    for (int64_t end_ns = cpu_ns() + us * 1000; cpu_ns() < end_ns;)
        CHECK(read(source, buffer, sizeof(buffer)) == sizeof(buffer));
    close(source);
    sink++;
}

SCENARIO(idles)
{
}

static void *take_turns(void *unused)
{
    int64_t start_ns = cpu_ns();
    computes(1000000);
    int64_t middle_ns = cpu_ns();
    calls_kernel(1000000);
    int64_t kernel_ns = cpu_ns() - middle_ns;
    computes(400000);
    printf("{\"computes\":%ld,\"calls_kernel\":%ld}\n", cpu_ns() - start_ns - kernel_ns, kernel_ns);
    fflush(stdout);
    return unused;
}

/* In a thread that blocks every signal, of a child that has only forked. */
SCENARIO(splits_time)
{
    sleep_us(100000);
    if (fork() == 0) {
        sigset_t every;
        pthread_t thread;
        sigfillset(&every);
        sigprocmask(SIG_BLOCK, &every, NULL);
        pthread_create(&thread, NULL, take_turns, NULL);
        pthread_join(thread, NULL);
        _exit(0);
    }
    wait(NULL);
}

static KEPT_APART void descends(int depth)
{
    volatile char locals[1024];
    locals[0] = 0;
    if (depth)
        descends(depth - 1);
    else
        computes(500000);
    sink += locals[0];
}

SCENARIO(goes_deep)
{
    descends(400);
    sink++;
}

static KEPT_APART void first_step(void)
{
    computes(130);
    sink++;
}

static KEPT_APART void second_step(void)
{
    computes(170);
    sink += 2;
}

/* Far shorter than the time until a sample is read. */
SCENARIO(has_short_regions)
{
    while (cpu_ns() < 400000000) {
        sj_start("first");
        first_step();
        sj_stop("first");
        sj_start("second");
        second_step();
        sj_stop("second");
    }
    sj_start("resting");
    sleep_us(200000);
    sj_stop("resting");
}

static pthread_spinlock_t contested;

static KEPT_APART void *waits_for_lock(void *unused)
{
    pthread_spin_lock(&contested);
    pthread_spin_unlock(&contested);
    sink++;
    return unused;
}

SCENARIO(spins)
{
    pthread_t thread;
    clockid_t clock;
    pthread_spin_init(&contested, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&contested);
    pthread_create(&thread, NULL, waits_for_lock, NULL);
    pthread_getcpuclockid(thread, &clock);
    while (read_clock_ns(clock) < 300000000)
        sleep_us(10000);
    pthread_spin_unlock(&contested);
    pthread_join(thread, NULL);
}

/* Says that it is ready once its worker is at work, and ends with its input. */
SCENARIO(serves)
{
    pid_t worker = fork();
    while (worker == 0 && getppid() != 1)
        computes(1000);
    announce();
    while (getchar() != EOF)
        continue;
    kill(worker, SIGKILL);
    wait(NULL);
}

RUN_SCENARIO(NAMED(idles), NAMED(splits_time), NAMED(goes_deep), NAMED(has_short_regions),
             NAMED(spins), NAMED(serves))
