#include "session/session.h"

#include "base/job.h"
#include "base/number.h"
#include "base/text.h"
#include "session/installation.h"
#include "session/upkeep.h"
#include "stacks/stacks.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Polls are frequent at first, for short programs, and while some process has no other witness. */
#define FIRST_POLL_NS (1 * NS_PER_MS)
#define OUTSIDER_POLL_NS (10 * NS_PER_MS)
#define USUAL_POLL_NS (50 * NS_PER_MS)
#define TIDY_NS (50 * NS_PER_MS)

enum {
    POLLS_PER_DOUBLING = 4,
    REST_PER_POLL = 100, /* Polling takes at most this fraction of one CPU. */
    LARGEST_ARCHIVED_BYTES = 64 << 10,
    UNBORN_SECONDS = 10,
};

/* Whether what we measure is a command that we launch. */
static bool owns_target(const struct session *session)
{
    return session_launches(session) && !session->target.attached;
}

static int create_journal(struct session *session, struct error *error)
{
    if (folder_create(&session->folder, &session->folder_error) == 0) {
        int result = upkeep_open(&session->folder, &session->journal);
        if (result == 0)
            return 0;
        error_format(&session->folder_error,
                     "cannot write in %s: %s; set SOJOURN_TMPDIR to a roomier tmpfs",
                     session->folder.path, strerror(-result));
        folder_remove(&session->folder);
        *session->folder.path = '\0';
    }
    int result = segment_create(&session->journal, NULL);
    return result < 0 ? FAIL(error, -result, "cannot start measuring: %s", strerror(-result)) : 0;
}

/* Lets `import sojourn` work without installing it. The module is an optional part. */
static void offer_python_module(struct launch *launch)
{
    char path[PATH_MAX];
    struct error absent;
    if (installation_find("python", path, &absent) < 0 || strchr(path, ':'))
        return;
    const char *offered = launch_getenv(launch, "PYTHONPATH");
    if (!offered || !strstr(offered, path))
        launch_append_env(launch, "PYTHONPATH", ":", path);
}

int session_open(struct session *session, struct error *error)
{
    struct launch *launch = &session->launch;
    session->watcher.journal = &session->journal;
    int result = create_journal(session, error);
    if (result < 0)
        return result;

    segment_publish(&session->journal);
    /* The mapping holds the lock that says we are alive, so no child may keep it. */
    madvise(session->journal.chunks[0].mapping, session->journal.chunks[0].size, MADV_DONTFORK);
    if (!owns_target(session))
        return 0;

    offer_python_module(launch);
    if (!*session->folder.path)
        return 0;
    launch_setenv(launch, SESSION_VARIABLE, session->folder.path);
    if (task_seccomp_filters())
        launch_setenv(launch, FILTERS_VARIABLE, format_integer(task_seccomp_filters()).text);
    /* AddressSanitizer otherwise refuses to start after a preloaded library. */
    launch_append_env(launch, "ASAN_OPTIONS", ":", "verify_asan_link_order=0");
    return 0;
}

static uint32_t append_string(struct session *session, const char *text)
{
    return text ? segment_append_text(&session->journal, text,
                                      min64((int64_t)strlen(text), PATH_MAX - 1))
                : 0;
}

/* Of the processes that live, and of the children that they have waited for. */
static int64_t followed_cpu_ns(const struct session *session)
{
    int64_t sum_ns = 0;
    FOR_EACH(process, &session->watcher.processes) {
        struct task_status status;
        if (task_status(process->record->pid, &status))
            sum_ns += known_or(process->record->cpu_ns, 0) +
                      known_or(status.children_ticks, 0) * task_tick_ns();
    }
    return sum_ns;
}

/* What the processes have used so far is not the run's. */
static void note_totals_at_attach(struct session *session)
{
    watcher_poll(&session->watcher, true);
    session->run->started = (struct task_sample){clock_now_ns(), 0, 0};
    session->first_cpu_ns = followed_cpu_ns(session);
    FOR_EACH(process, &session->watcher.processes) {
        process->record->first_cpu_ns = known_or(process->record->cpu_ns, 0);
        FOR_EACH(thread, &process->threads)
            thread->record->first = thread->record->previous = thread->record->latest;
    }
}

void session_restart_clock(struct session *session)
{
    struct run_record *run = session->run;
    run->stolen_at_start = cpu_times_stolen();
    if (run->pid && !run->attached)
        task_sample(run->pid, run->pid, &run->started);
    else
        note_totals_at_attach(session);
    run->started_unix_ns = clock_read_ns(CLOCK_REALTIME);
    session->next_poll_ns = run->started.at_ns + FIRST_POLL_NS;
}

