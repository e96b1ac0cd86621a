#include "instruments/wall/running/state.h"

#include "base/number.h"
#include "linux/blocked.h"
#include "segment/image.h"
#include "session/session.h"
#include "stacks/interpreters/interpreter.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    TIMER_LIMIT = 4096,   /* In a process. Each comes with a signal stack and its guard. */
    PENDING_SHARE = 4,    /* Each counts as one of its user's pending signals. */
    THREAD_LIMIT = 65536, /* Of those remembered, most of which have ended by then. */
    SPARE_KEYS = 4096,
};

struct inside *inside_open(struct session *session, bool waits_only)
{
    struct inside *inside = calloc(1, sizeof(*inside));
    struct walk *walk = inside ? malloc(sizeof(*walk)) : NULL;
    if (!walk) {
        free(inside);
        return NULL;
    }
    *inside = (struct inside){.session = session, .walk = walk, .commons = -1};
    struct rights rights =
        waits_only ? (struct rights){.perf = PERF_DENIED, .timers_refusal = "none were wanted"}
                   : find_rights();
    inside->perf_right = rights.perf;
    inside->timers_refusal = rights.timers_refusal;
    return inside;
}

static void free_process(struct running_process *process)
{
    live_segment_close(&process->segment);
    map_free(&process->tids);
    free(process->perf_failure);
}

void inside_close(struct inside *inside)
{
    if (!inside)
        return;
    perf_source_close(inside);
    FOR_EACH(process, &inside->processes)
        free_process(process);
    ARRAY_FREE(&inside->processes);
    map_free(&inside->index_of_pid);
    ARRAY_FREE(&inside->threads);
    map_free(&inside->index_of_tid);
    ARRAY_FREE(&inside->tenants);
    if (inside->commons >= 0)
        close(inside->commons);
    free(inside->walk);
    free(inside);
}

void inside_prepare(struct inside *inside)
{
    struct session *session = inside->session;
    if (session->target.attached || !*session->folder.path)
        return;
    inside->launched = true;

    struct rlimit pending = {0};
    getrlimit(RLIMIT_SIGPENDING, &pending);
    rlim_t share = pending.rlim_cur / PENDING_SHARE;
    int timers = share < TIMER_LIMIT ? (int)share : TIMER_LIMIT;
    if (!timers && !inside->timers_refusal)
        inside->timers_refusal = "`ulimit -i` leaves no room for timers";

    launch_setenv(&session->launch, SAMPLING_VARIABLE,
                  format_integer(inside->timers_refusal ? 0 : timers).text);
}

void inside_set_period(struct inside *inside, int64_t period_ns)
{
    inside->period_ns = period_ns;
}

struct running_process *running_process_of(const struct inside *inside, int64_t pid)
{
    int64_t index = map_get(&inside->index_of_pid, pid, 0);
    return known(index) ? &inside->processes.items[index] : NULL;
}

static void set_index(struct inside *inside, int64_t pid, int64_t index)
{
    int64_t *place = map_at(&inside->index_of_pid, pid, 0);
    if (place)
        *place = index;
}

static struct running_process *add_process(struct inside *inside, int64_t pid)
{
    const struct followed_process *followed = watcher_follow(&inside->session->watcher, pid);
    int64_t *place = followed ? map_at(&inside->index_of_pid, pid, 0) : NULL;
    struct running_process *process = place ? ARRAY_PUSH(&inside->processes) : NULL;
    if (!process)
        return NULL;
    *place = process - inside->processes.items;
    *process = (struct running_process){pid, followed->record->own_pid, followed->record->born_tick,
                                        followed->record->pid_namespace};
    inside->namespaced += process->own_pid != pid;
    return process;
}

void inside_follow(struct inside *inside, int64_t pid)
{
    struct running_process *process = running_process_of(inside, pid);
    if (!process && !(process = add_process(inside, pid)))
        return;

    /* After an exec the segment may be the last program's. The search finds it again if not. */
    live_segment_close(&process->segment);
    process->followed_ns = clock_now_ns();
    process->first_cpu_ns = UNKNOWN;
    process->needs_perf = process->is_silent = false;
    process->next_check_ns = inside->next_check_ns = 0;
    inside->search_until_ns = max64(inside->search_until_ns, process->followed_ns);
    inside->next_search_ns = min64(inside->next_search_ns, inside->searched_ns + SEARCH_GAP_NS);
}

