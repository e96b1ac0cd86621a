#include "analysis/wall/lock_functions.h"

#include <fnmatch.h>

static const struct {
    const char *pattern;
    const char *kind;
} lock_functions[] = {
    {"*std::sys::*mutex*::lock_contended", "std::sync::Mutex"},
    {"*std::sys::*rwlock*::*_contended", "std::sync::RwLock"},
    {"*parking_lot::raw_mutex::RawMutex*::lock_slow", "parking_lot::Mutex"},
    {"*parking_lot::raw_rwlock::RawRwLock*::lock_*_slow", "parking_lot::RwLock"},
    {"*parking_lot::raw_rwlock::RawRwLock*::wait_for_readers", "parking_lot::RwLock"},
    {"absl::*Mutex::LockSlow*", "absl::Mutex"},
    {"absl::*SpinLock::SlowLock*", "absl::SpinLock"},
    {"folly::SharedMutexImpl*::futexWaitFor*", "folly::SharedMutex"},
    {"__lll_lock_wait_private", "a lock inside libc"},
    {"LWLockAcquire", "a PostgreSQL lightweight lock"},
    {"LWLockAcquireOrWait", "a PostgreSQL lightweight lock"},
    {"ProcSleep", "a PostgreSQL lock"},
    {"LockAcquireExtended", "a PostgreSQL lock"},
    {"LockTuple", "a PostgreSQL row lock"},
    {"XactLockTableWait", "a PostgreSQL row lock"},
};

const char *lock_function_kind(const char *function)
{
    for (size_t i = 0; function && i < COUNT_OF(lock_functions); i++) {
        if (fnmatch(lock_functions[i].pattern, function, FNM_NOESCAPE) == 0)
            return lock_functions[i].kind;
    }
    return NULL;
}

int64_t stack_outside_lock(const struct profile *profile, int64_t stack)
{
    int64_t outside = stack;
    for (int depth = 0; known(stack) && depth < DEEPEST_LOCK_FRAME; depth++) {
        bool locks = lock_function_kind(stack_frame(profile, stack)->function);
        stack = stack_caller(profile, stack);
        if (locks && known(stack))
            outside = stack;
    }
    return known(outside) ? stack_own_code(profile, outside) : UNKNOWN;
}
