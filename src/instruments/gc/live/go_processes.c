#include "instruments/gc/live/go_processes.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "instruments/gc/live/go_hold.h"
#include "instruments/gc/live/go_switch.h"
#include "instruments/gc/logs/scan.h"
#include "linux/go_start.h"

#include <elf.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SOCKET_NAME "go-socket"

enum {
    REQUEST_MS = 1000,
    AUXILIARY_ENTRIES = 64
};

/* Any live process that was examined, Go or not. */
struct go_process {
    int64_t pid;
    int64_t born_tick;
    ino_t program;
    char name[TASK_NAME_BYTES];
    int memory; /* Open while we have its trace on. It stays with the program, not the pid. */
    off_t variable;
    bool listed;
};

static void note(struct go_processes *processes, const struct go_process *process,
                 enum go_shortfall shortfall)
{
    if (!processes->shortfalls[shortfall].count++)
        memcpy(processes->shortfalls[shortfall].first, process->name, sizeof(process->name));
}

static bool set_trace(const struct go_process *process, int32_t level)
{
    return pwrite(process->memory, &level, sizeof(level), process->variable) == sizeof(level);
}

/* False if it was not on, or the program has ended. */
static bool turn_off(struct go_process *process)
{
    if (process->memory < 0)
        return false;
    bool running = set_trace(process, 0);
    close(process->memory);
    process->memory = -1;
    return running;
}

static uint64_t entry_point(int64_t pid)
{
    Elf64_auxv_t entries[AUXILIARY_ENTRIES];
    ssize_t size = file_read(task_path(pid, 0, "auxv").text, (char *)entries, sizeof(entries));
    for (ssize_t i = 0; i < size / (ssize_t)sizeof(*entries); i++) {
        if (entries[i].a_type == AT_ENTRY)
            return entries[i].a_un.a_val;
    }
    return 0;
}

static ino_t inode_of(int64_t pid, const char *link)
{
    struct stat status;
    return stat(task_path(pid, 0, link).text, &status) == 0 ? status.st_ino : 0;
}

/* One that is ending has none, and has lost its program by then. */
static bool has_other_stderr(const struct go_processes *processes, const struct go_process *process)
{
    return inode_of(process->pid, "fd/2") != processes->relay->inode &&
           inode_of(process->pid, "exe");
}

static bool turn_on(struct go_process *process, const struct go_switch *found, uint64_t entry)
{
    uint64_t bias = entry - found->entry;
    char name[sizeof(GO_SWITCH_NAME)] = "";
    process->memory = open(task_path(process->pid, 0, "mem").text, O_RDWR | O_CLOEXEC);
    process->variable = (off_t)(found->variable + bias);
    /* It may have gone on to another program while we read this one. */
    if (pread(process->memory, name, sizeof(name) - 1, (off_t)(found->name + bias)) > 0 &&
        strcmp(name, GO_SWITCH_NAME) == 0 && inode_of(process->pid, "exe") == process->program &&
        set_trace(process, 1))
        return true;
    if (process->memory >= 0)
        close(process->memory);
    process->memory = -1;
    return false;
}

/* The first GODEBUG counts, and in it the last setting. */
static bool asks_for_trace(int64_t pid)
{
    FILE *variables = fopen(task_path(pid, 0, "environ").text, "re");
    char *variable = NULL;
    size_t size = 0;
    const char *at = NULL;
    while (variables && !at && getdelim(&variable, &size, '\0', variables) > 0)
        at = begins_with(variable, "GODEBUG=") ? strchr(variable, '=') : NULL;
    bool asks = go_settings_ask_for_trace(at ? at + 1 : NULL);
    free(variable);
    if (variables)
        fclose(variables);
    return asks;
}

/* Lines do not say whose they are, so either all stay on stderr or none. */
static void yield_to_users_trace(struct go_processes *processes)
{
    FOR_EACH(process, &processes->seen) {
        if (turn_off(process))
            note(processes, process, GO_BESIDE_USERS_TRACE);
    }
    go_relay_keep_lines(processes->relay);
}

static void announce(const struct go_processes *processes, int64_t pid, int64_t started_ns,
                     bool late)
{
    /* So that no earlier line can be taken for this one's. */
    go_relay_expect_lines(processes->relay);
    dprintf(processes->log, "%s %s %s\n", format_integer(started_ns).text,
            late ? GO_LOG_FOUND : GO_LOG_STARTED, format_integer(pid).text);
}

