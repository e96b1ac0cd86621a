/* The threads that the sampler polls. The watcher finds them; we prompt it when some are new. */
#include "instruments/wall/sampler.h"

#include "base/file.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A new process is likely to exec soon, so it is reviewed at doubling ages up to this. */
#define YOUNG_PROCESS_NS (64 * NS_PER_MS)
/* A CPU sample comes in by this long after its thread's end; a later one is of another thread. */
#define LATE_SAMPLE_NS NS_PER_S

#define LONGEST_SEARCH_GAP_NS (25 * NS_PER_MS)

enum {
    BARREN_DIVISOR = 32,
    SEPARATE_THREADS = 4096, /* In each process; further ones take over the actors of ended ones. */
};

ssize_t thread_read(const struct polled_thread *thread, int descriptor, const char *file,
                    char *text, size_t size)
{
    if (descriptor < 0)
        return file_read(task_path(thread->pid, thread->tid, file).text, text, size);
    ssize_t length = pread(descriptor, text, size - 1, 0);
    text[max64(length, 0)] = '\0';
    return length < 0 ? -errno : length;
}

static struct polled_thread *look_up(const struct wall_sampler *sampler, int64_t pid, int64_t key)
{
    int64_t actor = map_get(&sampler->actor_of_tid, pid, key);
    return known(actor) ? sampler->threads.items[actor] : NULL;
}

struct polled_thread *threads_find(const struct wall_sampler *sampler, int64_t pid, int64_t tid)
{
    struct polled_thread *thread = look_up(sampler, 0, tid);
    return thread && thread->live && thread->tid == tid && (!pid || thread->pid == pid) ? thread
                                                                                        : NULL;
}

struct polled_thread *threads_find_own(const struct wall_sampler *sampler, int64_t pid,
                                       int64_t own_tid)
{
    struct polled_thread *thread = look_up(sampler, pid, own_tid);
    if (thread && thread->live && thread->own_tid == own_tid)
        return thread;
    thread = threads_find(sampler, pid, own_tid);
    return thread && thread->own_tid == own_tid ? thread : NULL;
}

static void index_thread(struct wall_sampler *sampler, int64_t pid, int64_t key, uint32_t actor)
{
    int64_t *place = map_at(&sampler->actor_of_tid, pid, key);
    if (place)
        *place = actor;
}

static struct polled_thread *take_spare(struct wall_sampler *sampler,
                                        const struct polled_thread *main)
{
    for (size_t i = sampler->spare.count; main && i-- > 0;) {
        struct polled_thread *thread = sampler->spare.items[i];
        if (thread->main == main) {
            sampler->spare.items[i] = sampler->spare.items[--sampler->spare.count];
            return thread;
        }
    }
    return NULL;
}

static struct polled_thread *allocate(struct wall_sampler *sampler, int64_t pid, int64_t tid)
{
    struct polled_thread *thread = malloc(sizeof(*thread));
    struct polled_thread **place = thread ? ARRAY_PUSH(&sampler->threads) : NULL;
    if (place && (thread->actor = tallies_add_actor(&sampler->tallies, pid, tid)) != NOBODY)
        return *place = thread;
    sampler->threads.count -= place != NULL;
    free(thread);
    return NULL;
}

static struct polled_thread *add_thread(struct wall_sampler *sampler, int64_t pid, int64_t tid,
                                        struct polled_thread *main)
{
    struct polled_thread *thread = take_spare(sampler, main);
    if (!thread && !(thread = allocate(sampler, pid, tid)))
        return NULL;

    *thread = (struct polled_thread){
        .pid = pid,
        .tid = tid,
        .actor = thread->actor,
        .main = main ? main : thread,
        .schedstat = -1,
        .syscall = -1,
        .last_waker = NOBODY,
        .running = {.actor = thread->actor, .state = STATE_RUN},
    };
    struct actor_record *record = sampler->tallies.actors.items[thread->actor];
    record->tid = (int32_t)tid;
    record->main = thread->main->actor;
    record->last_ns = sampler->now_ns;
    index_thread(sampler, 0, tid, thread->actor);
    return thread;
}

