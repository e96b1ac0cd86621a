#include "agents/locks/acquire.h"

#include <errno.h>

/* A robust mutex whose holder died is taken all the same. */
static bool is_taken(int result)
{
    return result == 0 || result == EOWNERDEAD;
}

static int wait_for(const struct lock_kind *kind, void *lock, const struct deadline *deadline,
                    int64_t tried_ns, const struct call_frame *caller)
{
    struct lock_attempt attempt = {
        .address = (uintptr_t)lock,
        .family = kind->family,
        .may_spin = kind->may_spin,
        .timed = deadline,
        .owner = kind->owner ? kind->owner(lock) : 0,
        .start_ns = tried_ns,
    };
    if (kind->family == FAMILY_SPIN)
        sjp_lock_stack->busy_spinlock = attempt.address;

    /* Noted first, as it may never return. */
    if (sjp_lock_stack->checks_errors && sjp_lock_is_held(attempt.address))
        sjp_lock_error(attempt.address, kind->family, ACTIVITY_RELOCK, caller);
    sjp_lock_wait_begin(&attempt, caller);
    int result = kind->wait(lock, deadline);
    if (result == 0 && kind->readers)
        attempt.readers = kind->readers(lock);
    enum lock_outcome failure = result == kind->timed_out ? OUTCOME_GAVE_UP : OUTCOME_REFUSED;
    sjp_lock_wait_end(&attempt, is_taken(result) ? OUTCOME_TAKEN : failure);
    return result;
}

static int conclude(const struct lock_kind *kind, void *lock, const struct deadline *deadline,
                    int result, int64_t tried_ns, const struct call_frame *caller)
{
    if (result == kind->busy)
        result = wait_for(kind, lock, deadline, tried_ns, caller);
    if (is_taken(result))
        sjp_lock_taken((uintptr_t)lock, caller);
    return result;
}

int acquire(const struct lock_kind *kind, void *lock, const struct deadline *deadline, uintptr_t pc,
            uintptr_t sp, uintptr_t fp)
{
    if (!lock_stack() || !has_good_clock(deadline))
        return kind->wait(lock, deadline);
    struct call_frame caller = {pc, sp, fp};
    int64_t tried_ns = 0;
    if (sjp_lock_stack->busy_spinlock == (uintptr_t)lock) {
        sjp_lock_stack->busy_spinlock = 0;
        tried_ns = clock_now_ns();
    }
    sjp_lock_intend((uintptr_t)lock, &caller);
    return conclude(kind, lock, deadline, kind->attempt(lock, deadline), tried_ns, &caller);
}

int acquire_after(const struct lock_kind *kind, void *lock, int result, uintptr_t pc, uintptr_t sp,
                  uintptr_t fp)
{
    return conclude(kind, lock, NULL, result, 0, &(struct call_frame){pc, sp, fp});
}

int acquire_if_free(int (*attempt)(void *lock), void *lock, uintptr_t pc, uintptr_t sp,
                    uintptr_t fp)
{
    if (!lock_stack())
        return attempt(lock);
    struct call_frame caller = {pc, sp, fp};
    sjp_lock_intend((uintptr_t)lock, &caller);
    int result = attempt(lock);
    if (is_taken(result))
        sjp_lock_taken((uintptr_t)lock, &caller);
    return result;
}

void begin_release(struct lock_release *hold, uintptr_t address, enum lock_family family,
                   int32_t owner, const struct call_frame *caller)
{
    hold->address = address;
    hold->family = family;
    hold->resumes = false;
    sjp_lock_releasing(hold);
    if (sjp_lock_stack->checks_errors && !hold->was_held && owner != sjp_lock_stack->tid)
        sjp_lock_error(address, family, ACTIVITY_FOREIGN_UNLOCK, caller);
}

int release(int (*unlock)(void *lock), void *lock, enum lock_family family, int32_t owner,
            const struct call_frame *caller)
{
    if (!lock_stack())
        return unlock(lock);
    struct lock_release hold;
    begin_release(&hold, (uintptr_t)lock, family, owner, caller);
    int result = unlock(lock);
    sjp_lock_released(&hold, caller);
    return result;
}