static void trace(struct go_processes *processes, struct go_process *process, int program,
                  uint64_t entry, int64_t started_ns, bool late)
{
    struct go_switch found;
    if (has_other_stderr(processes, process)) {
        note(processes, process, GO_OTHER_STDERR);
        return;
    }
    if (asks_for_trace(process->pid)) {
        yield_to_users_trace(processes);
        announce(processes, process->pid, started_ns, false);
    } else if (processes->relay->keeps_lines) {
        note(processes, process, GO_BESIDE_USERS_TRACE);
    } else if (!go_switch_find(program, &found)) {
        note(processes, process, GO_UNKNOWN_VERSION);
    } else {
        announce(processes, process->pid, started_ns, late);
        if (!turn_on(process, &found, entry))
            note(processes, process, GO_OUT_OF_REACH);
        else if (late)
            note(processes, process, GO_FOUND_LATE);
    }
}

static void examine(struct go_processes *processes, int64_t pid, int64_t started_ns, bool late)
{
    struct task_status status;
    struct stat file;
    /* Between vfork and exec the memory is the parent's. */
    if (!task_status(pid, &status) || status.only_forked)
        return;
    int program = open(task_path(pid, 0, "exe").text, O_RDONLY | O_CLOEXEC);
    if (program < 0)
        return;
    /* In the middle of exec there is no entry point yet. */
    uint64_t entry = entry_point(pid);
    struct go_process *process =
        entry && fstat(program, &file) == 0 ? ARRAY_PUSH(&processes->seen) : NULL;
    if (process) {
        *process =
            (struct go_process){pid, status.born_tick, file.st_ino, .memory = -1, .listed = late};
        memcpy(process->name, status.name, sizeof(status.name));
        if (go_file_is_go(program))
            trace(processes, process, program, entry, started_ns, late);
    }
    close(program);
}

static void examine_at_exec(struct go_processes *processes, pid_t tid, int returned)
{
    pid_t pid = go_hold_await(tid, returned);
    if (!pid)
        return;
    watcher_follow(&processes->session->watcher, pid);
    examine(processes, pid, clock_now_ns(), false);
    go_hold_release(pid);
}

static void serve(struct go_processes *processes, int connection)
{
    struct go_start_request request;
    struct ucred peer;
    socklen_t size = sizeof(peer);
    if (poll(&(struct pollfd){connection, POLLIN, 0}, 1, REQUEST_MS) != 1 ||
        recv(connection, &request, sizeof(request), MSG_DONTWAIT) != sizeof(request) ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || !peer.pid)
        return;
    processes->privileged |= request.kind == GO_START_PRIVILEGED;
    bool spawns = request.kind == GO_START_SPAWN;
    /* In another pid namespace the number names some other thread. Exec changes a later one's. */
    bool holdable = spawns ? access(task_path(peer.pid, request.tid, "stat").text, F_OK) == 0
                           : request.kind == GO_START_EXEC && request.tid == peer.pid;
    bool gave_up = poll(&(struct pollfd){connection, POLLIN, 0}, 1, 0) != 0;
    if (!holdable || gave_up || !go_hold_begin(request.tid, spawns))
        return;
    send(connection, "", 1, MSG_NOSIGNAL);
    examine_at_exec(processes, request.tid, connection);
}

