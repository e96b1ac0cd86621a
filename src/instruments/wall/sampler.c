#include "instruments/wall/sampler.h"

#include "instruments/wall/channels.h"
#include "stacks/interpreters/interpreter.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FRESH_POLLS = 8, /* For so many, a wait is checked for having ended in a run queue. */
    FEW_THREADS = 64,
    SPARE_DESCRIPTORS = 512,
    REMEMBERED_WALKS = 50000,
};

void sampler_start(struct wall_sampler *sampler)
{
    /* The command has been forked, so it keeps the limit that it was given. */
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
    sampler->open_threads = limit.rlim_max > SPARE_DESCRIPTORS ? limit.rlim_max / 4 : 0;
    sampler->loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    sampler->now_ns = sampler->last_ns = sampler->booked_ns = session_epoch_ns(sampler->session);

    struct watcher *watcher = &sampler->session->watcher;
    watcher->on_thread = threads_follow;
    watcher->context = sampler;
    FOR_EACH(process, &watcher->processes) {
        FOR_EACH(thread, &process->threads)
            threads_follow(sampler, process->record, thread->record);
    }
    watcher_find_threads(watcher, sampler->session->target.pid);
}

static bool read_totals(const struct polled_thread *thread, struct task_sample *totals,
                        int64_t *turns)
{
    char text[96];
    if (thread_read(thread, thread->schedstat, "schedstat", text, sizeof(text)) <= 0)
        return false;
    *turns = task_parse_schedstat(text, totals);
    return true;
}

static bool has_run_since(const struct polled_thread *thread)
{
    struct task_sample totals;
    int64_t turns = thread->turns;
    read_totals(thread, &totals, &turns);
    return turns != thread->turns;
}

static enum finding read_call(const struct polled_thread *thread, struct blocked_call *call)
{
    char text[256];
    ssize_t length = thread_read(thread, thread->syscall, "syscall", text, sizeof(text));
    if (length <= 0)
        return length == -ESRCH ? FOUND_GONE : FOUND_HIDDEN;
    if (!blocked_call_parse(text, call))
        return FOUND_RUNNABLE;
    return call->sp ? FOUND_BLOCKED : FOUND_GONE;
}

static uint32_t take_stack(struct wall_sampler *sampler, struct polled_thread *thread,
                           const struct blocked_call *call)
{
    struct stacks *stacks = session_stacks(sampler->session);
    struct thread_snapshot snapshot = {thread->pid, thread->tid, sampler->now_ns,
                                       registers_at(call->sp, call->pc), .stopped = true};
    if (call->number >= 0)
        registers_set_arguments(&snapshot.registers, call->arguments);
    if (!stacks)
        return 0;
    stacks_walk(stacks, &snapshot, &sampler->walk);

    /* If it has run meanwhile the copy is torn, and an earlier walk from there has to do. */
    bool torn = has_run_since(thread);
    int64_t *earlier = map_at(&sampler->walked, call->sp, call->pc);
    if (torn)
        return earlier ? (uint32_t)known_or(*earlier, 0) : 0;

    uint32_t stack = stacks_intern(stacks, &sampler->walk);
    note_stack_kind(sampler, stack, &sampler->walk);
    /* An interpreter waits in one place for all its functions. */
    bool is_interpreted = walk_is_interpreted(&sampler->walk);
    if (is_interpreted)
        note_interpreter_stack(sampler, stack, &sampler->walk);
    if (earlier)
        *earlier = is_interpreted ? 0 : stack;
    if (sampler->walked.count > REMEMBERED_WALKS)
        map_free(&sampler->walked);
    return stack;
}

static struct wait unknown_wait(const struct polled_thread *thread, uint32_t stack)
{
    return (struct wait){{.actor = thread->actor, .stack = stack, .state = STATE_SLEEP}, NOBODY};
}

/* What takes time to find out, or may have changed, is looked at again at doubling lengths. */
static void review_wait(struct wall_sampler *sampler, struct polled_thread *thread,
                        const struct blocked_call *call)
{
    struct wait wait = unknown_wait(thread, thread->wait.doing.stack);
    describe_wait(sampler, thread, call, true, &wait);
    thread->review_ns = thread->wait_ns * 4;
    if (has_run_since(thread))
        return;
    if (wait.doing.state == STATE_LOCK && thread->wait.doing.state == STATE_LOCK)
        return;
    /* A pause ends a moment before the threads go on. */
    if (thread->wait.doing.state == STATE_GC && wait.doing.cause != CAUSE_STOPPED &&
        (thread->wait.doing.flags & DOING_BOOKED_AS_SLEEP))
        return;
    if (wait.link == LINK_NONE && thread->wait.link != LINK_NONE &&
        wait.doing.cause != CAUSE_STOPPED)
        return;

    book_again(sampler, thread, &wait);
}

