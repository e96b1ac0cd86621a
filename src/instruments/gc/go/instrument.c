#include "instruments/gc/go/instrument.h"

#include "base/clock.h"
#include "base/number.h"
#include "instruments/gc/go/poller.h"
#include "instruments/gc/go/relay.h"
#include "instruments/gc/hooks/instrument.h"
#include "instruments/gc/tail.h"
#include "linux/go_start.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_NAME "go-log"

struct live_go {
    struct gc_findings findings;
    struct gc_tail tail;
    struct go_log log;
    struct go_log_reader reader;
    struct go_relay relay;
    struct go_poller poller;
    int64_t next_poll_ns;

    bool open;
    struct error why_not;
    bool stdout_too;
    enum go_trace command;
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
    live->log.descriptor =
        open(folder_file(folder, LOG_NAME).path, O_RDWR | O_APPEND | O_CLOEXEC | flags, 0600);
    live->tail.descriptor = live->log.descriptor;
    live->reader.log = (struct gc_log){.profile = &live->findings.profile, .path = "Go's trace"};
    return live->log.descriptor >= 0;
}

static int open_relay(struct live_go *live, const struct folder *folder, struct launch *launch,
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

static int prepare(void *context, struct session *session, struct error *error)
{
    struct live_go *live = context;
    if (!live)
        return FAIL(error, ENOMEM, "cannot trace Go: out of memory");
    if (*session->folder.path)
        open_relay(live, &session->folder, &session->launch, &live->why_not);
    else
        live->why_not = session->folder_error;
    return 0;
}

static int attach(void *context, struct session *session, struct error *error)
{
    (void)session;
    (void)error;
    struct live_go *live = context;
    if (!live || !live->open)
        return 0;
    close(live->relay.input);
    live->relay.input = -1;
    live->poller = (struct go_poller){&live->log, live->relay.inode, clock_now_ns()};
    return 0;
}

static int64_t poll_programs(void *context, struct session *session)
{
    struct live_go *live = context;
    if (!live || !live->open)
        return NEVER;

    if (clock_now_ns() >= live->next_poll_ns || session->ended) {
        live->next_poll_ns = go_poller_poll(&live->poller, &session->watcher);
        gc_tail_read(&live->tail, go_log_read, &live->reader);
        gc_findings_tell(&live->findings, true);
    }

    /* The session polls its processes after us. What it finds is scanned at once. */
    if (clock_now_ns() >= session->next_poll_ns)
        return live->next_poll_ns = live->poller.next_scan_ns = 0;

    /* Any other scan is not worth a wake-up of its own. */
    return live->poller.has_programs ? live->next_poll_ns : clock_now_ns() + GC_LISTENING_PERIOD_NS;
}

static void read_to_end(struct live_go *live, struct profile *profile, int64_t epoch_ns)
{
    gc_tail_read(&live->tail, go_log_read, &live->reader);
    gc_findings_tell(&live->findings, true);
    gc_findings_deliver(&live->findings, profile, epoch_ns);
    go_log_add_notices(&live->reader, profile);
}

static void collect(void *context, struct session *session)
{
    struct live_go *live = context;
    struct profile *profile = &session->profile;
    if (live && *live->why_not.message)
        profile_warn(profile, "Go programs were not traced: %s.", live->why_not.message);
    if (!live || !live->open)
        return;

    if (!go_relay_finish(&live->relay) || live->log.failed)
        profile_warn(profile, "Some of Go's collections are missing: the session's folder ran out "
                              "of room. Set SOJOURN_TMPDIR to a larger place.");
    read_to_end(live, profile, session_epoch_ns(session));
}

static void release(void *context)
{
    struct live_go *live = context;
    if (!live)
        return;
    go_relay_finish(&live->relay);
    go_poller_close(&live->poller);
    if (live->open)
        gc_tail_close(&live->tail);
    gc_log_free(&live->reader.log);
    profile_free(&live->findings.profile);
    free(live);
}

struct instrument gc_go_instrument(const struct collection_listener *listener)
{
    struct live_go *live = calloc(1, sizeof(*live));
    if (live && listener)
        live->findings.listener = *listener;
    return (struct instrument){.context = live,
                               .prepare = prepare,
                               .attach = attach,
                               .poll = poll_programs,
                               .collect = collect,
                               .release = release};
}

void gc_go_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns)
{
    struct live_go *live = calloc(1, sizeof(*live));
    profile->out_of_memory |= !live;
    if (live && (live->open = open_log(live, folder, 0)))
        read_to_end(live, profile, epoch_ns);
    release(live);
}
