/*
 * glibc's own steps for a free mutex of the default kind, inline: calling its trylock and unlock
 * would cost more than all our bookkeeping. Anything else, such as a wait or a wake, is glibc's.
 */
#pragma once

#include "runtime/locks/locks.h"

#include <pthread.h>
#include <sys/single_threaded.h>

/* Other threads are changing the mutex. */
#define PEEKS __attribute__((no_sanitize("thread")))

enum {
    KIND_NO_ELISION = 512, /* Set by asking for PTHREAD_MUTEX_NORMAL. */
};

extern struct plain_mutexes {
    /* The kind that is handled here: none, until a trial shows that glibc does the same. */
    int kind;
    ptrdiff_t tid_offset; /* From sjp_lock_stack to glibc's copy, which is right after any fork. */
    const struct debugger_field *tid_field; /* NULL unless that trial is due. */
} plain_mutexes __attribute__((visibility("hidden")));

/* At the start, as it asks the loader. */
void plain_mutexes_prepare(void);

/* Makes that trial. It waits for the first lock, to spare other programs a page fault. */
void plain_mutexes_try(void);

PEEKS static inline int kind_of(const pthread_mutex_t *mutex)
{
    return *(const volatile int *)&mutex->__data.__kind;
}

static ALWAYS_INLINE bool is_plain(const pthread_mutex_t *mutex)
{
    return (kind_of(mutex) | KIND_NO_ELISION) == ACQUIRE(plain_mutexes.kind);
}

static ALWAYS_INLINE bool swap_lock_word(pthread_mutex_t *mutex, int from, int to)
{
    int *word = &mutex->__data.__lock;
    if (LIKELY(!__libc_single_threaded))
        return __atomic_compare_exchange_n(word, &from, to, false, __ATOMIC_ACQ_REL,
                                           __ATOMIC_RELAXED);
    if (*word != from)
        return false;
    *word = to;
    return true;
}

static ALWAYS_INLINE void mark_owned(pthread_mutex_t *mutex)
{
    STORE(mutex->__data.__owner,
          *(const int *)((uintptr_t)&sjp_lock_stack + plain_mutexes.tid_offset));
    mutex->__data.__nusers++;
}

static ALWAYS_INLINE bool plain_trylock(pthread_mutex_t *mutex)
{
    if (UNLIKELY(!swap_lock_word(mutex, 0, 1)))
        return false;
    mark_owned(mutex);
    return true;
}

/* False, with the mutex still held, if there are sleepers to wake. */
static ALWAYS_INLINE bool plain_unlock(pthread_mutex_t *mutex)
{
    STORE(mutex->__data.__owner, 0);
    mutex->__data.__nusers--;
    if (LIKELY(swap_lock_word(mutex, 1, 0)))
        return true;
    mark_owned(mutex);
    return false;
}
