#include "agents/locks/acquire.h"
#include "agents/locks/next.h"

#include <errno.h>

static int try_spin(void *lock)
{
    return next()->pthread_spin_trylock(lock);
}

static int attempt_spin(void *lock, const struct deadline *deadline)
{
    (void)deadline;
    return try_spin(lock);
}

static int wait_spin(void *lock, const struct deadline *deadline)
{
    (void)deadline;
    return next()->pthread_spin_lock(lock);
}

static int unlock_spin(void *lock)
{
    return next()->pthread_spin_unlock(lock);
}

static const struct lock_kind spin = {FAMILY_SPIN, true, EBUSY, ETIMEDOUT, attempt_spin, wait_spin};

EXPORTED int pthread_spin_lock(pthread_spinlock_t *lock)
{
    if (UNLIKELY(sjp_lock_stack && sjp_lock_stack->busy_spinlock == (uintptr_t)lock))
        return acquire(&spin, (void *)lock, NULL, CALLER);
    ACQUIRE_QUICKLY(&spin, lock, hidden.pthread_spin_trylock(lock));
}

EXPORTED int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    return acquire_if_free(try_spin, (void *)lock, CALLER);
}

EXPORTED int pthread_spin_unlock(pthread_spinlock_t *lock)
{
    if (release_quickly(lock))
        return hidden.pthread_spin_unlock(lock);
    return release(unlock_spin, (void *)lock, FAMILY_SPIN, 0, &CALLER_FRAME());
}

EXPORTED int pthread_spin_init(pthread_spinlock_t *lock, int shared)
{
    return note_origin(next()->pthread_spin_init(lock, shared), lock, &CALLER_FRAME());
}

EXPORTED int pthread_spin_destroy(pthread_spinlock_t *lock)
{
    return note_origin(next()->pthread_spin_destroy(lock), lock, NULL);
}