static void note_ended(struct wall_sampler *sampler, struct polled_thread *thread)
{
    thread->ended_ns = sampler->now_ns;
    bool reusable = thread != thread->main && ++thread->main->ended_threads > SEPARATE_THREADS;
    struct polled_thread **spare = reusable ? ARRAY_PUSH(&sampler->spare) : NULL;
    if (spare)
        *spare = thread;
}

struct polled_thread *threads_find_recent(const struct wall_sampler *sampler, int64_t pid,
                                          int64_t tid)
{
    struct polled_thread *thread = look_up(sampler, 0, tid);
    if (!thread || (pid && thread->pid != pid) || thread->tid != tid)
        return NULL;
    return thread->ended_ns && sampler->now_ns > thread->ended_ns + LATE_SAMPLE_NS ? NULL : thread;
}

struct polled_thread *threads_of_sample(struct wall_sampler *sampler,
                                        const struct cpu_sample *sample)
{
    struct polled_thread *thread = threads_find_recent(sampler, sample->pid, sample->tid);
    if (thread)
        return thread;
    thread = add_thread(sampler, sample->pid, sample->tid,
                        threads_find_recent(sampler, sample->pid, sample->pid));
    if (thread && thread->main->ended_threads >= SEPARATE_THREADS)
        note_ended(sampler, thread);
    else if (thread)
        thread->main->ended_threads++;
    return thread;
}

void threads_follow(void *context, struct watched_process *process, struct watched_thread *watched)
{
    struct wall_sampler *sampler = context;
    if (!watched) {
        stacks_forget(session_stacks(sampler->session), process->pid);
        inside_follow(sampler->inside, process->pid);
        /* Launchers such as cgexec change their cgroup and then exec. */
        struct polled_thread *before = threads_find(sampler, process->pid, process->pid);
        if (before)
            before->quota_search_ns = 0;
        return;
    }
    if (threads_find(sampler, process->pid, watched->tid))
        return;

    /* One that a CPU sample has told of is the same thread, if it has not been seen to end. */
    struct polled_thread *main = threads_find_recent(sampler, process->pid, process->pid);
    struct polled_thread *thread = threads_find_recent(sampler, process->pid, watched->tid);
    if (!thread || thread->ended_ns)
        thread = add_thread(sampler, process->pid, watched->tid,
                            watched->tid == process->pid ? NULL : main);
    struct polled_thread **place = thread ? ARRAY_PUSH(&sampler->live) : NULL;
    if (!place)
        return;

    *place = thread;
    thread->live = true;
    thread->watched_process = process;
    thread->watched = watched;
    thread->own_tid = watched->own_tid;
    thread->polled_ns = sampler->booked_ns;
    thread->born_ns = sampler->now_ns;
    thread->totals = watched->first;
    thread->turns = UNKNOWN;
    thread->main->live_threads++;
    thread->main->grew_ns = sampler->now_ns;
    if (thread->own_tid != thread->tid)
        index_thread(sampler, thread->pid, thread->own_tid, thread->actor);
    if (sampler->live.count <= sampler->open_threads) {
        thread->schedstat =
            open(task_path(thread->pid, thread->tid, "schedstat").text, O_RDONLY | O_CLOEXEC);
        thread->syscall =
            open(task_path(thread->pid, thread->tid, "syscall").text, O_RDONLY | O_CLOEXEC);
    }
    if (watched->tid != process->pid)
        return;

    thread->parent = threads_find(sampler, process->parent_pid, process->parent_pid);
    if (thread->parent)
        thread->parent->grew_ns = sampler->now_ns;
    thread->review_process_ns = sampler->now_ns + NS_PER_MS;
    sampler->tallies.actors.items[thread->actor]->parent =
        thread->parent ? thread->parent->actor : NOBODY;
    inside_follow(sampler->inside, process->pid);
}

