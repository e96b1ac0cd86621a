#include "instruments/gc/live/live_go.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "instruments/gc/live/go_memstats.h"
#include "linux/task.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME "go-log"
#define SHORTEST_POLL_NS NS_PER_MS
#define SHORTEST_SCAN_NS (5 * NS_PER_MS)
#define LONGEST_POLL_NS (50 * NS_PER_MS)

struct go_process {
    int64_t pid;
    int64_t born_tick;
    ino_t program;
    bool listed;
    struct go_memstats memstats; /* Open if it is polled. */
};

/* Output that shares a file keeps its order only if both streams take the same way. */
static bool streams_share_file(void)
{
    struct stat output;
    struct stat errors;
    return fstat(STDOUT_FILENO, &output) == 0 && fstat(STDERR_FILENO, &errors) == 0 &&
           output.st_dev == errors.st_dev && output.st_ino == errors.st_ino &&
           !S_ISCHR(output.st_mode);
}

static void redirect(void *context)
{
    const struct live_go *live = context;
    dup2(live->relay.input, STDERR_FILENO);
    if (live->stdout_too)
        dup2(live->relay.input, STDOUT_FILENO);
    if (live->command)
        go_start_announce(clock_now_ns(), getpid(), live->command);
}

static bool open_log(struct live_go *live, const struct folder *folder, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" LOG_NAME, folder->path);
    live->log.descriptor = open(path, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600);
    live->tail.descriptor = live->log.descriptor;
    live->reader.log = (struct gc_log){.profile = &live->findings.profile, .path = "Go's trace"};
    return live->log.descriptor >= 0;
}

int live_go_open(struct live_go *live, const struct folder *folder, struct launch *launch,
                 struct error *error)
{
    /* The program was given no stderr, so it must find none. */
    if (fcntl(STDERR_FILENO, F_GETFD) != 0)
        return FAIL(error, EBADF, "stderr is closed");
    if (!open_log(live, folder, O_CREAT))
        return FAIL(error, errno, "cannot write in %s: %s", folder->path, strerror(errno));
    int result = go_relay_start(&live->relay, live->log.descriptor, error);
    if (result < 0) {
        gc_tail_close(&live->tail);
        return result;
    }

    live->command = go_start_judge(launch->argv[0], true, launch_getenv(launch, "GODEBUG"));
    if (live->command == GO_OUR_TRACE)
        launch_append_env(launch, "GODEBUG", ",", GO_TRACE_SETTING);
    launch_setenv(launch, GO_RELAY_VARIABLE, format_integer((int64_t)live->relay.inode).text);

    live->open = true;
    live->stdout_too = streams_share_file();
    launch->prepare_child = redirect;
    launch->prepare_context = live;
    return 0;
}

void live_go_started(struct live_go *live)
{
    if (!live->open)
        return;
    close(live->relay.input);
    live->relay.input = -1;
    live->started_ns = clock_now_ns();
}

static ino_t inode_of(int64_t pid, const char *link)
{
    struct stat status;
    return stat(task_path(pid, 0, link).text, &status) == 0 ? status.st_ino : 0;
}

/* UNKNOWN in the middle of an exec or an exit, when a process shows no environment. */
static int64_t prints_to_relay(const struct live_go *live, int64_t pid)
{
    static const char name[] = "GODEBUG=";
    FILE *variables = fopen(task_path(pid, 0, "environ").text, "re");
    char *variable = NULL;
    size_t size = 0;
    bool any = false;
    bool found = false;
    while (variables && !found && getdelim(&variable, &size, '\0', variables) > 0) {
        any = true;
        found = begins_with(variable, name);
    }
    bool asks = found && go_settings_ask_for_trace(variable + strlen(name));
    free(variable);
    if (variables)
        fclose(variables);

    char command[2];
    if (!any && file_read(task_path(pid, 0, "cmdline").text, command, sizeof(command)) <= 0)
        return UNKNOWN;
    ino_t errors = inode_of(pid, "fd/2");
    if (asks && !errors)
        return UNKNOWN;
    return asks && errors == live->relay.inode;
}

