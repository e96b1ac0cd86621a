/* Programs that would notice a signal, in every way that there is. Each spends its time in `work`.
 */
#include "support/scenario.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#define KEPT_APART __attribute__((noinline, used))

enum {
    WORK_US = 150000,
    LIBC_SIGNAL = 33,
    PAINT = 0xa5
};

static volatile long sink;
static volatile sig_atomic_t handled;

static KEPT_APART void work(int64_t us)
{
    burn_us(us);
    sink++;
}

/* Calls that a signal would cut short, between spells of work. */
static void *run_gauntlet(void *unused)
{
    char *buffer = malloc(1 << 20);
    int zeroes = open("/dev/zero", O_RDONLY);
    int events = epoll_create1(0);
    sigset_t none;
    sigset_t every;
    sigemptyset(&none);
    memset(&every, 0xff, sizeof(every));
    int signals = signalfd(-1, &every, SFD_NONBLOCK);
    const struct timespec instant = {0, 1000};

    while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < WORK_US * 1000L) {
        work(300);
        CHECK(read(zeroes, buffer, 1 << 20) == 1 << 20);
        CHECK(nanosleep(&instant, NULL) == 0);
        CHECK(epoll_pwait(events, &(struct epoll_event){0}, 1, 0, &none) == 0);
        CHECK(ppoll(NULL, 0, &instant, &none) == 0);
        CHECK(sigtimedwait(&every, NULL, &instant) < 0 && errno == EAGAIN);
        CHECK(read(signals, buffer, sizeof(struct signalfd_siginfo)) < 0 && errno == EAGAIN);

        uint64_t pending = 0;
        CHECK(syscall(SYS_rt_sigpending, &pending, sizeof(pending)) == 0 && pending == 0);
    }
    free(buffer);
    return unused;
}

static void in_two_threads(void *(*routine)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0);
    routine(NULL);
    CHECK(pthread_join(thread, NULL) == 0);
}

static uint64_t true_mask(void)
{
    uint64_t mask = 0;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof(mask)) == 0);
    return mask;
}

SCENARIO(blocks_everything)
{
    sigset_t every;
    memset(&every, 0xff, sizeof(every));
    CHECK(sigprocmask(SIG_SETMASK, &every, NULL) == 0);
    uint64_t mask = true_mask();
    in_two_threads(run_gauntlet);
    CHECK(true_mask() == mask);
}

static void count_signal(int number)
{
    (void)number;
    handled++;
}

SCENARIO(handles_everything)
{
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction earlier;
        if (sigaction(number, &(struct sigaction){.sa_handler = count_signal}, &earlier) == 0)
            CHECK(earlier.sa_handler == SIG_DFL || earlier.sa_handler == SIG_IGN);
    }
    in_two_threads(run_gauntlet);
    CHECK(handled == 0);
}

SCENARIO(blocks_without_libc)
{
    uint64_t every = UINT64_MAX;
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, 8L, NULL, 8L) < 0 && errno == EFAULT);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &every, NULL, 8L) == 0);
    run_gauntlet(NULL);
    CHECK(true_mask() >> (LIBC_SIGNAL - 1) & 1);
}

SCENARIO(resets_without_libc)
{
    const uint64_t default_action[4] = {0};
    for (int number = 1; number <= 64; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, 8L);
    run_gauntlet(NULL);
}

/* Takes no stack at all. */
static KEPT_APART void spin(void)
{
    for (long i = 0; i < 2000000; i++)
        sink++;
}

static bool is_painted(const unsigned char *bytes, size_t size)
{
    return bytes[0] == PAINT && memcmp(bytes, bytes + 1, size - 1) == 0;
}

SCENARIO(runs_on_tiny_stack)
{
    enum {
        ROOM = 512
    };
    static unsigned char memory[32 << 10];
    memset(memory, PAINT, sizeof(memory));
    while (read_clock_ns(CLOCK_THREAD_CPUTIME_ID) < WORK_US * 1000L) {
        ucontext_t home;
        ucontext_t coroutine;
        getcontext(&coroutine);
        coroutine.uc_stack = (stack_t){.ss_sp = memory + sizeof(memory) - ROOM, .ss_size = ROOM};
        coroutine.uc_link = &home;
        makecontext(&coroutine, spin, 0);
        swapcontext(&home, &coroutine);
    }
    CHECK(is_painted(memory, sizeof(memory) - ROOM));
}

static unsigned char signal_memory[64 << 10];
static unsigned char *volatile handler_frame;

static void work_in_handler(int number)
{
    (void)number;
    sigset_t set;
    handler_frame = __builtin_frame_address(0);
    work(20000);
    CHECK(sigpending(&set) == 0 && sigisemptyset(&set));
    CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0 && set.__val[0] == 1 << (SIGUSR1 - 1));
}

static void set_signal_stack(size_t size)
{
    stack_t earlier;
    stack_t stack = {.ss_sp = signal_memory + sizeof(signal_memory) - size, .ss_size = size};
    memset(signal_memory, PAINT, sizeof(signal_memory));
    CHECK(sigaltstack(&stack, &earlier) == 0 && earlier.ss_flags == SS_DISABLE && !earlier.ss_sp);
}