int session_start(struct session *session, const char *save_path, struct error *error)
{
    struct run_record *run = segment_append(&session->journal, sizeof(*run));
    if (!run)
        return FAIL(error, ENOSPC, "cannot start measuring: %s", strerror(ENOSPC));
    char *command = owns_target(session) ? launch_command_line(session->launch.argv) : NULL;
    run->command = append_string(session, command);
    free(command);

    char *folder = *save_path && *save_path != '/' ? getcwd(NULL, 0) : NULL;
    char absolute[2 * PATH_MAX];
    snprintf(absolute, sizeof(absolute), "%s%s%s", folder ? folder : "", folder ? "/" : "",
             save_path);
    run->save_path = append_string(session, absolute);
    free(folder);

    run->pid = session->target.pid;
    run->attached = session->target.attached;
    run->rank = job_rank();
    run->ranks = job_size();
    run->job = append_string(session, job_name().text);
    run->cpus = task_allowed_cpus(run->attached ? run->pid : 0);
    if (run->pid)
        watcher_follow(&session->watcher, run->pid);

    session->run = run;
    session_restart_clock(session);
    record_commit(&run->head, RECORD_RUN);
    return 0;
}

int session_observe(struct session *session, int64_t pid, struct error *error)
{
    session->watcher.journal = &session->journal;
    if (segment_create(&session->journal, NULL) < 0)
        return FAIL(error, ENOMEM, "out of memory");
    const struct followed_process *process = watcher_follow(&session->watcher, pid);
    struct run_record *run = process ? segment_append(&session->journal, sizeof(*run)) : NULL;
    if (!run) {
        session_close(session, false);
        return FAIL(error, ESRCH, "there is no process %ld", pid);
    }

    *run = (struct run_record){.head = run->head,
                               .pid = pid,
                               .rank = UNKNOWN,
                               .ranks = UNKNOWN,
                               .cpus = UNKNOWN,
                               .started_unix_ns = UNKNOWN,
                               .started = {process->record->born_ns, 0, 0}};
    record_commit(&run->head, RECORD_RUN);
    session->run = run;
    return 0;
}

/* A segment takes at least a page and an inode; in the journal it takes only its bytes. */
static void tidy_segment(const char *name, int descriptor, int64_t pid, void *context)
{
    struct session *session = context;
    struct segment_header header;
    if (pread(descriptor, &header, sizeof(header), 0) != sizeof(header) ||
        header.magic != SEGMENT_MAGIC)
        return;
    if (segment_is_live(descriptor)) {
        /* This also finds orphans. In another pid namespace the number means some other process. */
        struct task_status status;
        if (!known(map_get(&session->watcher.index_of_pid, pid, 0)) &&
            !(task_status(pid, &status) && status.born_tick == header.born_tick))
            return;
        struct followed_process *process = watcher_follow(&session->watcher, pid);
        if (process)
            process->entered = true;
        return;
    }

    int64_t index = map_get(&session->watcher.index_of_pid, pid, 0);
    if (known(index))
        session->watcher.processes.items[index].entered = false;
    struct segment_image image;
    if (header.used > LARGEST_ARCHIVED_BYTES || segment_image_read(&image, descriptor, 0) < 0)
        return;

    int64_t drops = session->journal.header->drops[DROP_NO_SPACE];
    struct archived_record *record =
        segment_append(&session->journal, sizeof(*record) + image.size);
    session->journal.header->drops[DROP_NO_SPACE] = drops; /* Without room it just stays a file. */
    if (record) {
        record->size = (int64_t)image.size;
        memcpy(record->bytes, image.header, image.size);
        record_commit(&record->head, RECORD_ARCHIVED);
        folder_remove_file(&session->folder, name);
    }
    free((void *)image.header);
}

void session_poll_processes(struct session *session)
{
    int64_t cpu_before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    for (int64_t pid; (pid = upkeep_next_fork(session->folder.upkeep));)
        watcher_follow(&session->watcher, pid);
    watcher_poll(&session->watcher, session->ended);

    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
    int64_t now_ns = clock_now_ns();
    session->run->polled_ns = now_ns;
    if (*session->folder.path && now_ns >= session->next_tidy_ns) {
        folder_visit_segments(&session->folder, tidy_segment, session);
        upkeep_poll(&session->folder);
        session->next_tidy_ns = now_ns + TIDY_NS;
    }

    int64_t rest_ns = watcher_has_outsiders(&session->watcher) ? OUTSIDER_POLL_NS : USUAL_POLL_NS;
    rest_ns = max64(rest_ns, cost_ns * REST_PER_POLL);
    int64_t age_ns = now_ns - session->run->started.at_ns;
    session->next_poll_ns = now_ns + max64(min64(rest_ns, age_ns / POLLS_PER_DOUBLING),
                                           max64(FIRST_POLL_NS, cost_ns * 10));
}

