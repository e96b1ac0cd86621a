#include "analysis/wall/lock_functions.h"

#include <fnmatch.h>

static const struct lock_function {
    const char *pattern;
    const char *kind;
    const char *access; /* Of a R/W lock. */
} lock_functions[] = {
    /* Rust's two manglings differ in the brackets around a method's type. */
    {"*std::sys::*::Mutex*::lock_contended", "std::sync::Mutex"},
    {"*std::sys::*::RwLock*::read_contended", "std::sync::RwLock", ACCESS_READ},
    {"*std::sys::*::RwLock*::write_contended", "std::sync::RwLock", ACCESS_WRITE},
    {"*parking_lot::*::RawMutex*::lock_slow", "parking_lot::Mutex"},
    {"*parking_lot::*::RawRwLock*::lock_shared_slow", "parking_lot::RwLock", ACCESS_READ},
    {"*parking_lot::*::RawRwLock*::lock_upgradable_slow", "parking_lot::RwLock", ACCESS_READ},
    {"*parking_lot::*::RawRwLock*::lock_exclusive_slow", "parking_lot::RwLock", ACCESS_WRITE},
    {"*parking_lot::*::RawRwLock*::wait_for_readers", "parking_lot::RwLock", ACCESS_WRITE},
    /* Not LockSlowLoop, in which Mutex::Await waits for its condition. */
    {"absl::*Mutex::LockSlow(*", "absl::Mutex"},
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

static const struct lock_function *find(const char *function)
{
    for (size_t i = 0; function && i < COUNT_OF(lock_functions); i++) {
        if (fnmatch(lock_functions[i].pattern, function, FNM_NOESCAPE) == 0)
            return &lock_functions[i];
    }
    return NULL;
}

const char *lock_function_kind(const char *function)
{
    const struct lock_function *found = find(function);
    return found ? found->kind : NULL;
}

bool stack_is_in_lock(const struct profile *profile, int64_t stack, const char **access)
{
    for (int depth = 0; known(stack) && depth < DEEPEST_LOCK_FRAME; depth++) {
        const struct lock_function *found = find(stack_frame(profile, stack)->function);
        if (found) {
            *access = found->access;
            return true;
        }
        stack = stack_caller(profile, stack);
    }
    return false;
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
