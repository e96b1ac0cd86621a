#include "instruments/locks/kernel_locks.h"

#include "instruments/locks/kernel_records.h"
#include "linux/cpu_times.h"
#include "session/installation.h"

#include <errno.h>
#include <string.h>

#define SAVE_PERIOD_NS (500 * NS_PER_MS)
#define LONGEST_SAVE_PERIOD_NS (5 * NS_PER_S)
enum {
    REST_PER_SAVE = 200 /* Saving takes about this fraction of one CPU. */
};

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
    struct task_status status;
    int64_t ticks = locks->options.whole_system                ? cpu_times_system_ticks()
                    : task_status(locks->options.pid, &status) ? status.system_ticks
                                                               : UNKNOWN;
    return known(ticks) ? ticks * task_tick_ns() : UNKNOWN;
}

static int attach(void *context, struct session *session, struct error *error)
{
    struct kernel_locks *locks = context;
    locks->options.pid = session->target.pid;
    int result = kernel_locks_start(locks);
    if (result < 0)
        return locks->optional
                   ? 0
                   : FAIL(error, -result, "cannot trace kernel locks: %s", locks->refusal.message);

    const char *scope = locks->options.whole_system ? SCOPE_SYSTEM
                        : session->target.attached  ? SCOPE_PROCESS
                                                    : SCOPE_COMMAND;
    uint32_t scope_text = segment_append_text(&session->journal, scope, strlen(scope));
    locks->watch = segment_append(&session->journal, sizeof(*locks->watch));
    if (!locks->watch)
        return FAIL(error, ENOSPC, "cannot trace kernel locks: %s", strerror(ENOSPC));

    locks->watch->scope = scope_text;
    locks->watch->events = locks->options.events;
    locks->watch->system_cpu_ns = UNKNOWN;
    record_commit(&locks->watch->head, RECORD_KERNEL_WATCH);

    locks->first_cpu_ns = read_system_time(locks);
    return 0;
}

static int64_t poll_tracer(void *context, struct session *session)
{
    struct kernel_locks *locks = context;
    if (!locks->tracer)
        return NEVER;
    if (session->ended)
        locks->calls->stop(locks->tracer);
    int64_t now_ns = clock_now_ns();
    bool saves = session->ended || now_ns >= locks->next_save_ns;

    /* Another's child can be reaped at any time, and its figures go with it. */
    int64_t cpu_ns = saves || session->target.attached ? read_system_time(locks) : UNKNOWN;
    if (known(cpu_ns) && known(locks->first_cpu_ns))
        locks->watch->system_cpu_ns = cpu_ns - locks->first_cpu_ns;

    if (saves) {
        int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
        locks->calls->save(locks->tracer, &session->journal, locks->watch);
        int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
        locks->next_save_ns =
            now_ns + clamp64(cost_ns * REST_PER_SAVE, SAVE_PERIOD_NS, LONGEST_SAVE_PERIOD_NS);
    }
    return locks->next_save_ns;
}

static void collect(void *context, struct session *session)
{
    struct kernel_locks *locks = context;
    if (!locks->tracer)
        profile_warn(&session->profile, "kernel locks were not traced: %s.",
                     locks->refusal.message);

    /* Of our own child we know more than the ticks of /proc. */
    const struct timeval *time = &session->launch.usage.ru_stime;
    FOR_EACH(watch, &session->profile.lock_watches) {
        if (strcmp(watch->space, SPACE_KERNEL) == 0 && strcmp(watch->scope, SCOPE_COMMAND) == 0)
            watch->system_cpu_ns = time->tv_sec * NS_PER_S + time->tv_usec * NS_PER_US;
    }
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
