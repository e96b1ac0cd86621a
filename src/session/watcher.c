#include "session/watcher.h"

#include "base/hash.h"
#include "base/text.h"
#include "segment/decode.h"

#include <string.h>

#define LISTENED_GAP_NS (200 * NS_PER_MS)
#define LISTENED_THREAD_GAP_NS (25 * NS_PER_MS)

enum {
    COMMAND_BYTES = 1024,
    SEPARATE_THREADS =
        4096, /* In each process; the records of further ended ones are used again. */
    NAME_EVERY_POLLS = 16,
};

static void note_command(struct watcher *watcher, struct watched_process *record, const char *name)
{
    char words[COMMAND_BYTES];
    ssize_t size = task_command(record->pid, words, sizeof(words));
    if (size > 0)
        record->command = segment_append_text(watcher->journal, words, size);
    /* In the middle of exec there are no arguments yet; a name that differs makes us read again. */
    if (size > 0 || !*record->name)
        text_copy(record->name, sizeof(record->name), name);
}

/* Ever more rarely: a server sets its title as it starts, and later changes only its details. */
static void note_title(struct watcher *watcher, struct followed_process *process, int64_t now_ns)
{
    process->title_is_owed = now_ns < process->title_due_ns;
    if (process->title_is_owed)
        return;
    process->title_gap_ns = max64(2 * process->title_gap_ns, 10 * NS_PER_MS);
    process->title_due_ns = now_ns + process->title_gap_ns;

    char words[COMMAND_BYTES];
    ssize_t size = task_command(process->record->pid, words, sizeof(words));
    if (size > 0 && hash_bytes(words, size) != process->title_hash) {
        process->title_hash = hash_bytes(words, size);
        process->record->title = segment_append_text(watcher->journal, words, size);
    }
}

struct followed_process *watcher_follow(struct watcher *watcher, int64_t pid)
{
    int64_t *index = map_at(&watcher->index_of_pid, pid, 0);
    if (!index)
        return NULL;
    if (known(*index) && !watcher->processes.items[*index].record->gone_ns)
        return &watcher->processes.items[*index];

    struct task_status status;
    struct task_sample sample;
    if (!task_status(pid, &status) || map_get(&watcher->zombies, pid, 0) == status.born_tick)
        return NULL;
    task_sample(pid, pid, &sample);
    struct watched_process *record = segment_append(watcher->journal, sizeof(*record));
    struct followed_process *process = record ? ARRAY_PUSH(&watcher->processes) : NULL;
    if (!process)
        return NULL;

    *index = (int64_t)watcher->processes.count - 1;
    process->record = record;
    record->pid = pid;
    record->own_pid = task_own_id(pid, pid);
    record->pid_namespace = task_pid_namespace(pid, record->own_pid);
    record->parent_pid = status.parent_pid;
    record->born_tick = status.born_tick;
    record->seen_ns = record->born_ns = task_birth_ns(status.born_tick, &sample);
    record->cpu_ns = UNKNOWN;
    note_command(watcher, record, status.name);
    record_commit(&record->head, RECORD_WATCHED_PROCESS);
    return process;
}

static struct followed_thread *follow_thread(struct watcher *watcher,
                                             struct followed_process *process, int64_t tid,
                                             const struct task_sample *sample)
{
    struct watched_thread *record =
        watcher->spare_records.count ? watcher->spare_records.items[--watcher->spare_records.count]
                                     : segment_append(watcher->journal, sizeof(*record));
    struct followed_thread *thread = record ? ARRAY_PUSH(&process->threads) : NULL;
    if (!thread)
        return NULL;

    struct task_status status = {.born_tick = UNKNOWN};
    int64_t born_ns = process->record->born_ns;
    if (tid != process->record->pid) {
        task_thread_status(process->record->pid, tid, &status);
        born_ns = max64(born_ns, task_birth_ns(status.born_tick, sample));
    }
    *record = (struct watched_thread){record->head, process->record->head.offset, tid, born_ns,
                                      .latest = {born_ns, 0, 0}};

    struct watched_process *owner = process->record;
    memcpy(record->name, owner->name,
           sizeof(record->name)); /* In case it ends before it is read. */
    record->own_tid = owner->own_pid == owner->pid ? tid : task_own_id(owner->pid, tid);
    record_commit(&record->head, RECORD_WATCHED_THREAD);
    thread->record = record;
    if (watcher->on_thread)
        watcher->on_thread(watcher->context, owner, record);
    return thread;
}

void watcher_update(struct watched_process *process, struct watched_thread *thread,
                    const struct task_sample *sample, bool name_too)
{
    thread->previous = thread->latest;
    thread->latest = *sample;
    if (name_too)
        task_name(process->pid, thread->tid, thread->name);
}