void inside_forget(struct inside *inside, int64_t pid)
{
    struct running_process *process = running_process_of(inside, pid);
    if (!process)
        return;
    inside->namespaced -= process->own_pid != pid;
    free_process(process);
    *process = inside->processes.items[--inside->processes.count];
    set_index(inside, process->pid, process - inside->processes.items);
    set_index(inside, pid, UNKNOWN);

    if (inside->index_of_pid.count < 2 * inside->processes.count + SPARE_KEYS)
        return;
    map_free(&inside->index_of_pid);
    FOR_EACH(each, &inside->processes)
        set_index(inside, each->pid, each - inside->processes.items);
}

/* For a process in a pid namespace below ours. */
static int64_t learn_own_tid(struct running_process *process, int64_t tid)
{
    int64_t own_tid = map_get(&process->tids, tid, 0);
    if (known(own_tid))
        return own_tid;
    if (process->tids.count > THREAD_LIMIT)
        map_free(&process->tids);

    own_tid = task_own_id(process->pid, tid);
    int64_t *place = map_at(&process->tids, tid, 0);
    if (place)
        *place = own_tid;
    if ((place = map_at(&process->tids, 0, own_tid)))
        *place = tid;
    return own_tid;
}

static int64_t our_tid(struct running_process *process, int64_t own_tid)
{
    if (process->own_pid == process->pid || !known(own_tid))
        return own_tid;
    int64_t tid = map_get(&process->tids, 0, own_tid);
    if (known(tid))
        return tid;

    DIR *tasks = opendir(task_path(process->pid, 0, "task").text);
    while (known(tid = task_next_number(tasks)))
        learn_own_tid(process, tid);
    return map_get(&process->tids, 0, own_tid);
}

const struct thread_record *running_record(struct running_process *process, int64_t tid)
{
    if (!process->segment.header)
        return NULL;
    return live_segment_thread(
        &process->segment, process->own_pid == process->pid ? tid : learn_own_tid(process, tid));
}

struct running_thread *running_thread_of(struct inside *inside, int64_t pid, int64_t tid)
{
    int64_t *place = map_at(&inside->index_of_tid, pid, tid);
    if (!place || known(*place))
        return place ? &inside->threads.items[*place] : NULL;
    struct running_thread *thread = ARRAY_PUSH(&inside->threads);
    if (!thread)
        return NULL;

    /* A head start by lot, so that a thread which works for less than the period has its chance. */
    *place = thread - inside->threads.items;
    *thread = (struct running_thread){pid, tid, .counted_ns = UNKNOWN};
    thread->credit_ns = (int64_t)(hash_pair(pid, tid) % (uint64_t)max64(inside->period_ns, 1));
    return thread;
}

int64_t running_thread_weight(const struct inside *inside, struct running_thread *thread,
                              int64_t cpu_ns)
{
    int64_t total_ns = thread->credit_ns + cpu_ns;
    thread->credit_ns = total_ns % max64(inside->period_ns, 1);
    return total_ns - thread->credit_ns;
}

/* Where a live thread's innermost region is known costs its timers nothing: we follow its pointers.
 */
uint32_t running_region(const struct running_process *process, const struct thread_record *record)
{
    uint64_t path = LOAD(record->region_path);
    uint64_t node = 0;
    uint64_t region = 0;
    struct record head = {0};
    if (path && process_read(process->pid, path, &node, sizeof(node)) && node &&
        process_read(process->pid, node + NODE_RECORD_OFFSET, &region, sizeof(region)))
        process_read(process->pid, region, &head, sizeof(head));
    return head.offset;
}

