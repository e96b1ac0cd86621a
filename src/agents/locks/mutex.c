/* Mutexes, of POSIX and of C11, and the condition variables that give them up. */
#include "agents/locks/acquire.h"
#include "agents/locks/next.h"
#include "agents/locks/plain_mutex.h"

#include <errno.h>
#include <linux/futex.h>

/* The bits of a mutex's kind, which static initialisers have made part of glibc's ABI. */
enum {
    KIND_TYPE = 3,
    KIND_ROBUST = 16,
    KIND_INHERITS = 32,
    KIND_PROTECTS = 64,
    KIND_SHARED = 128,
    KIND_SPECIAL = KIND_ROBUST | KIND_INHERITS | KIND_PROTECTS,
};

enum {
    OWNER_TRIES = 64
};

PEEKS static int32_t recorded_owner(const volatile pthread_mutex_t *mutex)
{
    if (mutex->__data.__kind & (KIND_ROBUST | KIND_INHERITS))
        return mutex->__data.__lock & FUTEX_TID_MASK;
    return mutex->__data.__owner;
}

/* The owner is written just after the lock is taken. */
PEEKS static int32_t owner_of(void *lock)
{
    const volatile pthread_mutex_t *mutex = lock;
    int32_t owner = recorded_owner(mutex);
    for (int try = 0; !owner && try < OWNER_TRIES && mutex->__data.__lock; try++)
        owner = recorded_owner(mutex);
    return owner;
}

static int wait_posix(void *lock, const struct deadline *deadline)
{
    if (!deadline)
        return next()->pthread_mutex_lock(lock);
    if (deadline->has_clock)
        return next()->pthread_mutex_clocklock(lock, deadline->clock, deadline->time);
    return next()->pthread_mutex_timedlock(lock, deadline->time);
}

static int try_posix(void *lock)
{
    if (is_plain(lock))
        return plain_trylock(lock) ? 0 : EBUSY;
    return next()->pthread_mutex_trylock(lock);
}

/*
 * Trying a special mutex is not harmless: on an unrecoverable one it makes the next attempt hang.
 * So those are only looked at.
 */
static int attempt_posix(void *lock, const struct deadline *deadline)
{
    int kind = kind_of(lock);
    if (!(kind & KIND_SPECIAL))
        return try_posix(lock);
    int32_t owner = recorded_owner(lock);
    bool again = owner == sjp_lock_stack->tid && (kind & KIND_TYPE) == PTHREAD_MUTEX_RECURSIVE;
    return owner && !again ? EBUSY : wait_posix(lock, deadline);
}

static const struct lock_kind posix = {
    FAMILY_MUTEX, false, EBUSY, ETIMEDOUT, attempt_posix, wait_posix, owner_of,
};

/* In a program with one thread, glibc locks without an atomic instruction, but tries with one. */
PEEKS static inline bool is_surely_free(const pthread_mutex_t *mutex)
{
    return __libc_single_threaded && !mutex->__data.__lock && !(kind_of(mutex) & KIND_SHARED);
}

static NEVER_INLINE int lock_by_glibc(pthread_mutex_t *mutex, uintptr_t pc, uintptr_t sp,
                                      uintptr_t fp)
{
    if (UNLIKELY(LOAD(plain_mutexes.tid_field)))
        plain_mutexes_try();

    uint32_t depth;
    struct lock_stack *stack =
        kind_of(mutex) & KIND_SPECIAL ? NULL : intend_quickly(mutex, &depth, pc, sp, fp);
    if (UNLIKELY(!stack))
        return acquire(&posix, mutex, NULL, pc, sp, fp);

    int result = UNLIKELY(is_surely_free(mutex)) ? hidden.pthread_mutex_lock(mutex)
                                                 : hidden.pthread_mutex_trylock(mutex);
    if (UNLIKELY(result != 0))
        return acquire_after(&posix, mutex, result, pc, sp, fp);
    STORE(stack->depth, depth + 1);
    return 0;
}

