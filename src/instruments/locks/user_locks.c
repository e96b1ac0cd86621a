#include "instruments/locks/user_locks.h"

#include "segment/locks.h"

#include <inttypes.h>

static int prepare(void *context, struct session *session, struct error *error)
{
    (void)error;
    const struct user_lock_options *options = context;
    uint32_t usual = lock_events_of(LOCK_CONTENTION) | lock_events_of(LOCK_IMBALANCE);
    uint32_t events = options->events ? options->events : usual;
    char settings[128];
    snprintf(settings, sizeof(settings), "%" PRIu32 " %d %d %" PRId64 " %" PRId64 " %" PRId64,
             options->off ? 0 : events, options->histograms, options->trace,
             options->stack_depth > 0 ? options->stack_depth : DEFAULT_STACK_DEPTH,
             max64(options->min_ns, 0),
             options->record_limit > 0 ? options->record_limit : DEFAULT_LOCK_RECORDS);
    launch_setenv(&session->launch, LOCKS_VARIABLE, settings);
    session->agents |= options->off ? 0 : AGENT_LOCKS;
    return 0;
}

struct instrument user_locks_instrument(struct user_lock_options *options)
{
    return (struct instrument){.context = options, .prepare = prepare};
}