static void poll_thread(struct watcher *watcher, struct followed_process *process,
                        struct map *by_tid, int64_t tid, bool renamed)
{
    struct task_sample sample;
    int64_t pid = process->record->pid;
    /* On a kernel without schedstat the thread is still listed, with its states unknown. */
    if (!task_sample(pid, tid, &sample) && known(task_own_ready_ns()))
        return;

    int64_t index = map_get(by_tid, tid, 0);
    struct followed_thread *thread = known(index) ? &process->threads.items[index]
                                                  : follow_thread(watcher, process, tid, &sample);
    if (!thread)
        return;

    /* Threads name themselves soon after they start. */
    int64_t polls = thread->polls++;
    watcher_update(process->record, thread->record, &sample,
                   renamed || watcher->on_thread || polls % NAME_EVERY_POLLS == 0 ||
                       (polls & (polls - 1)) == 0);
}

/* May move the entries of `processes`. */
static void follow_children(struct watcher *watcher, int64_t pid, int64_t tid)
{
    FILE *list = fopen(task_path(pid, tid, "children").text, "re");
    for (int64_t child; known(child = task_next_child(list));)
        watcher_follow(watcher, child);
}

static void fold_thread(struct watcher *watcher, struct followed_process *process,
                        struct watched_thread *record)
{
    struct watched_thread **spare = ARRAY_PUSH(&watcher->spare_records);
    if (!spare)
        return;

    *spare = record;
    record_commit(&record->head, RECORD_UNFINISHED);
    record->first.at_ns = max64(record->first.at_ns, record->born_ns);
    struct task_sample spent = sample_since(&record->latest, &record->first);
    struct task_sample *folded = &process->record->folded;
    folded->at_ns += spent.at_ns;
    folded->cpu_ns = add_known(folded->cpu_ns, spent.cpu_ns);
    folded->ready_ns = add_known(folded->ready_ns, spent.ready_ns);
    process->record->folded_threads++;
}

static void retire_threads(struct watcher *watcher, struct followed_process *process,
                           int64_t polled_ns)
{
    for (size_t i = process->threads.count; i-- > 0;) {
        struct watched_thread *record = process->threads.items[i].record;
        if (record->latest.at_ns >= polled_ns)
            continue;
        record->gone_ns = record->gone_ns ? record->gone_ns : polled_ns;
        if (++process->ended_threads > SEPARATE_THREADS)
            fold_thread(watcher, process, record);
        process->threads.items[i] = process->threads.items[--process->threads.count];
    }
}

static struct map index_threads(const struct followed_process *process)
{
    struct map by_tid = {0};
    for (size_t i = 0; i < process->threads.count; i++)
        map_put(&by_tid, process->threads.items[i].record->tid, 0, (int64_t)i);
    return by_tid;
}

static void poll_threads(struct watcher *watcher, size_t index, int64_t polled_ns, bool renamed)
{
    struct followed_process *process = &watcher->processes.items[index];
    int64_t pid = process->record->pid;
    DIR *tasks = opendir(task_path(pid, 0, "task").text);
    if (!tasks)
        return;

    struct map by_tid = index_threads(process);
    for (int64_t tid; known(tid = task_next_number(tasks));) {
        poll_thread(watcher, &watcher->processes.items[index], &by_tid, tid, renamed);
        follow_children(watcher, pid, tid);
    }
    map_free(&by_tid);

    /* Threads that vanish with their process are not retired: they lasted to its end. */
    struct task_status status;
    process = &watcher->processes.items[index];
    bool lost_some = false;
    FOR_EACH(thread, &process->threads)
        lost_some |= thread->record->latest.at_ns < polled_ns;
    if (lost_some && task_status(pid, &status) && !task_has_ended(&status))
        retire_threads(watcher, process, polled_ns);
}

static void find_new_threads(struct watcher *watcher, struct followed_process *process)
{
    DIR *tasks = opendir(task_path(process->record->pid, 0, "task").text);
    if (!tasks)
        return;
    struct map by_tid = index_threads(process);
    for (int64_t tid; known(tid = task_next_number(tasks));) {
        if (!known(map_get(&by_tid, tid, 0)))
            poll_thread(watcher, process, &by_tid, tid, true);
    }
    map_free(&by_tid);
}

/* A zombie still has the exact totals of its main thread, and the CPU time of them all. */
static void poll_zombie(struct watcher *watcher, struct followed_process *process)
{
    struct map by_tid = index_threads(process);
    int64_t polled_ns = clock_now_ns();
    poll_thread(watcher, process, &by_tid, process->record->pid, true);
    map_free(&by_tid);
    FOR_EACH(thread, &process->threads)
        thread->record->final = thread->record->latest.at_ns >= polled_ns;
    int64_t cpu_ns = task_process_cpu_ns(process->record->pid);
    process->record->cpu_final = known(cpu_ns);
    process->record->cpu_ns = known_or(cpu_ns, process->record->cpu_ns);
}

