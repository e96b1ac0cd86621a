#include "instruments/gc/live/go_relay.h"

#include "base/clock.h"
#include "base/number.h"
#include "instruments/gc/live/go_filter.h"
#include "instruments/gc/logs/scan.h"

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
    DOUBT_MS = 1000, /* How long "gc " may hold other output back. */
    ANSWER_MS = 200,
    SILENCE_MS = 5000, /* After this a line's writer is taken to have ended. */
};

enum order {
    ORDER_EXPECT_LINES,
    ORDER_KEEP_LINES
};

struct relay {
    int pipe;
    int control;
    int log;
    bool ended;
    int64_t progress_ns; /* When an open line last grew. */
    struct go_filter filter;
    char packet[GO_PACKET_BYTES];
};

static void log_line(void *context, const char *text)
{
    struct relay *relay = context;
    char line[GO_LINE_BYTES + sizeof(struct figure)];
    int length = snprintf(line, sizeof(line), "%s %s\n", format_integer(clock_now_ns()).text,
                          text ? text : GO_LOG_LOST);
    if (relay->log >= 0 && write(relay->log, line, length) < 0)
        relay->log = -1;
}

static void flush(struct relay *relay)
{
    struct go_filter *filter = &relay->filter;
    size_t size = go_filter_ready(filter);
    for (size_t done = 0; done < size;) {
        ssize_t written = write(STDERR_FILENO, filter->output + done, size - done);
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
    go_filter_consume(filter, size);
}

static size_t progress_of(const struct go_filter *filter)
{
    return filter->open_count ? filter->open_count + filter->open[filter->open_count - 1].pieces
                              : 0;
}

static void take_packet(struct relay *relay, size_t size)
{
    struct go_filter *filter = &relay->filter;
    if (filter->output_size + size > GO_OUTPUT_BYTES)
        flush(relay);
    if (filter->output_size + size > GO_OUTPUT_BYTES) {
        go_filter_give_up(filter);
        flush(relay);
    }
    size_t before = progress_of(filter);
    go_filter_feed(filter, relay->packet, size);
    if (progress_of(filter) != before)
        relay->progress_ns = UNKNOWN;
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

/* Each byte is an order; the end of the stream says that `sojourn` is done. */
static void take_order(struct relay *relay)
{
    char order;
    bool done = read(relay->control, &order, 1) != 1;
    drain(relay);
    if (relay->ended)
        return;
    relay->filter.expects_lines |= !done && order == ORDER_EXPECT_LINES;
    if (!done && order == ORDER_KEEP_LINES) {
        go_filter_give_up(&relay->filter);
        flush(relay);
        relay->filter.keep_lines = true;
    }
    /* An answer says that we stay. If `sojourn` was killed, the log is still worth keeping. */
    if (send(relay->control, "", 1, MSG_NOSIGNAL) == 1 && done) {
        close(relay->log);
        relay->log = -1;
    }
    if (done) {
        close(relay->control);
        relay->control = -1;
    }
}

static void serve(struct relay *relay)
{
    while (!relay->ended) {
        struct pollfd polled[] = {{relay->pipe, POLLIN, 0}, {relay->control, POLLIN, 0}};
        poll(polled, COUNT_OF(polled), patience_left(relay));
        drain(relay);
        if (relay->filter.open_count && !patience_left(relay)) {
            go_filter_give_up(&relay->filter);
            flush(relay);
        } else if (relay->filter.open_count && !polled[1].revents) {
            nanosleep(&(struct timespec){0, GATHER_NS}, NULL);
        }
        if (polled[1].revents && !relay->ended)
            take_order(relay);
    }
}

static void close_others(const struct relay *relay)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int64_t other;
        if (number_parse(entry->d_name, 0, INT32_MAX, &other) && other != STDERR_FILENO &&
            other != relay->pipe && other != relay->control && other != relay->log &&
            other != dirfd(folder))
            close((int)other);
    }
    if (folder)
        closedir(folder);
}

static _Noreturn void become_relay(int pipe, int control, int log)
{
    static struct relay relay;
    relay.pipe = pipe;
    relay.control = control;
    relay.log = log;
    relay.filter.on_line = log_line;
    relay.filter.context = &relay;
    prctl(PR_SET_NAME, "sojourn-relay");
    close_others(&relay);
    fcntl(pipe, F_SETFL, O_NONBLOCK);
    serve(&relay);
    _exit(0);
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

static void await_answers(struct go_relay *relay, int patience_ms)
{
    char answer;
    while (relay->unanswered &&
           poll(&(struct pollfd){relay->control, POLLIN, 0}, 1, patience_ms) == 1 &&
           read(relay->control, &answer, 1) == 1)
        relay->unanswered--;
}

static void give_order(struct go_relay *relay, char order)
{
    bool behind = relay->unanswered;
    relay->unanswered += send(relay->control, &order, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
    await_answers(relay, behind ? 0 : ANSWER_MS);
}

void go_relay_expect_lines(struct go_relay *relay)
{
    give_order(relay, ORDER_EXPECT_LINES);
}

void go_relay_keep_lines(struct go_relay *relay)
{
    if (!relay->keeps_lines)
        give_order(relay, ORDER_KEEP_LINES);
    relay->keeps_lines = true;
}

/* The last setting is the one that counts. */
bool go_settings_ask_for_trace(const char *settings)
{
    bool asked = false;
    for (const char *at = settings; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (scan_text(&at, "gctrace="))
            asked = scan_whole(&at) > 0;
    }
    return asked;
}

void go_relay_finish(struct go_relay *relay)
{
    if (!relay->pid)
        return;
    if (relay->input >= 0)
        close(relay->input);
    await_answers(relay, -1);
    shutdown(relay->control, SHUT_WR);
    char stays;
    if (read(relay->control, &stays, 1) != 1)
        waitpid(relay->pid, NULL, 0);
    close(relay->control);
    relay->pid = 0;
}
