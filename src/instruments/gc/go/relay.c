#include "instruments/gc/go/relay.h"

#include "base/clock.h"
#include "base/number.h"
#include "instruments/gc/go/filter.h"
#include "instruments/gc/go/writers.h"
#include "linux/task.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* A writer that finds us asleep must wake us, so a line is left to arrive whole. */
#define GATHER_NS (200 * NS_PER_US)

enum {
    PIPE_BYTES = 1 << 20, /* Each write takes a page of it. */
    PIPE_PACKETS = PIPE_BYTES / 4096,
    DOUBT_MS = 1000,   /* How long "gc " may hold other output back. */
    SILENCE_MS = 5000, /* After this a line's writer is taken to have ended. */
};

struct relay {
    int pipe;
    int control;
    bool ended;
    bool timer_fired;    /* Said of the collection that comes next. */
    int64_t progress_ns; /* When an open line last grew. */
    struct go_writers writers;
    struct go_filter filter;
    char packet[GO_PACKET_BYTES];
};

static void pass_on(struct relay *relay, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(STDERR_FILENO, bytes + done, size - done);
        if (written < 0 && errno == EAGAIN) {
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, -1);
        } else if (written <= 0) {
            /* Our end passes a broken pipe on to the program. Other failures only lose output. */
            relay->ended |= errno == EPIPE;
            break;
        } else {
            done += written;
        }
    }
}

static void flush(struct relay *relay)
{
    size_t size = go_filter_ready(&relay->filter);
    pass_on(relay, relay->filter.output, size);
    go_filter_consume(&relay->filter, size);
}

/* Beside a trace of ours, a line that the user asked for is put back once it is whole. */
static void take_line(void *context, const char *text)
{
    struct relay *relay = context;
    if (text && strcmp(text, GO_TIMER_LINE) == 0) {
        relay->timer_fired = true;
        return;
    }

    bool ours = go_writers_take_line(&relay->writers, text, relay->timer_fired, clock_now_ns());
    if (!ours && !relay->filter.keep_lines) {
        char line[sizeof(GO_TIMER_LINE) + GO_LINE_BYTES + 1];
        int length = snprintf(line, sizeof(line), "%s%s\n",
                              relay->timer_fired ? GO_TIMER_LINE "\n" : "", text);
        flush(relay);
        pass_on(relay, line, length);
    }
    relay->timer_fired = false;
}

static size_t progress_of(const struct go_filter *filter)
{
    return filter->open_count ? filter->open_count + filter->open[filter->open_count - 1].pieces
                              : 0;
}

static void take_output(struct relay *relay, const char *bytes, size_t size)
{
    struct go_filter *filter = &relay->filter;
    if (filter->output_size + size > GO_OUTPUT_BYTES)
        flush(relay);
    if (filter->output_size + size > GO_OUTPUT_BYTES) {
        go_filter_give_up(filter);
        flush(relay);
    }
    size_t before = progress_of(filter);
    go_filter_feed(filter, bytes, size);
    if (progress_of(filter) != before)
        relay->progress_ns = UNKNOWN;
}

static void take_announcement(struct relay *relay, const char *bytes)
{
    struct go_announcement announcement;
    memcpy(&announcement, bytes, sizeof(announcement));
    go_writers_announce(&relay->writers, &announcement);
    if (announcement.trace != GO_OUR_TRACE || !relay->filter.keep_lines)
        return;

    go_filter_give_up(&relay->filter);
    flush(relay);
    relay->filter.keep_lines = false;
    relay->filter.expects_lines = true;
}

/* What was written to /dev/stderr is no packet, and may come joined to the one that follows it. */
static void take_packet(struct relay *relay, size_t size)
{
    const char *at = relay->packet;
    const char *end = at + size;
    for (const char *mark;
         (mark = memmem(at, end - at, GO_ANNOUNCEMENT_MARK, sizeof(GO_ANNOUNCEMENT_MARK))) &&
         mark + sizeof(struct go_announcement) <= end;
         at = mark + sizeof(struct go_announcement)) {
        take_output(relay, at, mark - at);
        take_announcement(relay, mark);
    }
    take_output(relay, at, end - at);
}

