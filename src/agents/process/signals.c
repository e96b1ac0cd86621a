/* Keeps the sampler's signal and its stack from the program: see runtime/stacks/sampling.h. */
#include "agents/process/signals.h"

#include "agents/interpose.h"
#include "runtime/guards/guards.h"
#include "runtime/guards/raw.h"
#include "runtime/stacks/bounds.h"

#include <signal.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <unistd.h>

DEFINE_NEXT(sigaction)
DEFINE_NEXT(sigaltstack)
DEFINE_NEXT(sigpending)
DEFINE_NEXT(sigprocmask)
DEFINE_NEXT(pthread_sigmask)
DEFINE_NEXT(setitimer)

/* A bit for each signal whose handler blocks ours because we made it. */
static uint64_t amended_actions;

/* These are called in signal handlers, where the loader's lock may be held. */
__attribute__((constructor)) static void prepare(void)
{
    next_sigaction();
    next_sigaltstack();
    next_sigpending();
    next_sigprocmask();
    next_pthread_sigmask();
    next_setitimer();
}

/* libc's own functions refuse to touch that signal's bit. */
static bool has_ours(const sigset_t *set)
{
    return set->__val[0] & SAMPLING_SIGNAL_BIT;
}

static void remove_ours(sigset_t *set)
{
    set->__val[0] &= ~SAMPLING_SIGNAL_BIT;
}

/*
 * A signal stack may have room for only the program's handler, so ours waits until that returns.
 * One with SA_NODEFER has room for two, and may leave by a jump that would keep ours blocked.
 */
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
    struct sigaction amended;
    bool amends = action && (action->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK &&
                  !has_ours(&action->sa_mask) && sjp_sampling_may_signal();
    if (amends) {
        amended = *action;
        amended.sa_mask.__val[0] |= SAMPLING_SIGNAL_BIT;
    }
    int result = next_sigaction()(number, amends ? &amended : action, earlier);
    if (result != 0)
        return result;

    /* Never cleared: the child of a vfork resets its handlers in its parent's memory. */
    uint64_t bit = UINT64_C(1) << ((number - 1) & 63);
    if (earlier && (LOAD(amended_actions) & bit))
        remove_ours(&earlier->sa_mask);
    if (amends)
        __atomic_fetch_or(&amended_actions, bit, __ATOMIC_RELAXED);
    return 0;
}

static void hide_stack(stack_t *stack)
{
    if (stack && !(stack->ss_flags & SS_DISABLE) && sjp_sampling_owns_stack(stack->ss_sp))
        *stack = (stack_t){.ss_flags = SS_DISABLE};
}

EXPORTED int sigaltstack(const stack_t *stack, stack_t *earlier)
{
    if (stack)
        sjp_sampling_pause();
    int result = next_sigaltstack()(stack, earlier);
    if (result == 0)
        hide_stack(earlier);
    if (result == 0 && stack)
        sjp_stack_note_other(stack);
    if (stack)
        sjp_sampling_resume();
    return result;
}

EXPORTED int sigpending(sigset_t *pending)
{
    int result = next_sigpending()(pending);
    if (result == 0)
        remove_ours(pending);
    return result;
}

/* A handler that left by a jump has left ours blocked, and libc would not unblock it. */
static void unblock_after_jump(void)
{
    uint64_t ours = SAMPLING_SIGNAL_BIT;
    stack_t stack = {0};
    if (sjp_sampling_may_signal() && sjp_may_call_kernel() &&
        raw_call(SYS_sigaltstack, 0, (long)&stack, 0, 0) == 0 && !(stack.ss_flags & SS_ONSTACK))
        raw_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&ours, 0, sizeof(ours));
}

static NEVER_INLINE void correct_mask(sigset_t *earlier, bool changed)
{
    if (sjp_sampling_is_blocked()) {
        if (changed)
            sjp_sampling_resume();
    } else if (LOAD(amended_actions)) {
        remove_ours(earlier);
        unblock_after_jump();
    }
}

static int change_mask(__typeof__(sigprocmask) *change, int how, const sigset_t *set,
                       sigset_t *earlier)
{
    sigset_t own;
    earlier = earlier ? earlier : &own;
    int result = change(how, set, earlier);
    if (result == 0 && UNLIKELY(has_ours(earlier)))
        correct_mask(earlier, set);
    return result;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *earlier)
{
    return change_mask(next_sigprocmask(), how, set, earlier);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *earlier)
{
    return change_mask(next_pthread_sigmask(), how, set, earlier);
}

EXPORTED int setitimer(__itimer_which_t which, const struct itimerval *timer,
                       struct itimerval *earlier)
{
    int result = next_setitimer()(which, timer, earlier);
    if (result == 0 && which != ITIMER_REAL && timer && timerisset(&timer->it_interval))
        sjp_sampling_cpu_timer_set();
    return result;
}

/* Unwinders pass bad addresses here to see whether they can be read, so the kernel reads it. */
static bool may_block_ours(int how, void *set)
{
    if ((how != SIG_BLOCK && how != SIG_SETMASK) || !set || !sjp_sampling_may_signal() ||
        !sjp_may_call_kernel())
        return false;
    uint64_t mask = SAMPLING_SIGNAL_BIT;
    raw_long_call(SYS_process_vm_readv, raw_call(SYS_gettid, 0, 0, 0, 0),
                  (long)&(struct iovec){&mask, sizeof(mask)}, 1,
                  (long)&(struct iovec){set, sizeof(mask)}, 1);
    return mask & SAMPLING_SIGNAL_BIT;
}

bool signals_before_other_syscall(long number, const long words[6])
{
    if (number == SYS_rt_sigaction && (int)words[0] == SAMPLING_SIGNAL && words[1])
        sjp_sampling_stop(TIMER_OWN_SIGNAL);

    bool pauses = (number == SYS_sigaltstack && words[0]) ||
                  (number == SYS_rt_sigprocmask && may_block_ours((int)words[0], (void *)words[1]));
    if (pauses)
        sjp_sampling_pause();
    return pauses || number == SYS_sigaltstack || number == SYS_rt_sigpending ||
           (number == SYS_rt_sigprocmask && sjp_sampling_is_blocked());
}

void signals_after_syscall(long number, const long words[6], long result)
{
    if (number == SYS_rt_sigpending) {
        if (result == 0 && (size_t)words[1] == sizeof(uint64_t))
            *(uint64_t *)words[0] &= ~SAMPLING_SIGNAL_BIT;
        return;
    }
    if (number == SYS_sigaltstack && result == 0)
        hide_stack((stack_t *)words[1]);
    if (number != SYS_sigaltstack || words[0])
        sjp_sampling_resume();
}
