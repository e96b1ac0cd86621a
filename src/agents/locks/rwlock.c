/* Locks for readers and writers. */
#include "agents/locks/acquire.h"
#include "agents/locks/next.h"

#include <errno.h>

enum {
    READER_SHIFT = 3 /* Below the count of readers, glibc keeps the lock's phase. */
};

__attribute__((no_sanitize("thread"))) static int32_t writer_of(void *lock)
{
    return ((const volatile pthread_rwlock_t *)lock)->__data.__cur_writer;
}

__attribute__((no_sanitize("thread"))) static int64_t readers_of(void *lock)
{
    return ((const volatile pthread_rwlock_t *)lock)->__data.__readers >> READER_SHIFT;
}

/* Unlike a mutex, even a free lock refuses a bad time. */
static bool has_bad_time(const struct deadline *deadline)
{
    return deadline && deadline->time && (uint64_t)deadline->time->tv_nsec >= NS_PER_S;
}

#define DEFINE_ACCESS(access, family, readers)                                                     \
    static int wait_##access(void *lock, const struct deadline *deadline)                          \
    {                                                                                              \
        if (!deadline)                                                                             \
            return next()->pthread_rwlock_##access(lock);                                          \
        if (deadline->has_clock)                                                                   \
            return next()->pthread_rwlock_clock##access(lock, deadline->clock, deadline->time);    \
        return next()->pthread_rwlock_timed##access(lock, deadline->time);                         \
    }                                                                                              \
                                                                                                   \
    static int try_##access(void *lock)                                                            \
    {                                                                                              \
        return next()->pthread_rwlock_try##access(lock);                                           \
    }                                                                                              \
                                                                                                   \
    static int attempt_##access(void *lock, const struct deadline *deadline)                       \
    {                                                                                              \
        return has_bad_time(deadline) ? wait_##access(lock, deadline) : try_##access(lock);        \
    }                                                                                              \
                                                                                                   \
    static const struct lock_kind access##_kind = {                                                \
        family, false, EBUSY, ETIMEDOUT, attempt_##access, wait_##access, writer_of, readers,      \
    };                                                                                             \
                                                                                                   \
    EXPORTED int pthread_rwlock_##access(pthread_rwlock_t *lock)                                   \
    {                                                                                              \
        ACQUIRE_QUICKLY(&access##_kind, lock, hidden.pthread_rwlock_try##access(lock));            \
    }                                                                                              \
                                                                                                   \
    EXPORTED int pthread_rwlock_try##access(pthread_rwlock_t *lock)                                \
    {                                                                                              \
        return acquire_if_free(try_##access, lock, CALLER);                                        \
    }                                                                                              \
                                                                                                   \
    EXPORTED int pthread_rwlock_timed##access(pthread_rwlock_t *lock, const struct timespec *time) \
    {                                                                                              \
        return acquire(&access##_kind, lock, &(struct deadline){time}, CALLER);                    \
    }                                                                                              \
                                                                                                   \
    EXPORTED int pthread_rwlock_clock##access(pthread_rwlock_t *lock, clockid_t clock,             \
                                              const struct timespec *time)                         \
    {                                                                                              \
        return acquire(&access##_kind, lock, &(struct deadline){time, true, clock}, CALLER);       \
    }

DEFINE_ACCESS(rdlock, FAMILY_READ, readers_of)
DEFINE_ACCESS(wrlock, FAMILY_WRITE, NULL)

static int unlock(void *lock)
{
    return next()->pthread_rwlock_unlock(lock);
}

EXPORTED int pthread_rwlock_unlock(pthread_rwlock_t *lock)
{
    if (release_quickly(lock))
        return hidden.pthread_rwlock_unlock(lock);
    int32_t writer = writer_of(lock);
    return release(unlock, lock, writer ? FAMILY_WRITE : FAMILY_READ, writer, &CALLER_FRAME());
}

EXPORTED int pthread_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
    return note_origin(next()->pthread_rwlock_init(lock, attributes), lock, &CALLER_FRAME());
}

EXPORTED int pthread_rwlock_destroy(pthread_rwlock_t *lock)
{
    return note_origin(next()->pthread_rwlock_destroy(lock), lock, NULL);
}