/* Reads no more than the pipe can hold, so that a busy writer cannot keep us here. */
static void drain(struct relay *relay)
{
    for (int i = 0; i < PIPE_PACKETS && !relay->ended; i++) {
        ssize_t size = read(relay->pipe, relay->packet, sizeof(relay->packet));
        if (size < 0)
            break;
        relay->ended = size == 0;
        take_packet(relay, size);
    }
    if (!known(relay->progress_ns))
        relay->progress_ns = clock_now_ns();
    if (relay->ended)
        go_filter_give_up(&relay->filter);
    flush(relay);
}

/* Milliseconds until the open lines are given up, or -1. */
static int patience_left(const struct relay *relay)
{
    const struct go_filter *filter = &relay->filter;
    if (!filter->open_count)
        return -1;
    int64_t waited_ms = (clock_now_ns() - relay->progress_ns) / NS_PER_MS;
    return (int)max64((filter->output_size ? DOUBT_MS : SILENCE_MS) - waited_ms, 0);
}

/* `sojourn` has closed its end. If it was killed, the log is still worth keeping. */
static void part_from_session(struct relay *relay)
{
    drain(relay);
    if (relay->ended)
        return;

    go_writers_settle(&relay->writers);
    /* An answer says that we stay. */
    if (send(relay->control, &relay->writers.log.failed, 1, MSG_NOSIGNAL) == 1) {
        close(relay->writers.log.descriptor);
        relay->writers.log.descriptor = -1;
    }
    close(relay->control);
    relay->control = -1;
}

static void serve(struct relay *relay)
{
    while (!relay->ended) {
        struct pollfd polled[] = {{relay->pipe, POLLIN, 0}, {relay->control, POLLIN, 0}};
        poll(polled, COUNT_OF(polled), patience_left(relay));
        drain(relay);
        if (relay->filter.open_count && !patience_left(relay)) {
            if (!go_writers_any_is_stopped(&relay->writers))
                go_filter_give_up(&relay->filter);
            relay->progress_ns = clock_now_ns();
            flush(relay);
        } else if (relay->filter.open_count && !polled[1].revents) {
            nanosleep(&(struct timespec){0, GATHER_NS}, NULL);
        }
        if (polled[1].revents && !relay->ended)
            part_from_session(relay);
    }
}

static void close_others(const struct relay *relay)
{
    DIR *folder = opendir("/proc/self/fd");
    for (int64_t other; known(other = task_next_number(folder));) {
        if (other != STDERR_FILENO && other != relay->pipe && other != relay->control &&
            other != relay->writers.log.descriptor && other != dirfd(folder))
            close((int)other);
    }
}

static _Noreturn void become_relay(int pipe, int control, int log)
{
    static struct relay relay;
    relay.pipe = pipe;
    relay.control = control;
    relay.writers.log.descriptor = log;
    relay.filter.keep_lines = true;
    relay.filter.on_line = take_line;
    relay.filter.context = &relay;
    prctl(PR_SET_NAME, "sojourn-relay");
    close_others(&relay);
    fcntl(pipe, F_SETFL, O_NONBLOCK);

    serve(&relay);
    go_writers_settle(&relay.writers);
    _exit(relay.writers.log.failed);
}

int go_relay_start(struct go_relay *relay, int log, struct error *error)
{
    int ends[2] = {-1, -1};
    int control[2] = {-1, -1};
    pid_t pid = -1;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);

    if (pipe2(ends, O_DIRECT | O_CLOEXEC) == 0 &&
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0) {
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
        pid = fork();
    }
    if (pid == 0)
        become_relay(ends[0], control[1], log);

    int code = errno;
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    close(control[1]);
    if (pid < 0) {
        close(ends[1]);
        close(control[0]);
        return FAIL(error, code, "cannot relay stderr: %s", strerror(code));
    }

    struct stat status = {0};
    fstat(ends[1], &status);
    *relay = (struct go_relay){pid, ends[1], control[0], status.st_ino};
    return 0;
}

bool go_relay_finish(struct go_relay *relay)
{
    if (!relay->pid)
        return true;
    if (relay->input >= 0)
        close(relay->input);
    shutdown(relay->control, SHUT_WR);

    char failed = false;
    int status = 0;
    if (read(relay->control, &failed, 1) != 1)
        waitpid(relay->pid, &status, 0);
    close(relay->control);
    relay->pid = 0;
    return !failed && !status;
}