void threads_close_files(struct polled_thread *thread)
{
    if (thread->schedstat >= 0)
        close(thread->schedstat);
    if (thread->syscall >= 0)
        close(thread->syscall);
    thread->schedstat = thread->syscall = -1;
}

/*
 * The first child to end is the one that ends a wait for any. Of those that end together the
 * youngest is taken, which is the last of a pipeline, or the job in the foreground.
 */
static bool has_released(const struct polled_thread *parent, int64_t now_ns)
{
    const struct polled_thread *child = parent->ended_child;
    return child && child->ended_ns < now_ns && parent->waiting &&
           parent->wait.doing.cause == CAUSE_CHILD && child->ended_ns > parent->wait_found_ns;
}

void threads_retire(struct wall_sampler *sampler, struct polled_thread *thread)
{
    threads_close_files(thread);
    thread->live = false;
    if (thread != thread->main && thread->watched->tid == thread->tid && !thread->watched->gone_ns)
        thread->watched->gone_ns = sampler->now_ns;
    note_ended(sampler, thread);

    struct polled_thread *main = thread->main;
    if (--main->live_threads > 0)
        return;
    if (main->parent && !has_released(main->parent, sampler->now_ns))
        main->parent->ended_child = main;
    main->ended_ns = sampler->now_ns;
    struct polled_thread **place = ARRAY_PUSH(&sampler->ended_processes);
    if (place)
        *place = main;
}

bool tasks_were_made(struct wall_sampler *sampler)
{
    int64_t last_pid = task_last_pid(sampler->loadavg);
    /* A task gets its number a moment before it is listed, so each change counts twice. */
    bool made = last_pid != sampler->last_pids[1];
    sampler->last_pids[1] = sampler->last_pids[0];
    sampler->last_pids[0] = last_pid;
    return made;
}

static bool has_unseen_threads(const struct wall_sampler *sampler, const struct polled_thread *main)
{
    /* One may have taken the place of another in the count. */
    struct stat status;
    return main->lost_thread_ns == sampler->now_ns ||
           (stat(task_path(main->pid, 0, "task").text, &status) == 0 &&
            (int64_t)status.st_nlink - 2 > main->live_threads + !main->live);
}

/* On a busy machine tasks are made all the time, and most programs have no part in that. */
static bool is_worth_searching(const struct wall_sampler *sampler, struct polled_thread *thread,
                               bool made)
{
    enum cause cause =
        thread->finding == FOUND_BLOCKED ? thread->found_wait.doing.cause : CAUSE_NONE;
    thread->may_have_started |= made;
    if (!thread->may_have_started ||
        (sampler->now_ns < thread->next_search_ns && cause != CAUSE_CHILD && cause != CAUSE_JOIN))
        return false;

    int64_t barren_ns = sampler->now_ns - thread->main->grew_ns;
    thread->next_search_ns =
        sampler->now_ns + min64(barren_ns / BARREN_DIVISOR, LONGEST_SEARCH_GAP_NS);
    thread->may_have_started = false;
    return true;
}

void threads_discover(struct wall_sampler *sampler, struct polled_thread *thread, bool made)
{
    struct watcher *watcher = &sampler->session->watcher;
    struct polled_thread *main = thread->main;
    if (thread->finding == FOUND_GONE)
        return;
    made = is_worth_searching(sampler, thread, made);
    if (made)
        watcher_find_children(watcher, main->pid, thread->tid);

    made &= main->searched_ns != sampler->now_ns;
    main->searched_ns = made ? sampler->now_ns : main->searched_ns;
    bool young = main->review_process_ns && sampler->now_ns >= main->review_process_ns;
    if (young || (made && has_unseen_threads(sampler, main)))
        watcher_find_threads(watcher, main->pid);
    int64_t age_ns = sampler->now_ns - main->born_ns;
    if (young)
        main->review_process_ns = age_ns < YOUNG_PROCESS_NS ? sampler->now_ns + age_ns : 0;
}