static ALWAYS_INLINE int take_plain(struct lock_stack *stack, uint32_t depth,
                                    pthread_mutex_t *mutex, uintptr_t pc, uintptr_t sp,
                                    uintptr_t fp)
{
    if (UNLIKELY(!plain_trylock(mutex)))
        return acquire_after(&posix, mutex, EBUSY, pc, sp, fp);
    STORE(stack->depth, depth + 1);
    return 0;
}

/* Apart, so that the usual case has no registers to save. `rule` is that of `pc`. */
static NEVER_INLINE int lock_through_wrappers(pthread_mutex_t *mutex, uintptr_t pc, uintptr_t sp,
                                              uintptr_t fp, struct unwind_rule rule)
{
    struct lock_stack *stack = sjp_lock_stack;
    uint32_t depth = stack->depth;
    struct held_lock *hold = &stack->held[depth % HELD_LIMIT];
    struct call_frame outer = {pc, sp, fp};
    if (UNLIKELY(!(unwind_step_by(&outer, rule) & UNWIND_MAY_WRAP)))
        return acquire(&posix, mutex, NULL, pc, sp, fp);

    STORE(hold->site.frames[0], pc);
    STORE(hold->site.frames[1], outer.pc);
    if (UNLIKELY(!finish_site(hold, (uintptr_t)mutex, 2, outer)))
        return acquire(&posix, mutex, NULL, pc, sp, fp);
    return take_plain(stack, depth, mutex, pc, sp, fp);
}

EXPORTED int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    struct lock_stack *stack = sjp_lock_stack;
    struct unwind_rule rule;
    if (UNLIKELY(!is_plain(mutex)))
        return lock_by_glibc(mutex, CALLER);
    if (UNLIKELY(needs_attention(stack, CALLER_PC()) || !unwind_recall(CALLER_PC(), &rule)))
        return acquire(&posix, mutex, NULL, CALLER);
    if (UNLIKELY((rule.flags & (UNWIND_MAY_WRAP | UNWIND_JUDGED)) != UNWIND_JUDGED))
        return lock_through_wrappers(mutex, CALLER, rule);

    struct call_frame outer = CALLER_FRAME();
    if (UNLIKELY(!unwind_step_by(&outer, rule)))
        return acquire(&posix, mutex, NULL, CALLER);
    uint32_t depth = stack->depth;
    struct held_lock *hold = &stack->held[depth];
    STORE(hold->site.frames[0], CALLER_PC());
    STORE(hold->site.frames[1], outer.pc);
    finish_entry(hold, (uintptr_t)mutex, 2, outer.sp);
    return take_plain(stack, depth, mutex, CALLER);
}

EXPORTED int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *time)
{
    return acquire(&posix, mutex, &(struct deadline){time}, CALLER);
}

EXPORTED int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *time)
{
    return acquire(&posix, mutex, &(struct deadline){time, true, clock}, CALLER);
}

EXPORTED int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    uint32_t depth;
    struct lock_stack *stack = intend_quickly(mutex, &depth, CALLER);
    if (UNLIKELY(!stack))
        return acquire_if_free(try_posix, mutex, CALLER);
    int result = hidden.pthread_mutex_trylock(mutex);
    if (result == 0 || result == EOWNERDEAD)
        STORE(stack->depth, depth + 1);
    return result;
}

/* Their waits are divided among the holders. A robust or priority mutex has its owner there. */
PEEKS static inline bool has_sleepers(const void *lock)
{
    return UNLIKELY((unsigned)((const volatile pthread_mutex_t *)lock)->__data.__lock > 1);
}

static int unlock_posix(void *lock)
{
    if (is_plain(lock) && !has_sleepers(lock) && plain_unlock(lock))
        return 0;
    return next()->pthread_mutex_unlock(lock);
}

static NEVER_INLINE int release_mutex(int (*unlock)(void *), void *mutex, uintptr_t pc,
                                      uintptr_t sp, uintptr_t fp)
{
    return release(unlock, mutex, FAMILY_MUTEX, recorded_owner(mutex),
                   &(struct call_frame){pc, sp, fp});
}

