#include "collect/gc/live_go.h"

#include "base/file.h"
#include "base/number.h"
#include "collect/gc/formats.h"
#include "segment/go_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME "go-log"

/* How far a birth worked out from a line may lie from the true one. */
#define LATENESS_NS (200 * NS_PER_MS)
#define TICK_NS (10 * NS_PER_MS)

enum {
    HEADER_BYTES = 16 << 10
};

/* Lines name no process. They give its age, and it numbers them, which tells processes apart. */
struct go_program {
    int64_t born_ns;
    int64_t number;
    struct gc_log log;
};

/* The last setting is the one that counts. */
static bool user_asked_for_trace(const char *settings)
{
    bool asked = false;
    for (const char *at = settings; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (scan_text(&at, "gctrace="))
            asked = scan_whole(&at) > 0;
    }
    return asked;
}

static void ask_for_trace(struct launch *launch, int pipe)
{
    struct stat status;
    launch_append_env(launch, "GODEBUG", ",", GO_TRACE_SETTING);
    if (fstat(pipe, &status) == 0)
        launch_setenv(launch, GO_PIPE_VARIABLE, format_integer((int64_t)status.st_ino).text);
}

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
}

static int open_log(const struct folder *folder, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" LOG_NAME, folder->path);
    return open(path, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600);
}

int live_go_open(struct live_go *live, struct session *session, struct launch *launch,
                 struct error *error)
{
    /* The program was given no stderr, so it must find none. */
    if (fcntl(STDERR_FILENO, F_GETFD) != 0)
        return FAIL(error, EBADF, "stderr is closed");
    live->tail.descriptor = open_log(&session->folder, O_CREAT);
    if (live->tail.descriptor < 0)
        return FAIL(error, errno, "cannot write in %s: %s", session->folder.path, strerror(errno));
    bool asked = user_asked_for_trace(launch_getenv(launch, "GODEBUG"));
    int result = go_relay_start(&live->relay, live->tail.descriptor, asked, error);
    if (result < 0) {
        gc_tail_close(&live->tail);
        return result;
    }
    if (!asked)
        ask_for_trace(launch, live->relay.input);
    live->open = true;
    live->session = session;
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
}

/* Go's linker puts a note with the build's id near the start. */
static bool is_go(int64_t pid)
{
    static const char note[] = "\4\0\0\0Go\0";
    char header[HEADER_BYTES];
    ssize_t size = file_read(task_path(pid, 0, "exe").text, header, sizeof(header));
    return size > 0 && memmem(header, size, note, sizeof(note));
}

static bool is_claimed(const struct live_go *live, int64_t pid)
{
    FOR_EACH(program, &live->programs) {
        if (program->log.pid == pid)
            return true;
    }
    return false;
}

/* The youngest Go process that is old enough. 0 if it has ended already. */
static int64_t find_running(struct live_go *live, int64_t born_ns)
{
    if (!live->session)
        return 0;
    session_look(live->session);
    const struct watched_process *best = NULL;
    FOR_EACH(process, &live->session->watcher.processes) {
        const struct watched_process *record = process->record;
        if (record->born_ns <= born_ns + TICK_NS && (!best || record->born_ns > best->born_ns) &&
            !is_claimed(live, record->pid) && is_go(record->pid))
            best = record;
    }
    return best ? best->pid : 0;
}

static struct go_program *program_for(struct live_go *live, int64_t number, int64_t born_ns)
{
    struct go_program *best = NULL;
    int64_t best_distance = INT64_MAX;
    FOR_EACH(program, &live->programs) {
        int64_t distance = llabs(program->born_ns - born_ns);
        bool next = program->number + 1 == number;
        if (!next && (program->number >= number || distance > LATENESS_NS))
            continue;
        distance += next ? 0 : LATENESS_NS;
        if (distance < best_distance) {
            best = program;
            best_distance = distance;
        }
    }
    if (best)
        return best;
    int64_t pid = find_running(live, born_ns);
    best = ARRAY_PUSH(&live->programs);
    if (best)
        *best = (struct go_program){
            born_ns, 0, {.profile = &live->findings.profile, .path = "Go's trace", .pid = pid}};
    return best;
}

