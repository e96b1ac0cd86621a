/* libgomp's locks and critical sections, which use no pthread mutex. */
#include "agents/locks/acquire.h"
#include "agents/process/openmp.h"

static void enter(uintptr_t address, void (*wait)(void *lock), void *lock, bool busy,
                  const struct call_frame *caller)
{
    struct lock_attempt attempt = {address, FAMILY_MUTEX, .may_spin = true};
    if (busy && sjp_lock_stack->checks_errors && sjp_lock_is_held(address))
        sjp_lock_error(address, FAMILY_MUTEX, ACTIVITY_RELOCK, caller);
    if (busy)
        sjp_lock_wait_begin(&attempt, caller);
    wait(lock);
    if (busy)
        sjp_lock_wait_end(&attempt, OUTCOME_TAKEN);
}

static void set(int (*test)(void *lock), void (*wait)(void *lock), void *lock,
                const struct call_frame *caller)
{
    if (!lock_stack()) {
        wait(lock);
        return;
    }
    sjp_lock_intend((uintptr_t)lock, caller);
    if (!test(lock))
        enter((uintptr_t)lock, wait, lock, true, caller);
    sjp_lock_taken((uintptr_t)lock, caller);
}

static int test(int (*attempt)(void *lock), void *lock, const struct call_frame *caller)
{
    int depth = attempt(lock);
    if (depth && lock_stack()) {
        sjp_lock_intend((uintptr_t)lock, caller);
        sjp_lock_taken((uintptr_t)lock, caller);
    }
    return depth;
}

static void unset(uintptr_t address, void (*unlock)(void *lock), void *lock,
                  const struct call_frame *caller)
{
    if (release_quickly((void *)address) || !lock_stack()) {
        unlock(lock);
        return;
    }
    struct lock_release hold;
    begin_release(&hold, address, FAMILY_MUTEX, 0, caller);
    unlock(lock);
    sjp_lock_released(&hold, caller);
}

#define DEFINE_LOCK(kind)                                                                         \
    void omp_init_##kind(void *lock)                                                              \
    {                                                                                             \
        openmp_for(CALLER_PC())->omp_init_##kind(lock);                                           \
        note_origin(0, lock, &CALLER_FRAME());                                                    \
    }                                                                                             \
                                                                                                  \
    void omp_set_##kind(void *lock)                                                               \
    {                                                                                             \
        const struct openmp *openmp = openmp_for(CALLER_PC());                                    \
        set(openmp->omp_test_##kind, openmp->omp_set_##kind, lock, &CALLER_FRAME());              \
    }                                                                                             \
                                                                                                  \
    int omp_test_##kind(void *lock)                                                               \
    {                                                                                             \
        return test(openmp_for(CALLER_PC())->omp_test_##kind, lock, &CALLER_FRAME());             \
    }                                                                                             \
                                                                                                  \
    void omp_unset_##kind(void *lock)                                                             \
    {                                                                                             \
        unset((uintptr_t)lock, openmp_for(CALLER_PC())->omp_unset_##kind, lock, &CALLER_FRAME()); \
    }

/* Those with a trailing underscore are Fortran's. */
DEFINE_LOCK(lock)
DEFINE_LOCK(lock_)
DEFINE_LOCK(nest_lock)
DEFINE_LOCK(nest_lock_)

/* On Linux, libgomp keeps an ordinary omp_lock_t in the word that stands for the name. */
void GOMP_critical_name_start(void *name)
{
    const struct openmp *openmp = openmp_for(CALLER_PC());
    if (openmp->is_gnu)
        set(openmp->omp_test_lock, openmp->GOMP_critical_name_start, name, &CALLER_FRAME());
    else
        openmp->GOMP_critical_name_start(name);
}

void GOMP_critical_name_end(void *name)
{
    const struct openmp *openmp = openmp_for(CALLER_PC());
    if (openmp->is_gnu)
        unset((uintptr_t)name, openmp->GOMP_critical_name_end, name, &CALLER_FRAME());
    else
        openmp->GOMP_critical_name_end(name);
}

static void call(void *function)
{
    ((void (*)(void))function)();
}

static void pass_in(struct turnstile *turnstile, uintptr_t address, void (*start)(void),
                    const struct call_frame *caller)
{
    bool measured = lock_stack();
    if (measured)
        sjp_lock_intend(address, caller);
    bool busy = __atomic_fetch_add(&turnstile->arrivals, 1, __ATOMIC_ACQUIRE) !=
                LOAD(turnstile->departures);
    enter(address, call, start, busy && measured, caller);
    if (measured)
        sjp_lock_taken(address, caller);
}

static void pass_out(struct turnstile *turnstile, uintptr_t address, void (*end)(void),
                     const struct call_frame *caller)
{
    BUMP(turnstile->departures, 1);
    unset(address, call, end, caller);
}

void GOMP_critical_start(void)
{
    struct openmp *openmp = openmp_for(CALLER_PC());
    pass_in(&openmp->critical, ADDRESS_OF_CRITICAL, openmp->GOMP_critical_start, &CALLER_FRAME());
}

void GOMP_critical_end(void)
{
    struct openmp *openmp = openmp_for(CALLER_PC());
    pass_out(&openmp->critical, ADDRESS_OF_CRITICAL, openmp->GOMP_critical_end, &CALLER_FRAME());
}

void GOMP_atomic_start(void)
{
    struct openmp *openmp = openmp_for(CALLER_PC());
    pass_in(&openmp->atomic, ADDRESS_OF_ATOMIC, openmp->GOMP_atomic_start, &CALLER_FRAME());
}

void GOMP_atomic_end(void)
{
    struct openmp *openmp = openmp_for(CALLER_PC());
    pass_out(&openmp->atomic, ADDRESS_OF_ATOMIC, openmp->GOMP_atomic_end, &CALLER_FRAME());
}
