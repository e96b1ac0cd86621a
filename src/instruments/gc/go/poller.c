#include "instruments/gc/go/poller.h"

#include "base/clock.h"
#include "instruments/gc/go/memstats.h"
#include "linux/go_start.h"
#include "linux/task.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_POLL_NS NS_PER_MS
#define SHORTEST_SCAN_NS (5 * NS_PER_MS)
#define LONGEST_SCAN_NS (40 * NS_PER_MS) /* Less than the session rests. */
#define LONGEST_POLL_NS (50 * NS_PER_MS)

struct go_process {
    int64_t pid;
    int64_t born_tick;
    ino_t program;
    bool listed;
    struct go_memstats memstats; /* Open if it is polled. */
};

static ino_t inode_of(int64_t pid, const char *link)
{
    struct stat status;
    return stat(task_path(pid, 0, link).text, &status) == 0 ? status.st_ino : 0;
}

/* UNKNOWN in the middle of an exec or an exit, when a process shows no environment. */
static int64_t prints_to_relay(const struct go_poller *poller, int64_t pid)
{
    char *settings;
    bool any = task_getenv(pid, "GODEBUG", &settings);
    bool asks = settings && go_settings_ask_for_trace(settings);
    free(settings);

    char command[2];
    if (!any && task_command(pid, command, sizeof(command)) <= 0)
        return UNKNOWN;
    ino_t errors = inode_of(pid, "fd/2");
    if (asks && !errors)
        return UNKNOWN;
    return asks && errors == poller->relay_inode;
}

/* Between a fork and its exec, the program and perhaps the memory are the parent's. */
static void examine(struct go_poller *poller, struct go_process *process, ino_t inode)
{
    struct task_status status;
    struct stat file;
    int program = task_status(process->pid, &status) && !status.only_forked
                      ? open(task_path(process->pid, 0, "exe").text, O_RDONLY | O_CLOEXEC)
                      : -1;
    if (program < 0)
        return;

    bool is_go = go_file_is_go(program);
    int64_t printing = is_go ? prints_to_relay(poller, process->pid) : false;
    if (known(printing) && fstat(program, &file) == 0 && file.st_ino == inode) {
        go_memstats_close(&process->memstats);
        process->program = inode;
        /* The relay numbers its processes upwards. */
        struct go_identity who = {-++poller->examined_count, process->pid};
        if (is_go && !printing && go_memstats_open(&process->memstats, who, program))
            go_log_notice(poller->log, GO_NOTICE_POLLED);
        else if (is_go && !printing && (errno == EACCES || errno == EPERM))
            go_log_notice(poller->log, GO_NOTICE_UNREADABLE);
        poller->active_ns = is_go ? clock_now_ns() : poller->active_ns;
    }
    close(program);
}

static struct go_process *find_process(struct go_poller *poller,
                                       const struct watched_process *record)
{
    FOR_EACH(process, &poller->processes) {
        if (process->pid == record->pid && process->born_tick == record->born_tick)
            return process;
    }
    struct go_process *process = ARRAY_PUSH(&poller->processes);
    if (process)
        *process = (struct go_process){record->pid, record->born_tick, .memstats.memory = -1};
    return process;
}

static void scan_processes(struct go_poller *poller, const struct watcher *watcher)
{
    FOR_EACH(process, &poller->processes)
        process->listed = false;
    FOR_EACH(watched, &watcher->processes) {
        struct go_process *process = find_process(poller, watched->record);
        if (!process)
            continue;
        process->listed = true;
        ino_t program = inode_of(process->pid, "exe");
        if (program && (program != process->program || go_memstats_is_stale(&process->memstats)))
            examine(poller, process, program);
    }

    FOR_EACH(process, &poller->processes) {
        if (!process->listed)
            go_memstats_close(&process->memstats);
    }
    ARRAY_KEEP(process, &poller->processes, process->listed);
}

/* Whether there is any to poll. */
static bool poll_processes(struct go_poller *poller)
{
    bool any = false;
    FOR_EACH(process, &poller->processes) {
        any |= process->memstats.memory >= 0;
        if (process->memstats.memory >= 0 && go_memstats_poll(&process->memstats, poller->log))
            poller->active_ns = clock_now_ns();
    }
    return any;
}

/* A program that has just collected may soon do so again, or exit. An idle one is polled rarely. */
int64_t go_poller_poll(struct go_poller *poller, const struct watcher *watcher)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns >= poller->next_scan_ns) {
        scan_processes(poller, watcher);
        int64_t age_ns = now_ns - poller->started_ns;
        poller->next_scan_ns = now_ns + clamp64(age_ns / 4, SHORTEST_SCAN_NS, LONGEST_SCAN_NS);
    }

    poller->has_programs = poll_processes(poller);
    if (!poller->has_programs)
        return poller->next_scan_ns;
    return now_ns + clamp64((now_ns - poller->active_ns) / 4, SHORTEST_POLL_NS, LONGEST_POLL_NS);
}

void go_poller_close(struct go_poller *poller)
{
    FOR_EACH(process, &poller->processes)
        go_memstats_close(&process->memstats);
    ARRAY_FREE(&poller->processes);
}