/* Between a fork and its exec, the program and perhaps the memory are the parent's. */
static void examine(struct live_go *live, struct go_process *process, ino_t inode)
{
    struct task_status status;
    struct stat file;
    int program = task_status(process->pid, &status) && !status.only_forked
                      ? open(task_path(process->pid, 0, "exe").text, O_RDONLY | O_CLOEXEC)
                      : -1;
    if (program < 0)
        return;

    bool is_go = go_file_is_go(program);
    int64_t printing = is_go ? prints_to_relay(live, process->pid) : false;
    if (known(printing) && fstat(program, &file) == 0 && file.st_ino == inode) {
        go_memstats_close(&process->memstats);
        process->program = inode;
        /* The relay numbers its processes upwards. */
        struct go_identity who = {-++live->polled_count, process->pid};
        if (is_go && !printing && go_memstats_open(&process->memstats, who, program))
            go_log_notice(&live->log, GO_NOTICE_POLLED);
        else if (is_go && !printing && (errno == EACCES || errno == EPERM))
            go_log_notice(&live->log, GO_NOTICE_UNREADABLE);
        live->active_ns = is_go ? clock_now_ns() : live->active_ns;
    }
    close(program);
}

static struct go_process *find_process(struct live_go *live, const struct watched_process *record)
{
    FOR_EACH(process, &live->processes) {
        if (process->pid == record->pid && process->born_tick == record->born_tick)
            return process;
    }
    struct go_process *process = ARRAY_PUSH(&live->processes);
    if (process)
        *process = (struct go_process){record->pid, record->born_tick, .memstats.memory = -1};
    return process;
}

static void scan_processes(struct live_go *live, const struct watcher *watcher)
{
    FOR_EACH(watched, &watcher->processes) {
        struct go_process *process = find_process(live, watched->record);
        if (!process)
            continue;
        process->listed = true;
        ino_t program = inode_of(process->pid, "exe");
        if (program && (program != process->program || go_memstats_is_stale(&process->memstats)))
            examine(live, process, program);
    }

    size_t kept = 0;
    FOR_EACH(process, &live->processes) {
        if (process->listed) {
            process->listed = false;
            live->processes.items[kept++] = *process;
        } else {
            go_memstats_close(&process->memstats);
        }
    }
    live->processes.count = kept;
}

/* Whether there is any to poll. */
static bool poll_processes(struct live_go *live)
{
    bool any = false;
    FOR_EACH(process, &live->processes) {
        any |= process->memstats.memory >= 0;
        if (process->memstats.memory >= 0 && go_memstats_poll(&process->memstats, &live->log))
            live->active_ns = clock_now_ns();
    }
    return any;
}

/* A program that has just collected may soon do so again, or exit. An idle one is polled rarely. */
int64_t live_go_read(struct live_go *live, const struct watcher *watcher)
{
    int64_t now_ns = clock_now_ns();
    if (!live->open)
        return INT64_MAX;
    if (now_ns < live->next_poll_ns)
        return live->next_poll_ns;

    if (now_ns >= live->next_scan_ns) {
        scan_processes(live, watcher);
        int64_t age_ns = now_ns - live->started_ns;
        live->next_scan_ns = now_ns + clamp64(age_ns / 4, SHORTEST_SCAN_NS, LONGEST_POLL_NS);
    }
    live->next_poll_ns = live->next_scan_ns;
    if (poll_processes(live)) {
        int64_t quiet_ns = now_ns - live->active_ns;
        live->next_poll_ns = now_ns + clamp64(quiet_ns / 4, SHORTEST_POLL_NS, LONGEST_POLL_NS);
    }

    gc_tail_read(&live->tail, go_log_read, &live->reader);
    gc_findings_tell(&live->findings, true);
    return live->next_poll_ns;
}

void live_go_finish(struct live_go *live, struct profile *profile, int64_t epoch_ns)
{
    if (!live->open)
        return;
    poll_processes(live);
    if (!go_relay_finish(&live->relay) || live->log.failed)
        profile_warn(profile, "Some of Go's collections are missing: the session's folder ran out "
                              "of room. Set SOJOURN_TMPDIR to a larger place.");

    gc_tail_read(&live->tail, go_log_read, &live->reader);
    gc_findings_tell(&live->findings, true);
    gc_findings_deliver(&live->findings, profile, epoch_ns);
    go_log_add_notices(&live->reader, profile);
}

void live_go_close(struct live_go *live)
{
    go_relay_finish(&live->relay);
    if (live->open)
        gc_tail_close(&live->tail);
    FOR_EACH(process, &live->processes)
        go_memstats_close(&process->memstats);
    ARRAY_FREE(&live->processes);
    gc_log_free(&live->reader.log);
    profile_free(&live->findings.profile);
}

void live_go_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns)
{
    struct live_go live = {0};
    live.open = open_log(&live, folder, 0);
    live_go_finish(&live, profile, epoch_ns);
    live_go_close(&live);
}