static bool take_line(void *context, char *line, size_t length)
{
    struct live_go *live = context;
    const char *at = line;
    int64_t arrived_ns = scan_whole(&at);
    scan_blanks(&at);
    live->lost += begins_with(at, GO_RELAY_LOST);
    live->copied |= begins_with(at, GO_RELAY_COPIED);
    int64_t number;
    int64_t age_ns;
    struct go_program *program = NULL;
    if (known(arrived_ns) && go_peek(at, &number, &age_ns))
        program = program_for(live, number, arrived_ns - age_ns);
    live->timer_fired |= begins_with(at, "GC forced");
    if (!program)
        return true;
    program->number = number;
    program->born_ns = min64(program->born_ns, arrived_ns - age_ns);
    program->log.go_timer_fired = live->timer_fired;
    live->timer_fired = false;
    return gc_log_line(&program->log, line, length);
}

void live_go_read(struct live_go *live)
{
    if (!live->open)
        return;
    gc_tail_read(&live->tail, take_line, live);
    gc_findings_tell(&live->findings, true);
}

/* Go programs are mostly static, so the library was not inside. */
static int64_t find_ended(const struct live_go *live, const struct profile *profile,
                          int64_t born_ns)
{
    const struct process *best = NULL;
    FOR_EACH(process, &profile->processes) {
        int64_t end_ns = add_known(process->start_ns, process->elapsed_ns);
        if (process->entered != 1 && process->start_ns <= born_ns + TICK_NS &&
            end_ns >= born_ns - TICK_NS && (!best || process->start_ns > best->start_ns) &&
            !is_claimed(live, process->pid))
            best = process;
    }
    return best ? best->pid : UNKNOWN;
}

static void place_programs(struct live_go *live, const struct profile *profile, int64_t epoch_ns)
{
    struct profile *found = &live->findings.profile;
    FOR_EACH(program, &live->programs) {
        if (!program->log.pid)
            program->log.pid = find_ended(live, profile, program->born_ns - epoch_ns);
        FOR_EACH(source, &program->log.sources) {
            if (!known((*source)->process))
                continue;
            found->processes.items[(*source)->process].pid = program->log.pid;
            found->processes.items[(*source)->process].start_ns = program->born_ns;
        }
    }
    FOR_EACH(collection, &found->collections)
        collection_shift(collection,
                         known_or(found->processes.items[collection->process].start_ns, 0));
}

/* They did happen, so they are counted. */
static void add_lost(const struct live_go *live, struct profile *profile)
{
    const struct collection *last =
        live->programs.count == 1 && profile->collections.count
            ? &profile->collections.items[profile->collections.count - 1]
            : NULL;
    int64_t process = last ? last->process : UNKNOWN;
    for (int64_t i = 0; i < live->lost; i++) {
        struct collection *collection = PROFILE_ADD(profile, collections);
        if (!collection)
            return;
        collection->process = process;
        collection->runtime = profile_text(profile, "go");
        collection->algorithm = profile_text(profile, ALGORITHM_NON_COPYING);
        if (live->findings.listener.heard)
            live->findings.listener.heard(live->findings.listener.context, collection, UNKNOWN);
    }
    profile_drop(profile, "figures of Go collections", live->lost,
                 "a program exited in mid-line, or two printed at once; trace one at a time");
}

void live_go_finish(struct live_go *live, struct profile *profile, int64_t epoch_ns)
{
    if (!live->open)
        return;
    live->session = NULL;
    go_relay_finish(&live->relay);
    live_go_read(live);
    place_programs(live, profile, epoch_ns);
    gc_findings_deliver(&live->findings, profile, epoch_ns);
    add_lost(live, profile);
    if (live->copied)
        profile_warn(profile,
                     "A Go program's trace lines reached stderr by way of another process. Trace "
                     "the built program, not `go run` or `go test`.");
}

void live_go_close(struct live_go *live)
{
    go_relay_finish(&live->relay);
    if (live->open)
        gc_tail_close(&live->tail);
    FOR_EACH(program, &live->programs)
        gc_log_free(&program->log);
    ARRAY_FREE(&live->programs);
    profile_free(&live->findings.profile);
}

void live_go_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns)
{
    struct live_go live = {.tail.descriptor = open_log(folder, 0)};
    live.open = live.tail.descriptor >= 0;
    live_go_finish(&live, profile, epoch_ns);
    live_go_close(&live);
}
