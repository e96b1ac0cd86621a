#include "agents/locks/acquire.h"
#include "agents/locks/next.h"
#include "runtime/stacks/sampling.h"

EXPORTED int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    if (!lock_stack())
        return next()->pthread_barrier_wait(barrier);
    struct lock_attempt attempt = {(uintptr_t)barrier, FAMILY_BARRIER};
    sjp_lock_wait_begin(&attempt, &CALLER_FRAME());
    int result = hidden.pthread_barrier_wait(barrier);
    if (result == PTHREAD_BARRIER_SERIAL_THREAD) /* glibc gives this to the last to arrive. */
        sjp_note_waker((uintptr_t)barrier, WAKER_BARRIER, false);
    sjp_lock_wait_end(&attempt, OUTCOME_TAKEN);
    return result;
}

EXPORTED int pthread_barrier_init(pthread_barrier_t *barrier,
                                  const pthread_barrierattr_t *attributes, unsigned count)
{
    return note_origin(next()->pthread_barrier_init(barrier, attributes, count), barrier,
                       &CALLER_FRAME());
}

EXPORTED int pthread_barrier_destroy(pthread_barrier_t *barrier)
{
    return note_origin(next()->pthread_barrier_destroy(barrier), barrier, NULL);
}
