/* How a process's account ends: by exit, by exec or in silence. And how its children ended. */
#include "runtime/guards/guards.h"
#include "runtime/private.h"
#include "runtime/runtime.h"
#include "runtime/threads.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

/* After vfork the memory is still the parent's, and nothing in it may change. */
static bool is_vforked(void)
{
    return !runtime_was_forked() && getpid() != runtime.pid;
}

static int64_t family_cpu_ns(void)
{
    struct rusage children = {0};
    getrusage(RUSAGE_CHILDREN, &children);
    return add_known(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID), task_usage_cpu_ns(&children));
}

static void close_account(enum segment_ending ending, int exit_code)
{
    struct segment_header *header = runtime.segment.header;
    int64_t sampled_ns = clock_now_ns();
    threads_sample_all();
    struct task_sample ender = local.self ? local.self->record->last : task_sample_self();
    copy_words(&header->ender, &ender, sizeof(ender));
    STORE(header->family_cpu_ns, family_cpu_ns());
    if (LOAD(header->anchor.ticks))
        copy_words(&header->last_anchor, (struct clock_anchor[]){clock_anchor_now()},
                   sizeof(header->last_anchor));
    STORE(header->exit_code, exit_code);
    STORE(header->sampled_ns, sampled_ns);
    RELEASE(header->ending, ending);
}

struct farewell {
    enum segment_ending ending;
    int exit_code;
};

static void take_leave(void *context)
{
    const struct farewell *farewell = context;
    if (is_vforked())
        return;

    int saved_errno = errno;
    bool working = runtime_begin_work();
    bool brief = farewell->ending == ENDING_EXEC && runtime_is_brief_fork();
    if (working && !brief && ACQUIRE(runtime.phase) == RUNTIME_DORMANT)
        runtime_start();

    /* This takes no lock, so a handler that exits in the middle of other work is counted too. */
    if (ACQUIRE(runtime.phase) == RUNTIME_RUNNING && !runtime_was_forked())
        close_account(farewell->ending, farewell->exit_code);
    if (working)
        runtime_leave();
    errno = saved_errno;
}

void sjp_process_ending(enum segment_ending ending, int exit_code)
{
    if (runtime_has_session() && !runtime_is_off())
        sjp_on_own_stack(take_leave, &(struct farewell){ending, exit_code});
}

void sjp_exec_failed(void)
{
    if (ACQUIRE(runtime.phase) != RUNTIME_RUNNING || runtime_was_forked() || is_vforked())
        return;
    STORE(runtime.segment.header->ending, ENDING_NONE);
    STORE(runtime.segment.header->sampled_ns, 0);
}

void sjp_fall_silent(void)
{
    if (ACQUIRE(runtime.phase) == RUNTIME_RUNNING && !runtime_was_forked())
        STORE(runtime.segment.header->silenced, true);
    STORE(runtime.silenced, true);
    RELEASE(runtime.phase, RUNTIME_OFF);
    local.fast = NULL;
    for (struct thread_state *thread = ACQUIRE(runtime.threads); thread; thread = thread->next)
        STORE(thread->ledger.quiet_ticks, 0);
}

static void record_reaped(void *context)
{
    struct reaped_record *draft = context;
    draft->at_ns = clock_now_ns();
    if (is_vforked() || runtime_enter() < 0)
        return;

    struct reaped_record *record = runtime.segment.shared ? runtime_append(sizeof(*record)) : NULL;
    if (record) {
        draft->head = record->head;
        *record = *draft;
        record_commit(&record->head, RECORD_REAPED);
    }
    runtime_leave();
}

void sjp_child_reaped(int64_t pid, int64_t exit_code, int64_t signal, int64_t family_cpu_ns)
{
    struct reaped_record draft = {{0}, pid, 0, exit_code, signal, family_cpu_ns};
    if (runtime_has_session() && !runtime_is_off())
        sjp_on_own_stack(record_reaped, &draft);
}
