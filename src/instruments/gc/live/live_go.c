#include "instruments/gc/live/live_go.h"

#include "instruments/gc/logs/formats.h"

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

/* Lines name no process. They give its age, and it numbers them, which tells processes apart. */
struct go_program {
    int64_t started_ns; /* As announced. Its runtime began between this and the next. */
    int64_t born_ns;    /* By the line that was logged most promptly. */
    int64_t number;
    bool found_late;
    struct gc_log log;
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
    int result = go_relay_start(&live->relay, live->tail.descriptor, error);
    if (result < 0) {
        gc_tail_close(&live->tail);
        return result;
    }
    if (go_settings_ask_for_trace(launch_getenv(launch, "GODEBUG")))
        go_relay_keep_lines(&live->relay);
    go_processes_open(&live->processes, &live->relay, live->tail.descriptor, session, launch);
    live->open = true;
    live->stdout_too = streams_share_file();
    launch->prepare_child = redirect;
    launch->prepare_context = live;
    return 0;
}

void live_go_started(struct live_go *live, const struct launch *launch)
{
    if (!live->open)
        return;
    close(live->relay.input);
    live->relay.input = -1;
    go_processes_await_command(&live->processes, launch);
}

static struct go_program *add_program(struct live_go *live, int64_t pid, int64_t born_ns,
                                      bool found_late)
{
    struct profile *profile = &live->findings.profile;
    struct go_program *program = ARRAY_PUSH(&live->programs);
    profile->out_of_memory |= !program;
    if (program)
        *program = (struct go_program){born_ns,
                                       born_ns,
                                       0,
                                       found_late,
                                       {.profile = profile, .path = "Go's trace", .pid = pid}};
    return program;
}

/* How badly a line fits a program; UNKNOWN if it cannot be that one's. */
static int64_t misfit(const struct live_go *live, const struct go_program *program, int64_t number,
                      int64_t born_ns)
{
    int64_t distance = max64(max64(born_ns - program->born_ns, program->started_ns - born_ns), 0);
    int64_t skipped = number - program->number - 1;
    if (skipped < 0 || (program->log.pid > 0 && program->started_ns > born_ns + TICK_NS))
        return UNKNOWN;
    if (!skipped || (program->found_late && !program->number))
        return distance;
    if (skipped <= live->unclaimed)
        return distance + TICK_NS;
    return distance <= LATENESS_NS ? distance + LATENESS_NS : UNKNOWN;
}

static struct go_program *program_for(struct live_go *live, int64_t number, int64_t born_ns)
{
    struct go_program *best = NULL;
    int64_t least = INT64_MAX;
    int64_t runner_up = INT64_MAX;
    FOR_EACH(program, &live->programs) {
        int64_t badness = known_or(misfit(live, program, number, born_ns), INT64_MAX);
        runner_up = min64(runner_up, max64(badness, least));
        /* Of two that fit alike the younger is likelier, as lines are late, never early. */
        if (badness <= least && badness < INT64_MAX) {
            best = program;
            least = badness;
        }
    }
    live->unsure |= runner_up < INT64_MAX && runner_up - least < TICK_NS;
    /* With the user's own GODEBUG, a process that we never saw may print. */
    return best ? best : add_program(live, UNKNOWN, born_ns, false);
}

/* They did happen, so they are counted. */
static void fill_gap(struct live_go *live, struct go_program *program, int64_t number)
{
    int64_t count = max64(number - program->number - 1, 0);
    int64_t claimed = min64(count, live->unclaimed);
    if (program->found_late && !program->number) {
        live->missed += count;
        /* It was found in time after all. */
        if (!count && live->processes.shortfalls[GO_FOUND_LATE].count)
            live->processes.shortfalls[GO_FOUND_LATE].count--;
    } else {
        live->unclaimed -= claimed;
        count = claimed;
    }
    if (count)
        go_add_unseen(&program->log, count);
}

static bool take_line(void *context, char *line, size_t length)
{
    struct live_go *live = context;
    const char *at = line;
    int64_t logged_ns = scan_whole(&at);
    if (!known(logged_ns))
        return true;
    bool found_late = scan_word(&at, GO_LOG_FOUND);
    if (found_late || scan_word(&at, GO_LOG_STARTED))
        return add_program(live, scan_whole(&at), logged_ns, found_late);
    if (scan_word(&at, GO_LOG_LOST)) {
        live->lost++;
        live->unclaimed++;
    }
    live->timer_fired |= scan_word(&at, "GC forced");
    int64_t number;
    int64_t age_ns;
    struct go_program *program =
        go_peek(at, &number, &age_ns) ? program_for(live, number, logged_ns - age_ns) : NULL;
    if (!program)
        return true;
    fill_gap(live, program, number);
    program->born_ns = min64(program->number ? program->born_ns : INT64_MAX, logged_ns - age_ns);
    program->number = number;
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

/* Lost lines that were their program's last leave no gap to tell whose they were. */
static void add_unclaimed(struct live_go *live)
{
    if (!live->unclaimed)
        return;
    struct go_program *program =
        live->programs.count == 1 ? live->programs.items : add_program(live, UNKNOWN, 0, false);
    if (program)
        go_add_unseen(&program->log, live->unclaimed);
}

/* Instants count from each runtime's start. */
static void make_instants_monotonic(struct live_go *live)
{
    struct profile *found = &live->findings.profile;
    FOR_EACH(program, &live->programs) {
        FOR_EACH(source, &program->log.sources) {
            if (known((*source)->process))
                found->processes.items[(*source)->process].start_ns = program->born_ns;
        }
    }
    FOR_EACH(collection, &found->collections)
        collection_shift(collection,
                         known_or(found->processes.items[collection->process].start_ns, 0));
}

void live_go_finish(struct live_go *live, struct profile *profile, int64_t epoch_ns)
{
    if (!live->open)
        return;
    go_processes_close(&live->processes);
    go_relay_finish(&live->relay);
    gc_tail_read(&live->tail, take_line, live);
    add_unclaimed(live);
    gc_findings_tell(&live->findings, true);
    make_instants_monotonic(live);
    gc_findings_deliver(&live->findings, profile, epoch_ns);
    profile_drop(profile, "figures of Go collections", live->lost,
                 "a program exited in mid-line, or two printed at once; trace one at a time");
    profile_drop(profile, "figures of early Go collections", live->missed,
                 "run the built program itself, or from a shell");
    if (live->unsure)
        profile_warn(profile, "Go's lines name no process, so those of programs that started "
                              "together may be listed under each other's pid.");
    go_processes_warn(&live->processes, profile);
}

void live_go_close(struct live_go *live)
{
    go_processes_close(&live->processes);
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
