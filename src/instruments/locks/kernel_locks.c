#include "instruments/locks/kernel_locks.h"

#include "linux/system_time.h"
#include "session/module.h"

#include <errno.h>
#include <string.h>

int kernel_locks_start(struct kernel_locks *locks)
{
    locks->calls = module_load(LOCK_TRACER_MODULE, LOCK_TRACER_SYMBOL, &locks->refusal);
    if (!locks->options.records)
        locks->options.records = LOCK_TRACER_RECORDS;
    return locks->calls ? locks->calls->open(&locks->tracer, &locks->options, &locks->refusal)
                        : -ENOENT;
}

static int64_t read_system_time(const struct kernel_locks *locks)
{
    return locks->options.whole_system ? system_time_of_machine()
                                       : system_time_of_process(locks->options.pid);
}

static int attach(void *context, struct session *session, struct error *error)
{
    struct kernel_locks *locks = context;
    locks->scope = locks->options.whole_system ? SCOPE_SYSTEM
                   : locks->options.pid        ? SCOPE_PROCESS
                                               : SCOPE_COMMAND;
    if (!locks->options.pid)
        locks->options.pid = session->target.pid;
    int result = kernel_locks_start(locks);
    if (result < 0 && !locks->optional)
        return FAIL(error, -result, "cannot trace kernel locks: %s", locks->refusal.message);
    locks->first_cpu_ns = locks->last_cpu_ns = read_system_time(locks);
    return 0;
}

static int64_t poll_tracer(void *context, struct session *session)
{
    struct kernel_locks *locks = context;
    if (!locks->tracer)
        return NEVER;
    if (session->ended)
        locks->calls->stop(locks->tracer);
    /* Another's child can be reaped at any moment, and its figures go with it. */
    if (session->ended || strcmp(locks->scope, SCOPE_PROCESS) == 0)
        locks->last_cpu_ns = known_or(read_system_time(locks), locks->last_cpu_ns);
    return NEVER;
}

static int64_t system_cpu_ns(const struct kernel_locks *locks, const struct launch *launch)
{
    const struct timeval *time = &launch->usage.ru_stime;
    if (strcmp(locks->scope, SCOPE_COMMAND) == 0)
        return time->tv_sec * NS_PER_S + time->tv_usec * NS_PER_US;
    return known(locks->first_cpu_ns) ? locks->last_cpu_ns - locks->first_cpu_ns : UNKNOWN;
}

static void collect(void *context, struct session *session)
{
    struct kernel_locks *locks = context;
    struct profile *profile = &session->profile;
    if (!locks->tracer) {
        profile_warn(profile, "kernel locks were not traced: %s.", locks->refusal.message);
        return;
    }
    struct lock_watch *watch = PROFILE_ADD(profile, lock_watches);
    if (!watch)
        return;
    watch->run = 0;
    watch->space = profile_text(profile, SPACE_KERNEL);
    watch->scope = profile_text(profile, locks->scope);
    watch->events = lock_event_names(profile, locks->options.events);
    watch->system_cpu_ns = system_cpu_ns(locks, &session->launch);
    struct process_finder finder;
    process_finder_init(&finder, profile, session_epoch_ns(session));
    locks->calls->collect(locks->tracer, &finder, watch);
    process_finder_free(&finder);
}

void kernel_locks_release(void *context)
{
    struct kernel_locks *locks = context;
    if (locks->tracer)
        locks->calls->close(locks->tracer);
    locks->tracer = NULL;
}

struct instrument kernel_locks_instrument(struct kernel_locks *locks)
{
    if (!locks->wanted)
        return (struct instrument){0};
    return (struct instrument){.context = locks,
                               .attach = attach,
                               .poll = poll_tracer,
                               .collect = collect,
                               .release = kernel_locks_release};
}