static bool on_connection(void *context)
{
    struct go_processes *processes = context;
    int connection = accept4(processes->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return false;
    serve(processes, connection);
    close(connection);
    return true;
}

void go_processes_open(struct go_processes *processes, struct go_relay *relay, int log,
                       struct session *session, struct launch *launch)
{
    *processes = (struct go_processes){relay, session, log, -1};
    struct sockaddr_un address = {AF_UNIX};
    if (snprintf(address.sun_path, sizeof(address.sun_path), "%s/" SOCKET_NAME,
                 session->folder.path) >= (int)sizeof(address.sun_path))
        return;
    processes->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(processes->listener, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
        listen(processes->listener, SOMAXCONN) != 0)
        return;
    launch_setenv(launch, GO_START_VARIABLE, format_integer(go_start_count_filters()).text);
    launch_append_env(launch, GO_START_VARIABLE, ":", address.sun_path);
    session_watch(session, processes->listener, on_connection, processes);
}

void go_processes_await_command(struct go_processes *processes, const struct launch *launch)
{
    enum go_start_kind kind = go_start_judge(launch->argv[0], true);
    processes->privileged = kind == GO_START_PRIVILEGED;
    if (kind == GO_START_EXEC && go_hold_begin(launch->pid, false))
        processes->held_command = launch->pid;
}

static void check_stderr(struct go_processes *processes, struct go_process *process)
{
    if (process->memory >= 0 && has_other_stderr(processes, process) && turn_off(process))
        note(processes, process, GO_LEFT_STDERR);
}

/* Whether it still runs the program that was examined. */
static bool check_again(struct go_processes *processes, struct go_process *process)
{
    if (process->memory < 0) {
        ino_t program = inode_of(process->pid, "exe");
        return !program || program == process->program;
    }
    int32_t level;
    if (pread(process->memory, &level, sizeof(level), process->variable) != sizeof(level))
        return false;
    check_stderr(processes, process);
    return true;
}

static bool was_examined(struct go_processes *processes, const struct watched_process *record)
{
    for (size_t i = processes->seen.count; i-- > 0;) {
        struct go_process *process = &processes->seen.items[i];
        if (process->pid == record->pid && process->born_tick == record->born_tick)
            return process->listed = check_again(processes, process);
    }
    return false;
}

static void forget_ended(struct go_processes *processes)
{
    size_t kept = 0;
    FOR_EACH(process, &processes->seen) {
        if (process->listed) {
            process->listed = false;
            processes->seen.items[kept++] = *process;
        } else {
            turn_off(process);
        }
    }
    processes->seen.count = kept;
}

void go_processes_poll(struct go_processes *processes)
{
    struct session *session = processes->session;
    if (processes->held_command)
        examine_at_exec(processes, processes->held_command, -1);
    processes->held_command = 0;
    go_hold_release_stray();
    if (clock_now_ns() < session->next_poll_ns) {
        FOR_EACH(process, &processes->seen)
            check_stderr(processes, process);
        return;
    }
    session_poll_processes(session);
    FOR_EACH(watched, &session->watcher.processes) {
        if (!was_examined(processes, watched->record))
            examine(processes, watched->record->pid, watched->record->born_ns, true);
    }
    forget_ended(processes);
}

void go_processes_close(struct go_processes *processes)
{
    if (!processes->relay)
        return;
    FOR_EACH(process, &processes->seen)
        turn_off(process);
    ARRAY_FREE(&processes->seen);
    if (processes->listener >= 0)
        close(processes->listener);
    processes->relay = NULL;
}

void go_processes_warn(const struct go_processes *processes, struct profile *profile)
{
#define USE_GODEBUG " GODEBUG=gctrace=1 traces it, and leaves the lines on stderr."
    static const char *const texts[GO_SHORTFALL_COUNT] = {
        [GO_FOUND_LATE] = "was found only once it ran, as is usual when the parent is Go or "
                          "static. Earlier collections have no figures, and are counted only if "
                          "another followed. Run the built program itself to get them all.",
        [GO_OTHER_STDERR] = "was not traced: its stderr is redirected, and the trace would have "
                            "gone there.",
        [GO_LEFT_STDERR] = "closed or replaced its stderr, which ended its trace. Lines from just "
                           "before that was noticed may have gone to the new one.",
        [GO_UNKNOWN_VERSION] = "was not traced: Sojourn knows only Go 1.14 to 1.26." USE_GODEBUG,
        [GO_OUT_OF_REACH] = "was not traced: it ended too soon, or its memory may not be "
                            "written." USE_GODEBUG,
        [GO_BESIDE_USERS_TRACE] = "was not traced while another had gctrace in its GODEBUG, as "
                                  "their lines look alike.",
    };
    for (size_t i = 0; i < GO_SHORTFALL_COUNT; i++) {
        int64_t others = processes->shortfalls[i].count - 1;
        const char *more =
            others > 0 ? profile_format(profile, " (and %s more)", format_count(others).text) : "";
        if (others >= 0 && more)
            profile_warn(profile, "The Go program %s%s %s", processes->shortfalls[i].first, more,
                         texts[i]);
    }
    if (processes->privileged && geteuid() != 0)
        profile_warn(profile, "A Go program that is setuid, setgid or has capabilities was not "
                              "traced." USE_GODEBUG);
}
