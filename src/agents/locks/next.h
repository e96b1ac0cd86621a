/* The definitions in libc that ours hide. */
#pragma once

#include "base/macros.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#define HIDDEN_FUNCTIONS(X)       \
    X(pthread_mutex_trylock)      \
    X(pthread_mutex_unlock)       \
    X(pthread_mutex_lock)         \
    X(pthread_mutex_timedlock)    \
    X(pthread_mutex_clocklock)    \
    X(pthread_mutex_init)         \
    X(pthread_mutex_destroy)      \
    X(pthread_cond_wait)          \
    X(pthread_cond_timedwait)     \
    X(pthread_cond_clockwait)     \
    X(pthread_cond_signal)        \
    X(pthread_cond_broadcast)     \
    X(pthread_rwlock_rdlock)      \
    X(pthread_rwlock_tryrdlock)   \
    X(pthread_rwlock_timedrdlock) \
    X(pthread_rwlock_clockrdlock) \
    X(pthread_rwlock_wrlock)      \
    X(pthread_rwlock_trywrlock)   \
    X(pthread_rwlock_timedwrlock) \
    X(pthread_rwlock_clockwrlock) \
    X(pthread_rwlock_unlock)      \
    X(pthread_rwlock_init)        \
    X(pthread_rwlock_destroy)     \
    X(pthread_spin_lock)          \
    X(pthread_spin_trylock)       \
    X(pthread_spin_unlock)        \
    X(pthread_spin_init)          \
    X(pthread_spin_destroy)       \
    X(pthread_barrier_wait)       \
    X(pthread_barrier_init)       \
    X(pthread_barrier_destroy)    \
    X(mtx_lock)                   \
    X(mtx_trylock)                \
    X(mtx_timedlock)              \
    X(mtx_unlock)                 \
    X(mtx_init)                   \
    X(mtx_destroy)                \
    X(cnd_wait)                   \
    X(cnd_timedwait)              \
    X(cnd_signal)                 \
    X(cnd_broadcast)              \
    X(sem_post)                   \
    X(dlclose)

struct hidden_functions {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define HIDDEN_MEMBER(name) __typeof__(name) *name;
    HIDDEN_FUNCTIONS(HIDDEN_MEMBER)
#undef HIDDEN_MEMBER
    bool found;
};

/* Complete in any thread that has a stack of locks. */
extern struct hidden_functions hidden __attribute__((visibility("hidden")));

void find_hidden(void);

/* Another library's constructor may lock before ours has run. */
static inline const struct hidden_functions *next(void)
{
    if (UNLIKELY(!ACQUIRE(hidden.found)))
        find_hidden();
    return &hidden;
}
