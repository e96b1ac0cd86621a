/* Notes who signals a condition or posts a semaphore: before the call, which may end its life. */
#include "agents/locks/next.h"
#include "runtime/stacks/sampling.h"

/* How glibc lays out a sem_t. */
struct semaphore {
    uint64_t value_and_waiters;
    int is_shared;
};

/* Other threads are changing the word, though never this bit of it. */
__attribute__((no_sanitize("thread"))) static void note_signal(const pthread_cond_t *condition)
{
    sjp_note_waker((uintptr_t)condition, WAKER_CONDITION,
                   *(const volatile unsigned *)&condition->__data.__wrefs & 1);
}

EXPORTED int pthread_cond_signal(pthread_cond_t *condition)
{
    note_signal(condition);
    return next()->pthread_cond_signal(condition);
}

EXPORTED int pthread_cond_broadcast(pthread_cond_t *condition)
{
    note_signal(condition);
    return next()->pthread_cond_broadcast(condition);
}

EXPORTED int cnd_signal(cnd_t *condition)
{
    sjp_note_waker((uintptr_t)condition, WAKER_CONDITION, false);
    return next()->cnd_signal(condition);
}

EXPORTED int cnd_broadcast(cnd_t *condition)
{
    sjp_note_waker((uintptr_t)condition, WAKER_CONDITION, false);
    return next()->cnd_broadcast(condition);
}

EXPORTED int sem_post(sem_t *semaphore)
{
    /* Where it is a lock, the thread that was woken posts it too, and must not take the credit. */
    const struct semaphore *inner = (const struct semaphore *)semaphore;
    if (LOAD(inner->value_and_waiters) >> 32)
        sjp_note_waker((uintptr_t)semaphore, WAKER_WORD, inner->is_shared);
    return next()->sem_post(semaphore);
}
