/* Calls libc's wrapped functions on a stack with a guard page at each end and little room. */
#include "support/scenario.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>

enum {
    ROOM_BYTES = 1024
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;

/* Its unwind rules know nothing of the switch, so they point beyond the new stack's top. */
void call_at(void (*function)(void), char *top);
__asm__(".pushsection .text\n"
        "call_at: .cfi_startproc\n"
#ifdef __x86_64__
        "push %r12; .cfi_def_cfa_offset 16\n"
        "mov %rsp, %r12; mov %rsi, %rsp; call *%rdi; mov %r12, %rsp\n"
        "pop %r12; ret\n"
#else
        "stp x19, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -8\n"
        "mov x19, sp; mov sp, x1; blr x0; mov sp, x19\n"
        "ldp x19, x30, [sp], 16; ret\n"
#endif
        ".cfi_endproc; .popsection");

/* With `depth` bytes above the lower guard page. */
static void on_small_stack(void (*function)(void), size_t depth)
{
    size_t page = getpagesize();
    char *area = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(area != MAP_FAILED && mprotect(area + page, page, PROT_READ | PROT_WRITE) == 0);
    call_at(function, area + page + depth);
}

static void take_turn(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void *hold(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_barrier_wait(&barrier);
    while (*(volatile int *)&mutex.__data.__lock == 1) /* Until somebody waits. */
        sleep_us(100);
    pthread_mutex_unlock(&mutex);
    return unused;
}

SCENARIO(locks)
{
    const size_t depths[] = {getpagesize(), ROOM_BYTES};
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; i < 2; i++) {
        on_small_stack(take_turn, depths[i]);
        pthread_t holder;
        CHECK(pthread_create(&holder, NULL, hold, NULL) == 0);
        pthread_barrier_wait(&barrier);
        on_small_stack(take_turn, depths[i]);
        pthread_join(holder, NULL);
    }
}

/* The stack is an array in this frame, with the program's data just below it. */
SCENARIO(carves)
{
    struct {
        char data[32 << 10];
        _Alignas(16) char stack[ROOM_BYTES];
    } frame;
    memset(frame.data, 'x', sizeof(frame.data));
    ucontext_t outer;
    ucontext_t inner;
    CHECK(getcontext(&inner) == 0);
    inner.uc_stack = (stack_t){.ss_sp = frame.stack, .ss_size = sizeof(frame.stack)};
    inner.uc_link = &outer;
    makecontext(&inner, take_turn, 0);

    pthread_t holder;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&holder, NULL, hold, NULL) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(swapcontext(&outer, &inner) == 0);
    pthread_join(holder, NULL);
    for (size_t i = 0; i < sizeof(frame.data); i++)
        CHECK(frame.data[i] == 'x');
}

static void reap_and_exit(void)
{
    int status = 0;
    wait(&status);
    _exit(WEXITSTATUS(status));
}

static void become_shell(void)
{
    static char *const words[] = {"sh", "-c", "exit 7", NULL};
    execv("/bin/sh", words);
}

SCENARIO(ends)
{
    on_small_stack(fork() ? reap_and_exit : become_shell, ROOM_BYTES);
}

RUN_SCENARIO(NAMED(locks), NAMED(carves), NAMED(ends))