/* A collection takes precedence, as in the ledger. */
static struct thread_doing doing_at(const struct thread_activity *activity, int64_t at_ns,
                                    enum state waiting, enum state otherwise)
{
    if (activity->paused_ns && activity->paused_ns <= at_ns &&
        (activity->resumed_ns < activity->paused_ns || at_ns <= activity->resumed_ns))
        return (struct thread_doing){.state = STATE_GC};
    if (activity->waiting)
        return (struct thread_doing){.state = waiting, .object = activity->awaited};
    if (activity->mpi_function)
        return (struct thread_doing){0, otherwise, CAUSE_MPI, activity->mpi_function};
    return (struct thread_doing){.state = otherwise,
                                 .cause = activity->barrier ? CAUSE_BARRIER : CAUSE_NONE,
                                 .object = activity->barrier};
}

void cpu_sample_describe(struct cpu_sample *sample, const struct thread_activity *activity)
{
    struct thread_doing doing = doing_at(activity, sample->at_ns, STATE_SPIN, STATE_RUN);
    sample->state = doing.state;
    sample->cause = doing.cause;
    sample->object = doing.object;
}

bool inside_doing(struct inside *inside, int64_t pid, int64_t tid, struct thread_doing *doing)
{
    *doing = (struct thread_doing){.state = STATE_SLEEP};
    struct running_process *process = running_process_of(inside, pid);
    if (!process || !process->segment.header || LOAD(process->segment.header->silenced))
        return false;
    const struct thread_record *record = running_record(process, tid);
    if (!record)
        return true;

    struct thread_activity activity;
    copy_words(&activity, &record->activity, sizeof(activity));
    *doing = doing_at(&activity, INT64_MAX, STATE_LOCK, STATE_SLEEP);
    doing->region = running_region(process, record);
    return true;
}

struct thread_doing inside_cause(struct inside *inside, int64_t pid, int64_t tid)
{
    struct running_process *process = running_process_of(inside, pid);
    const struct thread_record *record = process ? running_record(process, tid) : NULL;
    struct thread_activity activity = {0};
    if (record && !LOAD(process->segment.header->silenced))
        copy_words(&activity, &record->activity, sizeof(activity));
    return doing_at(&activity, INT64_MAX, STATE_LOCK, STATE_SLEEP);
}

int64_t inside_waker(struct inside *inside, int64_t pid, uint64_t futex_address)
{
    struct running_process *waker = running_process_of(inside, pid);
    struct last_wake last = {UNKNOWN};
    if (waker && waker->segment.header)
        last = live_segment_waker(&waker->segment, futex_address);
    if (known(last.own_tid) && !last.shared_ns)
        return our_tid(waker, last.own_tid);

    /* Memory that was shared before a fork has one address in all that have it. */
    FOR_EACH(process, &inside->processes) {
        if (!process->segment.header || !LOAD(process->segment.header->wakes_others))
            continue;
        struct last_wake other = live_segment_waker(&process->segment, futex_address);
        if (other.shared_ns > last.shared_ns) {
            last = other;
            waker = process;
        }
    }
    return known(last.own_tid) ? our_tid(waker, last.own_tid) : UNKNOWN;
}

int64_t inside_earlier_waker(struct inside *inside, int64_t pid, uint64_t futex_address)
{
    struct running_process *process = running_process_of(inside, pid);
    return process && process->segment.header
               ? our_tid(process, live_segment_waker(&process->segment, futex_address).earlier_tid)
               : UNKNOWN;
}

bool inside_has_timer(struct inside *inside, int64_t pid, int64_t tid)
{
    struct running_process *process = running_process_of(inside, pid);
    const struct thread_record *record = process ? running_record(process, tid) : NULL;
    return record && LOAD(record->timer) == TIMER_RUNNING && !process->is_silent &&
           !LOAD(process->segment.header->timers_stopped);
}

/* From now on the process's samples come with its interpreter's frames, if it has one. */
static void publish_frame_chain(struct stacks *stacks, const struct running_process *process)
{
    uint64_t *words = process->segment.header->frame_chain;
    const struct interpreter *interpreter =
        LOAD(*words) ? NULL : stacks_interpreter(stacks, process->pid);
    if (!interpreter)
        return;
    uint64_t chain[COUNT_OF(process->segment.header->frame_chain)];
    memcpy(chain, interpreter_chain(interpreter), sizeof(chain));
    memcpy(words + 1, chain + 1, sizeof(chain) - sizeof(*chain));
    RELEASE(*words, *chain);
}

