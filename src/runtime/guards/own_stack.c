/* Stacks for work that needs more than the program can be known to have left. */
#include "runtime/guards/guards.h"

#include "runtime/guards/raw.h"
#include "runtime/runtime.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>

enum {
    OWN_STACK_BYTES = 64 << 10,
    STATIC_STACKS = 2, /* Further ones are mapped for each use. */
};

/* Aligned, so that most work touches one page. */
static _Alignas(4096) char static_stacks[STATIC_STACKS][OWN_STACK_BYTES] LARGE_TABLE;
static bool is_taken[STATIC_STACKS];

/* libc's other name for clone, which sanitizers do not take for a fork. */
int __clone(int (*work)(void *), void *stack, int flags, void *context, ...);

__asm__(".pushsection .text\n"
        ".globl switch_and_call\n"
        ".hidden switch_and_call\n"
        ".type switch_and_call, %function\n"
        ".p2align 4\n"
        "switch_and_call:\n"
        ".cfi_startproc\n"
#ifdef __x86_64__
        "push %rbp\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset %rbp, -16\n"
        "mov %rsp, %rbp\n"
        ".cfi_def_cfa_register %rbp\n"
        "mov %rdx, %rsp\n"
        "call *%rsi\n"
        "leave\n"
        ".cfi_def_cfa %rsp, 8\n"
#else
        "stp x29, x30, [sp, -16]!\n"
        ".cfi_def_cfa_offset 16\n"
        ".cfi_offset x29, -16\n"
        ".cfi_offset x30, -8\n"
        "mov x29, sp\n"
        ".cfi_def_cfa_register x29\n"
        "mov sp, x2\n"
        "blr x1\n"
        "mov sp, x29\n"
        "ldp x29, x30, [sp], 16\n"
        ".cfi_def_cfa sp, 0\n"
#endif
        "ret\n"
        ".cfi_endproc\n"
        ".size switch_and_call, . - switch_and_call\n"
        ".popsection");

static char *take_stack(void)
{
    for (int i = 0; i < STATIC_STACKS; i++) {
        if (!__atomic_test_and_set(&is_taken[i], __ATOMIC_ACQUIRE))
            return static_stacks[i];
    }
    void *stack =
        mmap(NULL, OWN_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return stack == MAP_FAILED ? NULL : stack;
}

static void return_stack(char *stack)
{
    uintptr_t index = ((uintptr_t)stack - (uintptr_t)static_stacks) / OWN_STACK_BYTES;
    if (index < STATIC_STACKS)
        __atomic_clear(&is_taken[index], __ATOMIC_RELEASE);
    else if (stack)
        munmap(stack, OWN_STACK_BYTES);
}

uint64_t signals_block(void)
{
    uint64_t all = UINT64_MAX;
    uint64_t mask = 0;
    raw_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&all, (long)&mask, sizeof(mask));
    return mask;
}

void signals_restore(uint64_t mask)
{
    raw_call(SYS_rt_sigprocmask, SIG_SETMASK, (long)&mask, 0, sizeof(mask));
}

bool sjp_on_own_stack(void (*work)(void *context), void *context)
{
    if (!sjp_may_call_kernel())
        return false;

    /* A handler would run on our stack, or the kernel would take its own for unused. */
    uint64_t mask = signals_block();
    char *stack = take_stack();
    bool was_on_one = local.on_own_stack;
    local.on_own_stack = true;
    if (stack)
        switch_and_call(context, work, stack + OWN_STACK_BYTES);
    local.on_own_stack = was_on_one;
    return_stack(stack);
    signals_restore(mask);
    return stack;
}

bool run_in_helper_thread(int (*work)(void *context), void *context, int flags)
{
    /* It borrows the caller's thread-local variables, which CLONE_VFORK keeps out of use. */
    flags |= CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM | CLONE_VFORK |
             CLONE_UNTRACED;
    char *stack = take_stack();
    bool ran = stack && __clone(work, stack + OWN_STACK_BYTES, flags, context) > 0;
    return_stack(stack);
    return ran;
}