static void poll_process(struct watcher *watcher, size_t index, bool only_new)
{
    struct watched_process *record = watcher->processes.items[index].record;
    int64_t polled_ns = clock_now_ns();
    struct task_status status;
    if (record->gone_ns)
        return;
    if (!task_status(record->pid, &status) || status.born_tick != record->born_tick) {
        record->gone_ns = polled_ns;
        return;
    }

    if (task_has_ended(&status)) {
        if (strcmp(status.name, record->name) != 0)
            record->command = record->title = 0;
        text_copy(record->name, sizeof(record->name), status.name);
        poll_zombie(watcher, &watcher->processes.items[index]);
        record->gone_ns = polled_ns;
        map_put(&watcher->zombies, record->pid, 0, record->born_tick);
        return;
    }

    bool renamed = strcmp(status.name, record->name) != 0;
    if (renamed || !record->command)
        note_command(watcher, record, status.name);
    struct followed_process *followed = &watcher->processes.items[index];
    if (renamed)
        followed->title_due_ns = followed->title_gap_ns = 0;
    note_title(watcher, followed, polled_ns);
    if (renamed && watcher->on_thread)
        watcher->on_thread(watcher->context, record, NULL);
    if (only_new && !renamed)
        find_new_threads(watcher, &watcher->processes.items[index]);
    else
        poll_threads(watcher, index, polled_ns, renamed);
    record->cpu_ns = known_or(task_process_cpu_ns(record->pid), record->cpu_ns);
    record->seen_ns = polled_ns;
}

/* A listener keeps the threads' totals fresh. What is left changes seldom, and only if they run. */
static bool is_due(struct followed_process *process, int64_t now_ns, int64_t gap_ns)
{
    const struct watched_process *record = process->record;
    if (now_ns < process->due_ns)
        return false;
    process->due_ns = now_ns + min64(now_ns - record->born_ns, gap_ns);
    int64_t cpu_ns = task_process_cpu_ns(record->pid);
    bool ran = !known(cpu_ns) || cpu_ns != process->polled_cpu_ns || !process->threads.count;
    process->polled_cpu_ns = cpu_ns;
    return ran || (process->title_is_owed && now_ns >= process->title_due_ns);
}

void watcher_poll(struct watcher *watcher, bool all)
{
    int64_t now_ns = clock_now_ns();
    int64_t gap_ns = LISTENED_GAP_NS;
    FOR_EACH(process, &watcher->processes)
        gap_ns += (int64_t)process->threads.count * LISTENED_THREAD_GAP_NS;
    for (size_t i = 0; i < watcher->processes.count; i++) {
        if (all || !watcher->on_thread || is_due(&watcher->processes.items[i], now_ns, gap_ns))
            poll_process(watcher, i, false);
    }
    map_free(&watcher->index_of_pid);

    size_t kept = 0;
    FOR_EACH(process, &watcher->processes) {
        if (!process->record->gone_ns &&
            map_put(&watcher->index_of_pid, process->record->pid, 0, (int64_t)kept))
            watcher->processes.items[kept++] = *process;
        else
            ARRAY_FREE(&process->threads);
    }
    watcher->processes.count = kept;
}

static void poll_from(struct watcher *watcher, size_t first)
{
    for (size_t i = first; i < watcher->processes.count; i++)
        poll_process(watcher, i, false);
}

void watcher_find_threads(struct watcher *watcher, int64_t pid)
{
    size_t known_before = watcher->processes.count;
    int64_t index = map_get(&watcher->index_of_pid, pid, 0);
    if (known(index) && !watcher->processes.items[index].record->gone_ns)
        poll_process(watcher, index, true);
    poll_from(watcher, known_before);
}

void watcher_find_children(struct watcher *watcher, int64_t pid, int64_t tid)
{
    size_t known_before = watcher->processes.count;
    follow_children(watcher, pid, tid);
    poll_from(watcher, known_before);
}

bool watcher_has_outsiders(const struct watcher *watcher)
{
    FOR_EACH(process, &watcher->processes) {
        if (!process->entered && !watcher->on_thread)
            return true;
    }
    return false;
}

void watcher_free(struct watcher *watcher)
{
    FOR_EACH(process, &watcher->processes)
        ARRAY_FREE(&process->threads);
    ARRAY_FREE(&watcher->processes);
    ARRAY_FREE(&watcher->spare_records);
    map_free(&watcher->index_of_pid);
    map_free(&watcher->zombies);
}