/* Splits a sample's bytes. The program could have written anything there. */
static void take_chain(struct thread_snapshot *snapshot, size_t size)
{
    static struct chain_frames chain;
    if (!size || size > snapshot->size || size > sizeof(chain))
        return;
    memcpy(&chain, snapshot->bytes, size);
    snapshot->chain = size == chain_frames_bytes(chain.count) ? &chain : NULL;
    snapshot->bytes += size;
    snapshot->size -= size;
}

struct draining {
    struct inside *inside;
    struct running_process *process;
};

static void take_stack_sample(void *context, const struct stack_sample *head, const char *bytes)
{
    struct inside *inside = ((struct draining *)context)->inside;
    struct running_process *process = ((struct draining *)context)->process;
    process->first_cpu_ns = UNKNOWN;
    process->is_silent = false;

    struct stacks *stacks = session_stacks(inside->session);
    int64_t tid = our_tid(process, head->tid);
    struct running_thread *thread =
        known(tid) ? running_thread_of(inside, process->pid, tid) : NULL;
    /* After an exec, the mappings that we could read are another program's. */
    if (!stacks || !thread || LOAD(process->segment.header->ending) == ENDING_EXEC)
        return;

    struct cpu_sample sample = {process->pid, tid, sane(head->at_ns),
                                running_thread_weight(inside, thread, sane(head->cpu_ns)),
                                .region = head->region};
    if (!sample.cpu_ns)
        return;
    cpu_sample_describe(&sample, &head->activity);

    mcontext_t machine;
    memcpy(&machine, head->context, min64(sizeof(machine), sizeof(head->context)));
    struct thread_snapshot snapshot = {
        process->pid, tid, sample.at_ns, registers_from_context(&machine), bytes, head->size};
    take_chain(&snapshot, head->chain_size);
    stacks_walk(stacks, &snapshot, inside->walk);
    publish_frame_chain(stacks, process);
    sample.stack = stacks_intern(stacks, inside->walk);
    inside->take(inside->take_context, &sample);
}

void inside_drain(struct inside *inside, cpu_sample_taker *take, void *context)
{
    int64_t now_ns = clock_now_ns();
    inside->take = take;
    inside->take_context = context;
    if (!inside->first_drain_ns)
        inside->first_drain_ns = now_ns;
    if (inside->threads.count > THREAD_LIMIT) {
        ARRAY_FREE(&inside->threads);
        map_free(&inside->index_of_tid);
    }

    find_segments(inside, now_ns);
    FOR_EACH(process, &inside->processes) {
        if (process->segment.header)
            live_segment_drain(&process->segment, take_stack_sample,
                               &(struct draining){inside, process});
    }
    perf_source_drain(inside, now_ns);
}

static const char *why_no_timer(const struct inside *inside, struct running_process *process)
{
#define REFUSAL_WORDS(identifier, words) [TIMER_##identifier] = (words),
    static const char *const words[TIMER_STATE_COUNT] = {TIMER_REFUSALS(REFUSAL_WORDS)};
#undef REFUSAL_WORDS
    if (inside->launched && inside->timers_refusal)
        return inside->timers_refusal;
    if (!inside->launched)
        return inside->session->target.attached ? "it was not started by `sojourn`"
                                                : "there is no folder for its segment";
    if (!process->segment.header)
        return "our library was not loaded into it, as with a static program";
    if (process->is_silent)
        return "its timers fell silent, as they do if the C library itself starts its first thread";
    return words[live_segment_refusal(&process->segment)];
}

const char *inside_why_not(struct inside *inside, int64_t pid)
{
    struct running_process *process = running_process_of(inside, pid);
    if (!process)
        return NULL;
    if (process->perf_failure) {
        error_format(&inside->why_not, "perf could not follow it: %s", process->perf_failure);
        return inside->why_not.message;
    }

    const char *why = process->needs_perf && inside->perf_right == PERF_DENIED
                          ? why_no_timer(inside, process)
                          : NULL;
    if (!why)
        return NULL;
    error_format(&inside->why_not, "perf is denied (it needs CAP_PERFMON in a container), and %s",
                 why);
    return inside->why_not.message;
}
