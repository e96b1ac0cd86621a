/* Regions across fork, exec, the ends of threads, and violent deaths. */
#include "support/scenario.h"

#include <sojourn.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <threads.h>

static void call(const char *name, int times)
{
    for (int i = 0; i < times; i++)
        CHECK(sj_start(name) == 0 && sj_stop(name) == 0);
}

SCENARIO(forks)
{
    sj_timer timer = sj_timer_get("work");
    call("before", 3);
    sj_start("around");
    call("work", 2);
    burn_us(30000);
    /* _Fork runs no handlers. */
    pid_t child = strcmp(arguments[0], "raw") == 0 ? _Fork() : fork();
    for (int i = 0; i < (child ? 5 : 11); i++)
        CHECK(sj_enter(timer) == 0 && sj_leave(timer) == 0);
    CHECK(sj_stop("around") == 0);
    if (!child)
        exit(3);
    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
}

SCENARIO(execs)
{
    call("first image", 2);
    sj_start("unfinished");
    execl("/nonexistent", "nonexistent", NULL);
    burn_us(40000);
    execl("/proc/self/exe", "lifecycle", "after_exec", NULL);
    CHECK(0);
}

SCENARIO(after_exec)
{
    CHECK(sj_stop("unfinished") < 0);
    call("second image", 4);
    burn_us(20000);
    printf("%ld\n", read_clock_ns(CLOCK_THREAD_CPUTIME_ID));
}

static void in_destructor(void *unused)
{
    (void)unused;
    call("destructor", 1);
}

static void *leave_open(void *unused)
{
    pthread_key_t key;
    CHECK(pthread_key_create(&key, in_destructor) == 0 && pthread_setspecific(key, &key) == 0);
    pthread_setname_np(pthread_self(), "quitter");
    sj_start("abandoned");
    burn_us(5000);
    pthread_exit(unused);
}

static int plain_c11(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "c11");
    return 42;
}

SCENARIO(thread_ends)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, leave_open, NULL) == 0);
    pthread_join(thread, NULL);
    int64_t joined_ns = read_clock_ns(CLOCK_MONOTONIC);
    sleep_us(50000);
    printf("%ld\n", read_clock_ns(CLOCK_MONOTONIC) - joined_ns);
}

SCENARIO(c11_thread)
{
    thrd_t thread;
    int result;
    CHECK(thrd_create(&thread, plain_c11, NULL) == thrd_success);
    CHECK(thrd_join(thread, &result) == thrd_success && result == 42);
}

static void *brief(void *unused)
{
    call("task", 1);
    return unused;
}

SCENARIO(brief_threads)
{
    enum {
        AT_ONCE = 20
    };
    for (long left = strtol(arguments[0], NULL, 10); left > 0; left -= AT_ONCE) {
        pthread_t batch[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            CHECK(pthread_create(&batch[i], NULL, brief, NULL) == 0);
        for (int i = 0; i < AT_ONCE; i++)
            pthread_join(batch[i], NULL);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void get_stuck(void)
{
    call("done", 10);
    sj_start("outer");
    burn_us(20000);
    sj_start("stuck");
}

/* Until its input ends, or a signal comes. */
SCENARIO(hangs)
{
    get_stuck();
    announce();
    getchar();
}

SCENARIO(crashes)
{
    get_stuck();
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    raise(SIGSEGV);
}

/* Keeps the number of finished calls in a file, for whoever kills it. */
SCENARIO(counts)
{
    int descriptor = open(arguments[0], O_RDWR | O_CREAT, 0600);
    CHECK(ftruncate(descriptor, sizeof(int64_t)) == 0);
    volatile int64_t *finished =
        mmap(NULL, sizeof(*finished), PROT_WRITE, MAP_SHARED, descriptor, 0);
    announce();
    for (;; ++*finished) {
        char name[] = {(char)('a' + *finished % 26), (char)('a' + *finished / 26 % 26), 0};
        call(name, 1);
    }
}

SCENARIO(steps)
{
    call("step", 1);
    announce();
    for (;;) {
        SJ_SCOPE("step");
        sleep_us(1000);
    }
}

static void count_signal(int signal)
{
    char byte = (char)signal;
    CHECK(write(STDOUT_FILENO, &byte, 1) == 1);
    if (signal == SIGRTMIN + 1)
        _exit(0);
}

/* Writes a byte for each signal. Real-time ones queue, so one sent twice is seen twice. */
SCENARIO(echoes_signals)
{
    struct sigaction action = {.sa_handler = count_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGRTMIN, &action, NULL);
    sigaction(SIGRTMIN + 1, &action, NULL);
    announce();
    for (;;)
        pause();
}

RUN_SCENARIO(NAMED(forks), NAMED(execs), NAMED(after_exec), NAMED(thread_ends), NAMED(c11_thread),
             NAMED(brief_threads), NAMED(hangs), NAMED(crashes), NAMED(counts), NAMED(steps),
             NAMED(echoes_signals))
