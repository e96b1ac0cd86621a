/*
 * Running stacks through perf, of the processes that work and have no timer.
 *
 * An idle system's first event takes some 15 ms to open. So nothing is opened for a short run, and
 * then a thread of its own takes that wait, while the polls go on.
 */
#include "instruments/wall/running/late_samples.h"
#include "instruments/wall/running/state.h"

#include "linux/perf.h"
#include "session/session.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORT_RUN_NS (20 * NS_PER_MS)
/* A process with a timer has shown its first sample well before it has used this much. */
#define UNTIMED_WORK_NS (40 * NS_PER_MS)
#define SILENT_WORK_NS (200 * NS_PER_MS)
#define SOONEST_CHECK_NS (10 * NS_PER_MS)
#define LATEST_CHECK_NS (250 * NS_PER_MS)
#define CLOCK_READING_GAP_NS (20 * NS_PER_MS)
#define SAMPLE_NS (NS_PER_S / RATE_HZ)

enum {
    RATE_HZ = 257, /* A prime, and near no tick's rate or its multiples. */
    COPY_BYTES = 60 << 10,
    CHECKS_PER_DOUBLING = 4,
    WAIT_FRAMES = 4,
};

static void *warm_up(void *context)
{
    struct inside *inside = context;
    struct perf_event_attr attributes = {.size = sizeof(attributes),
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .disabled = true,
                                         .exclude_kernel = true};
    inside->warming_event = perf_open(&attributes, 0, -1, -1);
    RELEASE(inside->warm, true);
    return NULL;
}

static void open_stream(struct inside *inside)
{
    struct rings_options options = {.target = SAMPLE_PROCESS,
                                    .rate_hz = RATE_HZ,
                                    .copy_bytes = COPY_BYTES,
                                    .user_only = inside->perf_right == PERF_USER_MODE,
                                    .room_ns = 100 * NS_PER_MS};
    inside->stream.stacks = session_stacks(inside->session);
    int result = inside->stream.stacks
                     ? rings_open(&inside->stream.rings, &options, &inside->perf_error)
                     : FAIL(&inside->perf_error, ENOMEM, "out of memory");
    inside->perf_phase = result < 0 ? PERF_FAILED : PERF_READY;
}

/* Returns whether the wait is over. */
static bool prepare(struct inside *inside)
{
    if (inside->perf_phase == PERF_COLD) {
        sigset_t all;
        sigset_t earlier;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &earlier);
        if (pthread_create(&inside->warmer, NULL, warm_up, inside) == 0)
            inside->perf_phase = PERF_WARMING;
        else
            open_stream(inside);
        pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    }
    if (inside->perf_phase == PERF_WARMING && ACQUIRE(inside->warm)) {
        pthread_join(inside->warmer, NULL);
        open_stream(inside);
    }
    return inside->perf_phase != PERF_WARMING;
}

static bool needs_perf(const struct inside *inside, struct running_process *process)
{
    if (!inside->launched || (inside->timers_refusal && inside->perf_right != PERF_DENIED))
        return true;

    int64_t cpu_ns = task_process_cpu_ns(process->pid);
    if (!known(process->first_cpu_ns))
        process->first_cpu_ns = cpu_ns;
    int64_t worked_ns = known(cpu_ns) ? cpu_ns - process->first_cpu_ns : 0;
    if (inside->timers_refusal || !process->segment.header)
        return worked_ns >= UNTIMED_WORK_NS;
    if (live_segment_refusal(&process->segment))
        return cpu_ns >= UNTIMED_WORK_NS;
    return process->is_silent = worked_ns >= SILENT_WORK_NS;
}

static void attach(struct inside *inside, struct running_process *process)
{
    struct error error = inside->perf_error;
    int result = inside->perf_phase == PERF_READY
                     ? stream_follow(&inside->stream, process->pid, &error)
                     : -1;
    process->tried_perf = true;
    if (result < 0 && result != -ESRCH && !process->perf_failure)
        process->perf_failure = strdup(error.message);
}

/* Returns when it is next due. */
static int64_t check_process(struct inside *inside, struct running_process *process, int64_t now_ns)
{
    if (!process->needs_perf && now_ns >= process->next_check_ns) {
        process->needs_perf = needs_perf(inside, process);
        process->next_check_ns =
            now_ns + clamp64((now_ns - process->followed_ns) / CHECKS_PER_DOUBLING,
                             SOONEST_CHECK_NS, LATEST_CHECK_NS);
    }
    if (!process->needs_perf)
        return process->next_check_ns;
    if (process->tried_perf || inside->perf_right == PERF_DENIED)
        return NEVER;
    if (!prepare(inside))
        return now_ns;
    attach(inside, process);
    return NEVER;
}

