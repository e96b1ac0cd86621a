/*
 * Threads that wait under frames of every shape, and say which stack each should be found to have.
 * Prints "TID FUNCTION..." for each, innermost first, and then "ready". Ends with its input.
 *
 * NAME*N stands for N frames. After "?" the stack may be cut, at "!" it must be, and some way after
 * "..." it must be. After "." come only libc's frames. Other stacks end in `start` and those.
 */
#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* Not static and not alike, so that no compiler merges them or changes how they are called. */
#define FUNCTION(name, ...) \
    void name(__VA_ARGS__); \
    __attribute__((noinline)) void name(__VA_ARGS__)
#define KEEP(value) __asm__ volatile("" : : "r"(value), "r"(__LINE__) : "memory")

/* syscall() saves no register, so the frame pointer is in no slot of the stack. */
#define WAIT(expected)                                     \
    do {                                                   \
        printf("%ld %s\n", syscall(SYS_gettid), expected); \
        sem_post(&announced);                              \
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);        \
        KEEP(0);                                           \
    } while (0)

/* There a leaf's caller is found by the call of it, which names nothing if it is through a pointer.
 */
#if defined(__aarch64__)
#define UNNAMED "? "
#else
#define UNNAMED ""
#endif

static sem_t announced;
static volatile size_t dynamic_bytes = 8000;
static volatile int seven = 7;

FUNCTION(leaf, const char *expected)
{
    WAIT(expected);
}

FUNCTION(plain, void)
{
    WAIT("plain");
}

FUNCTION(large, void)
{
    char buffer[300 << 10];
    KEEP(buffer);
    WAIT(UNNAMED "large");
}

FUNCTION(realigned, void)
{
    _Alignas(256) char buffer[512];
    KEEP(buffer);
    WAIT(UNNAMED "realigned");
}

/* Leaves a whole chain of frames below the stack pointer. */
FUNCTION(litter, int levels)
{
    char padding[200];
    KEEP(padding);
    if (levels)
        litter(levels - 1);
    KEEP(padding);
}

FUNCTION(allocating, void)
{
    KEEP(alloca(dynamic_bytes));
    WAIT("allocating over_litter");
}

FUNCTION(over_litter, void)
{
    litter(20);
    allocating();
    KEEP(0);
}

FUNCTION(realigned_and_allocating, void)
{
    _Alignas(64) char buffer[64];
    KEEP(buffer);
    KEEP(alloca(dynamic_bytes));
    WAIT("realigned_and_allocating over_both");
}

FUNCTION(over_both, void)
{
    litter(20);
    realigned_and_allocating();
    KEEP(0);
}

/* The two handlers are called from one place, and the first leaves a callback's frame behind. */
FUNCTION(callback, void)
{
    litter(0);
    KEEP(0);
}

FUNCTION(earlier_handler, void)
{
    char padding[4000];
    void (*volatile call)(void) = callback;
    KEEP(padding);
    call();
    KEEP(padding);
}

FUNCTION(later_handler, void)
{
    KEEP(alloca(dynamic_bytes));
    WAIT(UNNAMED "later_handler ? dispatch");
}

FUNCTION(dispatch, void)
{
    static void (*volatile const handlers[])(void) = {earlier_handler, later_handler};
    for (volatile int i = 0; i < 2; i++)
        handlers[i]();
}

/* The last arguments go on the stack, in the midst of the function. */
FUNCTION(pushing, void)
{
    printf("%ld " UNNAMED "pushing\n", syscall(SYS_gettid));
    sem_post(&announced);
    syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0, seven, seven, seven, seven, seven);
    KEEP(0);
}

FUNCTION(switching, void)
{
    switch (seven) {
    case 3:
        return;
    case 4:
        puts("four");
        break;
    case 5:
        litter(5);
        break;
    case 6:
        abort();
    case 7:
        WAIT("switching");
        break;
    case 8:
        callback();
        break;
    default:
        break;
    }
}

FUNCTION(on_signal, int number)
{
    leaf(number == SIGUSR1 ? "leaf on_signal [signal] syscall signalled"
                           : "leaf on_signal [signal] syscall signalled_aside");
    KEEP(0);
}

FUNCTION(signalled, void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGUSR1);
    KEEP(0);
}

FUNCTION(signalled_aside, void)
{
    static char aside[128 << 10];
    sigaltstack(&(stack_t){aside, .ss_size = sizeof(aside)}, NULL);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), SIGUSR2);
    KEEP(0);
}

FUNCTION(descend, int levels, const char *expected)
{
    if (levels)
        descend(levels - 1, expected);
    else
        leaf(expected);
    KEEP(0);
}

FUNCTION(deep, void)
{
    descend(999, "leaf descend*1000 deep");
    KEEP(0);
}

FUNCTION(too_deep, void)
{
    descend(3000, "leaf descend*2040 ...");
    KEEP(0);
}

FUNCTION(in_coroutine, void)
{
    leaf("leaf in_coroutine .");
    KEEP(0);
}

FUNCTION(switch_to_coroutine, void)
{
    static char stack[128 << 10];
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){stack, .ss_size = sizeof(stack)};
    makecontext(&context, in_coroutine, 0);
    setcontext(&context);
}

/* Its return address becomes that of a function, to which nothing returns. */
FUNCTION(overwritten, void)
{
    ((void (*volatile *)(void))__builtin_frame_address(0))[1] = plain;
    leaf(UNNAMED "leaf overwritten !");
    KEEP(0);
}

void *start(void *function);
void *start(void *function)
{
    ((void (*)(void))function)();
    KEEP(0);
    return NULL;
}

int main(void)
{
    static void (*const functions[])(void) = {
        plain,    large,    realigned,           over_litter, over_both,
        dispatch, pushing,  switching,           signalled,   signalled_aside,
        deep,     too_deep, switch_to_coroutine, overwritten,
    };
    sem_init(&announced, 0, 0);
    for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, start, functions[i]) != 0)
            return 1;
        sem_wait(&announced);
    }

    printf("%d " UNNAMED "main ? .\nready\n", getpid());
    fflush(stdout);
    char *buffer = alloca(dynamic_bytes);
    _exit(syscall(SYS_read, 0, buffer, 1) < 0);
}