/* False if the wait is over, though the thread has not had a CPU yet. */
static bool continue_wait(struct wall_sampler *sampler, struct polled_thread *thread)
{
    bool review = thread->wait_ns >= thread->review_ns;
    const struct polled_thread *peer = thread->wait.peer == NOBODY
                                           ? thread->main->ended_child
                                           : sampler->threads.items[thread->wait.peer];
    bool peer_ended = peer && !peer->live && peer->ended_ns > thread->polled_ns - thread->wait_ns;
    if (review || peer_ended || thread->wait_count < FRESH_POLLS) {
        struct blocked_call call;
        enum finding finding = read_call(thread, &call);
        if (finding == FOUND_RUNNABLE)
            return false;
        if (finding == FOUND_BLOCKED && review)
            review_wait(sampler, thread, &call);
    }
    if (thread->wait.owner_address)
        find_lock_holder(sampler, thread, &thread->wait);
    continue_java_wait(sampler, thread);
    return true;
}

static enum finding find_wait(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct blocked_call call;
    enum finding finding = read_call(thread, &call);
    if (finding == FOUND_BLOCKED) {
        thread->found_wait = unknown_wait(thread, take_stack(sampler, thread, &call));
        describe_wait(sampler, thread, &call, false, &thread->found_wait);
        /* The agent's word is of a later instant, and so perhaps of the thread's next wait. */
        const struct doing *doing = &thread->found_wait.doing;
        bool by_agent = doing->state == STATE_LOCK || doing->cause == CAUSE_BARRIER;
        if (by_agent && call.number != SYS_futex && has_run_since(thread))
            return FOUND_RUNNABLE;
    }
    if (finding != FOUND_HIDDEN)
        return finding;

    struct task_status status;
    if (!task_thread_status(thread->pid, thread->tid, &status) || status.state == 'Z' ||
        status.state == 'X')
        return FOUND_GONE;
    if (status.state == 'R')
        return FOUND_RUNNABLE;
    thread->found_wait = unknown_wait(thread, 0);
    describe_hidden_wait(thread, status.state, &thread->found_wait);
    if (!sampler->tallies.sampling->denied_pid)
        sampler->tallies.sampling->denied_pid = thread->pid;
    return FOUND_BLOCKED;
}

static void tell_watcher(const struct wall_sampler *sampler, struct polled_thread *thread, bool ran)
{
    struct watched_process *process = thread->watched_process;
    if (process->gone_ns || thread->watched->gone_ns || thread->watched->tid != thread->tid ||
        !known(thread->turns) || thread->watched->latest.at_ns > sampler->now_ns)
        return;

    /* Threads name themselves soon after they start. */
    thread->runs_seen += ran;
    thread->totals.at_ns = process->seen_ns = sampler->now_ns;
    watcher_update(process, thread->watched, &thread->totals,
                   ran && (thread->runs_seen == 2 || thread->runs_seen == FRESH_POLLS));
}

static void check_thread(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct task_sample totals = thread->totals;
    int64_t turns = UNKNOWN;
    bool ran = !read_totals(thread, &totals, &turns) || turns != thread->turns ||
               totals.cpu_ns != thread->totals.cpu_ns;
    int64_t ready_ns = known_or(totals.ready_ns, 0) - known_or(thread->totals.ready_ns, 0);
    int64_t cpu_ns = known_or(totals.cpu_ns, 0) - known_or(thread->totals.cpu_ns, 0);
    thread->main->process_cpu_ns += cpu_ns;
    thread->waking.cpu_ns += cpu_ns;
    thread->totals = totals;
    thread->turns = turns;
    thread->checked_ns = sampler->now_ns;
    tell_watcher(sampler, thread, ran);
    if (ready_ns > 0)
        book_ready(sampler, thread, ready_ns);
    if (ran)
        thread->noted = inside_cause(sampler->inside, thread->pid, thread->tid);

    if (!ran && thread->waiting && interpreter_wait_holds(sampler, thread))
        thread->finding = continue_wait(sampler, thread) ? FOUND_WAITING_STILL : FOUND_WOKEN;
    else
        thread->finding = find_wait(sampler, thread);

    struct cpu_sample sample;
    if (ran && thread->finding == FOUND_RUNNABLE && poll_interpreter(sampler, thread, &sample))
        book_cpu_sample(sampler, thread, &sample);
    if (thread->finding == FOUND_GONE)
        thread->main->lost_thread_ns = sampler->now_ns;
    thread->ran_throughout = !thread->waiting && thread->finding == FOUND_RUNNABLE;
    struct polled_thread **place = ran ? ARRAY_PUSH(&sampler->ran) : NULL;
    if (place)
        *place = thread;
    thread->ran_ns = ran ? sampler->now_ns : thread->ran_ns;
}

static void take_cpu_sample(void *context, const struct cpu_sample *sample)
{
    struct polled_thread *thread = threads_of_sample(context, sample);
    if (thread && !thread->frames_are_polled)
        book_cpu_sample(context, thread, sample);
}