/* Nothing may lie below the handler's own frames, for which alone a signal stack has room. */
SCENARIO(has_signal_stack)
{
    set_signal_stack(sizeof(signal_memory) / 2);
    struct sigaction action = {.sa_handler = work_in_handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_mask.__val[0] == 0);
    work(WORK_US);

    memset(signal_memory, PAINT, sizeof(signal_memory) / 2 + 1024);
    raise(SIGUSR1);
    CHECK(handler_frame > signal_memory && handler_frame < signal_memory + sizeof(signal_memory));
    CHECK(is_painted(signal_memory, handler_frame - signal_memory - 1024));

    stack_t now;
    CHECK(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    CHECK(sigaltstack(NULL, &now) == 0 && now.ss_flags == SS_DISABLE);
}

SCENARIO(has_small_signal_stack)
{
    set_signal_stack(6000);
    work(WORK_US);
    CHECK(is_painted(signal_memory, sizeof(signal_memory)));
}

static jmp_buf escape;

static void jump_out(int number)
{
    _longjmp(escape, number);
}

static void *work_then_wait(void *barrier)
{
    work(WORK_US / 2);
    pthread_barrier_wait(barrier);
    for (;;)
        pause();
    return NULL;
}

static void *jump_then_wait(void *barrier)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    if (!_setjmp(escape))
        raise(SIGUSR1);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0 && true_mask() == 0);
    return work_then_wait(barrier);
}

/* libc changes the ids of every thread, and cancels one, with the signals that it keeps. */
SCENARIO(changes_ids_and_cancels)
{
    pthread_barrier_t barrier;
    pthread_t threads[2];
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out, .sa_flags = SA_ONSTACK}, NULL);
    pthread_barrier_init(&barrier, NULL, 3);
    pthread_create(&threads[0], NULL, work_then_wait, &barrier);
    pthread_create(&threads[1], NULL, jump_then_wait, &barrier);
    for (int i = 0; i < 20; i++)
        CHECK(setgid(getgid()) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(setgid(getgid()) == 0);

    for (int i = 0; i < 2; i++) {
        void *result;
        CHECK(pthread_cancel(threads[i]) == 0 && pthread_join(threads[i], &result) == 0);
        CHECK(result == PTHREAD_CANCELED);
    }
}

/* Children exec the arguments at every point of the timer's period. */
SCENARIO(forks_and_execs)
{
    for (int i = 0; i < 30; i++) {
        int status;
        if (fork() == 0) {
            work(i ? i * 300 : WORK_US);
            execv(*arguments, arguments);
            _exit(1);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
}

static pthread_t worker;
static volatile sig_atomic_t strays;

static void note_tick(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    handled++;
    strays +=
        !pthread_equal(pthread_self(), worker) || ((ucontext_t *)context)->uc_sigmask.__val[0];
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* With an argument it has a second thread, to which no tick belongs. */
SCENARIO(profiles_itself)
{
    pthread_t sleeper;
    worker = pthread_self();
    if (*arguments)
        pthread_create(&sleeper, NULL, sleep_for_ever, NULL);
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = note_tick, .sa_flags = SA_SIGINFO},
              NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
    work(WORK_US);
    CHECK(handled > 0 && strays == 0);
}

/* The filter kills for one call: the return from a handler, or else one that nobody makes. */
SCENARIO(confines_itself)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, *arguments ? SYS_rt_sigreturn : SYS_reboot, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    pthread_t early;
    pthread_create(&early, NULL, run_gauntlet, NULL);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                  &(struct sock_fprog){sizeof(steps) / sizeof(*steps), steps}) == 0);
    pthread_join(early, NULL);

    if (*arguments && arguments[1])
        execv(arguments[1], arguments + 1);
    run_gauntlet(NULL);
}

static void *do_nothing(void *unused)
{
    return unused;
}

static long count_lines(const char *path)
{
    long count = 0;
    FILE *file = fopen(path, "r");
    for (int byte; file && (byte = getc(file)) != EOF;)
        count += byte == '\n';
    if (file)
        fclose(file);
    return count;
}

SCENARIO(churns_threads)
{
    in_two_threads(do_nothing);
    long mappings = count_lines("/proc/self/maps");
    long timers = count_lines("/proc/self/timers");
    for (int i = 0; i < 500; i++)
        in_two_threads(do_nothing);
    CHECK(count_lines("/proc/self/maps") < mappings + 20);
    CHECK(count_lines("/proc/self/timers") == timers);
    work(WORK_US);
}

/* libc installs its own handler along with the first thread, here without a pthread_create. */
SCENARIO(has_libc_start_thread)
{
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_THREAD}, &timer) ==
          0);
    work(4L * WORK_US);
}

RUN_SCENARIO(NAMED(has_libc_start_thread), NAMED(blocks_everything), NAMED(handles_everything),
             NAMED(blocks_without_libc), NAMED(resets_without_libc), NAMED(runs_on_tiny_stack),
             NAMED(has_signal_stack), NAMED(has_small_signal_stack), NAMED(changes_ids_and_cancels),
             NAMED(forks_and_execs), NAMED(profiles_itself), NAMED(confines_itself),
             NAMED(churns_threads))