EXPORTED int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (UNLIKELY(!is_plain(mutex))) {
        if (!has_sleepers(mutex) && release_quickly(mutex))
            return hidden.pthread_mutex_unlock(mutex);
    } else if (LIKELY(release_quickly(mutex))) {
        if (LIKELY(plain_unlock(mutex)))
            return 0;
        BUMP(sjp_lock_stack->depth, 1);
    }
    return release_mutex(unlock_posix, mutex, CALLER);
}

EXPORTED int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    return note_origin(next()->pthread_mutex_init(mutex, attributes), mutex, &CALLER_FRAME());
}

EXPORTED int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    return note_origin(next()->pthread_mutex_destroy(mutex), mutex, NULL);
}

static int wait_c11(void *lock, const struct deadline *deadline)
{
    return deadline ? next()->mtx_timedlock(lock, deadline->time) : next()->mtx_lock(lock);
}

static int try_c11(void *lock)
{
    return next()->mtx_trylock(lock);
}

static int attempt_c11(void *lock, const struct deadline *deadline)
{
    (void)deadline;
    return try_c11(lock);
}

static int unlock_c11(void *lock)
{
    return next()->mtx_unlock(lock);
}

/* In glibc an mtx_t is a pthread_mutex_t, and never a special one. */
static const struct lock_kind c11 = {
    FAMILY_MUTEX, false, thrd_busy, thrd_timedout, attempt_c11, wait_c11, owner_of,
};

EXPORTED int mtx_lock(mtx_t *mutex)
{
    ACQUIRE_QUICKLY(&c11, mutex, hidden.mtx_trylock(mutex));
}

EXPORTED int mtx_timedlock(mtx_t *mutex, const struct timespec *time)
{
    return acquire(&c11, mutex, &(struct deadline){time}, CALLER);
}

EXPORTED int mtx_trylock(mtx_t *mutex)
{
    return acquire_if_free(try_c11, mutex, CALLER);
}

EXPORTED int mtx_unlock(mtx_t *mutex)
{
    if (!has_sleepers(mutex) && release_quickly(mutex))
        return hidden.mtx_unlock(mutex);
    return release_mutex(unlock_c11, mutex, CALLER);
}

EXPORTED int mtx_init(mtx_t *mutex, int type)
{
    return note_origin(next()->mtx_init(mutex, type), mutex, &CALLER_FRAME());
}

EXPORTED void mtx_destroy(mtx_t *mutex)
{
    next()->mtx_destroy(mutex);
    note_origin(0, mutex, NULL);
}

/* Whether a wait on a condition variable must be bracketed, as it ends one hold and begins one. */
static bool suspend_hold(const void *mutex, const struct call_frame *caller)
{
    const struct lock_stack *stack = sjp_lock_stack;
    uint32_t top = stack ? stack->depth - 1 : 0;
    if (!stack ||
        (top < stack->fast_limit && !LOAD(stack->held[top].wanted_ns) && !has_sleepers(mutex)))
        return false;
    struct lock_release hold = {(uintptr_t)mutex, FAMILY_MUTEX, .resumes = true};
    sjp_lock_releasing(&hold);
    sjp_lock_released(&hold, caller);
    return true;
}

static int resume_hold(const void *mutex, int result)
{
    sjp_lock_resumed((uintptr_t)mutex);
    return result;
}

#define CONDITION_WAIT(mutex, call) \
    (suspend_hold(mutex, &CALLER_FRAME()) ? resume_hold(mutex, next()->call) : next()->call)

EXPORTED int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    return CONDITION_WAIT(mutex, pthread_cond_wait(condition, mutex));
}

EXPORTED int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    const struct timespec *time)
{
    return CONDITION_WAIT(mutex, pthread_cond_timedwait(condition, mutex, time));
}

EXPORTED int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    clockid_t clock, const struct timespec *time)
{
    return CONDITION_WAIT(mutex, pthread_cond_clockwait(condition, mutex, clock, time));
}

EXPORTED int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return CONDITION_WAIT(mutex, cnd_wait(condition, mutex));
}

EXPORTED int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *time)
{
    return CONDITION_WAIT(mutex, cnd_timedwait(condition, mutex, time));
}