/* Remembers why a process that ran had no CPU samples. */
static void ask_why_not(struct wall_sampler *sampler, const struct polled_thread *main)
{
    struct sampling_record *record = sampler->tallies.sampling;
    if (main->process_cpu_ns <= record->unsampled_cpu_ns || main->had_frames_polled)
        return;
    const char *reason = inside_why_not(sampler->inside, main->pid);
    struct doing text = {0};
    if (reason) {
        tallies_name(&sampler->tallies, &text, reason);
        record->unsampled_reason = (uint32_t)text.object;
        record->unsampled_actor = main->actor;
        record->unsampled_cpu_ns = main->process_cpu_ns;
    }
}

static void forget_ended_processes(struct wall_sampler *sampler)
{
    FOR_EACH(main, &sampler->ended_processes) {
        watcher_find_threads(&sampler->session->watcher, (*main)->pid);
        ask_why_not(sampler, *main);
        inside_forget(sampler->inside, (*main)->pid);
        if (session_stacks(sampler->session))
            stacks_forget(session_stacks(sampler->session), (*main)->pid);
    }
    sampler->ended_processes.count = 0;
}

static void check_threads(struct wall_sampler *sampler, bool all)
{
    bool child_ended = false;
    FOR_EACH(each, &sampler->live) {
        struct polled_thread *thread = *each;
        if (!all && sampler->now_ns < thread->due_ns)
            continue;
        check_thread(sampler, thread);
        child_ended |= thread->finding == FOUND_GONE
                           ? thread->parent != NULL
                           : thread->waiting && thread->finding != FOUND_WAITING_STILL &&
                                 thread->wait.doing.cause == CAUSE_CHILD;
    }

    /* A child's end and the wait that it ended must be seen in the same poll. */
    FOR_EACH(each, &sampler->live) {
        if (child_ended && (*each)->checked_ns != sampler->now_ns &&
            (*each)->main->live_threads <= FEW_THREADS)
            check_thread(sampler, *each);
    }
}

/* They belong to this poll's picture, or one that is over by the next would never be in any. */
static void check_new_threads(struct wall_sampler *sampler)
{
    bool made = sampler->ran.count && tasks_were_made(sampler);
    size_t checked = sampler->live.count;
    for (size_t i = 0; i < checked; i++) {
        struct polled_thread *thread = sampler->live.items[i];
        bool ran = thread->ran_ns == sampler->now_ns;
        if (ran || thread->may_have_started)
            threads_discover(sampler, thread, made && ran);
        for (; checked < sampler->live.count; checked++)
            check_thread(sampler, sampler->live.items[checked]);
    }
}

static void poll_threads(struct wall_sampler *sampler, bool all)
{
    sampler->last_ns = sampler->now_ns;
    sampler->now_ns = max64(clock_now_ns(), sampler->last_ns + 1);
    sampler->ran.count = 0;
    check_threads(sampler, all);
    inside_drain(sampler->inside, take_cpu_sample, sampler);
    check_new_threads(sampler);

    /* Waits are booked once it is known who else has run or ended. */
    FOR_EACH(each, &sampler->live) {
        if ((*each)->checked_ns == sampler->now_ns && (*each)->finding == FOUND_GONE)
            threads_retire(sampler, *each);
    }
    size_t kept = 0;
    FOR_EACH(each, &sampler->live) {
        if ((*each)->checked_ns == sampler->now_ns)
            book_finding(sampler, *each);
        if ((*each)->live)
            sampler->live.items[kept++] = *each;
    }
    sampler->live.count = kept;

    forget_ended_processes(sampler);
    sampler->tallies.sampling->polls++;
    sampler->tallies.sampling->last_ns = sampler->booked_ns = sampler->now_ns;
}

void sampler_poll(struct wall_sampler *sampler)
{
    poll_threads(sampler, false);
}

void sampler_finish(struct wall_sampler *sampler)
{
    poll_threads(sampler, true);
    FOR_EACH(each, &sampler->live) {
        if ((*each)->main == *each)
            ask_why_not(sampler, *each);
    }
    sampler->session->watcher.on_thread = NULL;
}

void sampler_free(struct wall_sampler *sampler)
{
    FOR_EACH(each, &sampler->live)
        threads_close_files(*each);
    FOR_EACH(each, &sampler->threads)
        free(*each);
    FOR_EACH(quota, &sampler->quotas) {
        close((*quota)->descriptor);
        free(*quota);
    }
    if (sampler->loadavg > 0)
        close(sampler->loadavg);

    ARRAY_FREE(&sampler->threads);
    ARRAY_FREE(&sampler->live);
    ARRAY_FREE(&sampler->spare);
    ARRAY_FREE(&sampler->ran);
    ARRAY_FREE(&sampler->ended_processes);
    ARRAY_FREE(&sampler->quotas);
    map_free(&sampler->actor_of_tid);
    map_free(&sampler->stack_kinds);
    map_free(&sampler->java_calls);
    map_free(&sampler->walked);
    channels_free(sampler->channels);
    tallies_free(&sampler->tallies);
}