void session_finish(struct session *session)
{
    assert(session->ended);
    const struct launch *launch = &session->launch;
    bool is_ours = owns_target(session);
    session->run->exit_code = is_ours ? launch->exit_code : UNKNOWN;
    session->run->signal = is_ours ? launch->signal : UNKNOWN;
    session->run->family_cpu_ns = is_ours ? task_usage_cpu_ns(&launch->usage)
                                          : followed_cpu_ns(session) - session->first_cpu_ns;
    session->run->stolen_at_end = cpu_times_stolen();
    RELEASE(session->run->ended_ns, session->ended_ns);
}

void session_note_unjournaled(struct session *session, const char *what)
{
    session->run->unjournaled = append_string(session, what);
}

static void explain_gaps(const struct assembly *assembly, struct error *gone)
{
    const struct run_record *run = assembly->table->run;
    const char *unjournaled = segment_text(assembly->journal, run->unjournaled, NULL);
    if (unjournaled)
        error_format(gone, "%s were lost with sojourn.", unjournaled);
    else if (!run->ended_ns)
        error_format(gone,
                     "sojourn was killed %s into the run. Samples, kernel locks and all else that "
                     "it measures from outside end there.",
                     format_duration(max64(sane(run->polled_ns) - assembly->epoch_ns, 0)).text);
    if (*gone->message)
        profile_warn(assembly->profile, "%s", gone->message);
}

/* Takes over the journal's bytes. */
static int assemble(struct segment_image journal, struct assembly assembly,
                    struct session_facts *facts, struct error *error)
{
    struct process_table table;
    int result = process_table_gather(&table, journal, assembly.folder, error);
    if (result == 0) {
        assembly.table = &table;
        assemble_profile(&assembly);

        const char *save_path = segment_text(&journal, table.run->save_path, NULL);
        text_copy(facts->save_path, sizeof(facts->save_path), save_path ? save_path : "");
        /* Nothing more is recorded of an attached process once its `sojourn` is gone. */
        facts->running = assembly.running > 0 && !(assembly.abandoned && table.run->attached);
        if (assembly.abandoned)
            explain_gaps(&assembly, &facts->gone);
    }

    process_table_free(&table);
    return assembly.profile->out_of_memory
               ? FAIL(error, ENOMEM, "out of memory while reading the measurements")
               : result;
}

int session_collect(struct session *session, struct profile *profile, struct error *error)
{
    struct segment_header *copy = malloc(session->journal.used);
    if (!copy)
        return FAIL(error, ENOMEM, "out of memory while reading the measurements");

    segment_copy_out(&session->journal, copy, session->journal.used);
    if (*session->folder_error.message && owns_target(session))
        profile_warn(profile, "regions were not measured: %s.", session->folder_error.message);
    upkeep_poll(&session->folder);
    if (upkeep_saw_deletion(session->folder.upkeep))
        profile_warn(profile,
                     "%s was deleted during the run. GC logs, and the regions and locks of "
                     "processes that started just then, may be missing.",
                     session->folder.path);

    struct session_facts facts = {0};
    struct assembly assembly = {.profile = profile,
                                .folder = *session->folder.path ? &session->folder : NULL,
                                .readers = session->readers};
    return assemble((struct segment_image){copy, session->journal.used}, assembly, &facts, error);
}

struct stacks *session_stacks(struct session *session)
{
    if (!session->stacks)
        session->stacks = stacks_open(&session->journal);
    return session->stacks;
}

void session_close(struct session *session, bool keep)
{
    stacks_close(session->stacks);
    session->stacks = NULL;
    watcher_free(&session->watcher);
    if (*session->folder.path && !keep)
        folder_remove(&session->folder);
    segment_detach(&session->journal);
    upkeep_close(&session->folder);
}

int session_read(const struct folder *folder, const struct readers *readers,
                 struct profile *profile, struct session_facts *facts, struct error *error)
{
    struct segment_image journal = {0};
    int descriptor = folder_open_file(folder, JOURNAL_NAME);
    int result = descriptor < 0 ? error_result(errno == ENOENT ? ENODATA : errno)
                                : segment_image_read(&journal, descriptor, 0);
    if (descriptor >= 0)
        close(descriptor);
    if (result == -EINVAL)
        return FAIL(error, EINVAL, "%s is damaged, or from another version of Sojourn",
                    folder->path);
    if (result < 0)
        return FAIL(error, -result, "cannot read %s: %s", folder->path, strerror(-result));

    struct assembly assembly = {
        .profile = profile, .folder = folder, .abandoned = facts->recovering, .readers = readers};
    return assemble(journal, assembly, facts, error);
}

bool session_is_attended(const struct folder *folder)
{
    struct stat status;
    int descriptor = folder_open_file(folder, JOURNAL_NAME);
    bool sized = descriptor >= 0 && fstat(descriptor, &status) == 0 && status.st_size > 0;
    bool attended = sized && segment_is_live(descriptor);
    if (descriptor >= 0)
        close(descriptor);

    /* A new folder has no journal yet. */
    return sized
               ? attended
               : stat(folder->path, &status) == 0 && time(NULL) - status.st_mtime < UNBORN_SECONDS;
}