static bool is_blocking_lock(const char *symbol)
{
    size_t length = symbol ? strcspn(symbol, "@") : 0;
    return length > strlen("lock") && memcmp(symbol + length - strlen("lock"), "lock", 4) == 0 &&
           !strstr(symbol, "try") && !strstr(symbol, "unlock");
}

/* A wait may be long over when its sample is read, so the stack must tell of it. */
static bool is_waiting_for_lock(const struct walk *walk)
{
    for (size_t i = 1; i < walk->count && i <= WAIT_FRAMES; i++) {
        const char *module = stacks_module(&walk->frames[i]);
        if (module && strstr(module, "/libsojourn-"))
            return is_blocking_lock(stacks_symbol(&walk->frames[i - 1]));
    }
    return false;
}

static void note_counted(struct inside *inside, struct running_thread *thread, int64_t at_ns)
{
    if (known(thread->counted_ns))
        thread->counted_ns += SAMPLE_NS;
    size_t *place = at_ns >= thread->next_reading_ns ? ARRAY_PUSH(&inside->threads_to_read) : NULL;
    if (!place)
        return;
    *place = thread - inside->threads.items;
    thread->next_reading_ns = at_ns + CLOCK_READING_GAP_NS;
}

static void take_sample(void *context, const struct stream_sample *taken)
{
    struct inside *inside = context;
    const struct thread_snapshot *user = &taken->user;
    struct running_process *process = running_process_of(inside, user->pid);
    const struct thread_record *record = process ? running_record(process, user->tid) : NULL;
    struct running_thread *thread = running_thread_of(inside, user->pid, user->tid);
    if (!thread || inside_has_timer(inside, user->pid, user->tid))
        return;
    if (!rings_see_kernel(&inside->stream.rings))
        note_counted(inside, thread, user->at_ns);

    struct cpu_sample sample = {user->pid, user->tid, user->at_ns,
                                running_thread_weight(inside, thread, SAMPLE_NS)};
    if (!sample.cpu_ns || !user->registers.known)
        return;
    stream_walk(&inside->stream, taken, inside->walk);
    sample.stack = stacks_intern(inside->stream.stacks, inside->walk);

    if (record) {
        struct thread_activity activity;
        copy_words(&activity, &record->activity, sizeof(activity));
        activity.waiting = activity.awaited && is_waiting_for_lock(inside->walk);
        activity_date_back(&activity, user->at_ns, inside->walk);
        cpu_sample_describe(&sample, &activity);
        sample.region = running_region(process, record);
    }
    inside->take(inside->take_context, &sample);
}

/* What perf may not see is no part of the stacks that it does see. */
static void give_kernel_time(struct inside *inside, struct running_thread *thread)
{
    struct task_sample clock;
    if (!task_sample(thread->pid, thread->tid, &clock) || !known(clock.cpu_ns))
        return;
    int64_t unseen_ns = clock.cpu_ns - known_or(thread->counted_ns, clock.cpu_ns) - SAMPLE_NS;
    if (!known(thread->counted_ns))
        thread->counted_ns = clock.cpu_ns;
    if (unseen_ns < SAMPLE_NS)
        return;

    thread->counted_ns += unseen_ns;
    inside->take(inside->take_context,
                 &(struct cpu_sample){thread->pid, thread->tid, clock.at_ns, unseen_ns});
}

void perf_source_drain(struct inside *inside, int64_t now_ns)
{
    bool is_short = inside->launched && now_ns - inside->first_drain_ns < SHORT_RUN_NS;
    if (now_ns >= inside->next_check_ns && !is_short) {
        inside->next_check_ns = NEVER;
        FOR_EACH(process, &inside->processes)
            inside->next_check_ns =
                min64(inside->next_check_ns, check_process(inside, process, now_ns));
    }
    if (inside->perf_phase != PERF_READY)
        return;

    stream_drain(&inside->stream, take_sample, inside);
    FOR_EACH(index, &inside->threads_to_read)
        give_kernel_time(inside, &inside->threads.items[*index]);
    inside->threads_to_read.count = 0;
}

void perf_source_close(struct inside *inside)
{
    if (inside->perf_phase == PERF_WARMING)
        pthread_join(inside->warmer, NULL);
    if (inside->warm && inside->warming_event >= 0)
        close(inside->warming_event);
    stream_close(&inside->stream);
    ARRAY_FREE(&inside->threads_to_read);
}
