/* `sojourn meter serve` checks its options and then becomes this program. */
#include "meter/daemon/daemon.h"

#include "base/clock.h"
#include "base/meter_paths.h"
#include "meter/daemon/server.h"
#include "meter/invocation.h"
#include "meter/wire.h"

#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    EXIT_BAD_INPUT = 2,
    /* A chore waits this long for a tick that wakes the daemon anyway. */
    HOTPLUG_SLACK_TICKS = TICKS_PER_S / 2,
    HISTORY_SLACK_TICKS = 2,
};

struct program {
    struct daemon daemon;
    struct server server;
    sigset_t waiting_mask;
    sem_t rescheduled;
    int64_t hotplug_due_tick;
    int64_t yielding_due_tick;
};

static volatile sig_atomic_t stopping;

static void stop_soon(int signal)
{
    (void)signal;
    STORE(stopping, true);
}

static void wake(int signal)
{
    (void)signal;
}

static void prepare_process(struct program *program)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        if (signal(endings[i], stop_soon) == SIG_IGN && endings[i] == SIGHUP)
            signal(SIGHUP, SIG_IGN); /* nohup */
        sigaddset(&blocked, endings[i]);
    }

    signal(SIGIO, wake); /* Someone waits to write a file that has probes. */
    sigaddset(&blocked, SIGIO);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    sigemptyset(&program->waiting_mask);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(022); /* Anyone may read history. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

/* systemd's readiness protocol, which is one datagram. */
static void tell_service_manager(void)
{
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {AF_UNIX};
    if (!path || strlen(path) >= sizeof(address.sun_path))
        return;

    stpcpy(address.sun_path, path);
    if (*path == '@')
        address.sun_path[0] = '\0';
    int link = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (link < 0)
        return;

    sendto(link, "READY=1", strlen("READY=1"), MSG_DONTWAIT, (struct sockaddr *)&address,
           offsetof(struct sockaddr_un, sun_path) + strlen(path));
    close(link);
}

static void obey_first_words(struct daemon *daemon, const char *words)
{
    char *text = NULL;
    size_t size;
    FILE *reply = open_memstream(&text, &size);
    if (!reply)
        return;

    control_obey(daemon, words, NULL, reply);
    fclose(reply);
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;) {
        if (*line == WIRE_OUTPUT)
            puts(line + 1);
        else
            complain("%s", line + 1);
    }
    fflush(stdout);
    free(text);
}

/* Everything that can be wrong is found before anything is changed. */
static int start(struct program *program, char **argv, struct error *error)
{
    struct daemon *daemon = &program->daemon;
    int64_t size_mb;
    int64_t interval_s;
    if (!number_parse(argv[ARGUMENT_HISTORY_MB], 1, INT32_MAX, &size_mb) ||
        !number_parse(argv[ARGUMENT_HISTORY_S], 1, INT32_MAX, &interval_s))
        return FAIL(error, EINVAL, "start the daemon with `sojourn meter serve`");

    daemon->history_ticks = interval_s * TICKS_PER_S;
    daemon->table_path = *argv[ARGUMENT_TABLE] ? argv[ARGUMENT_TABLE] : NULL;
    daemon->machine.cpu_count = hotplug_cpu_count();
    if (!rotation_init(&daemon->rotation, daemon->machine.cpu_count, clock_now_ns))
        return FAIL(error, ENOMEM, "out of memory");

    hotplug_check(daemon);
    int result = control_check(daemon, argv[ARGUMENT_WORDS], error);
    if (result == 0)
        result = conditions_load(&daemon->machine, daemon->table_path, &daemon->table,
                                 &daemon->rotation, error);
    if (result == 0 && !yielding_init(&daemon->yielding, &daemon->rotation))
        result = FAIL(error, ENOMEM, "out of memory");
    if (result == 0)
        result = server_reserve(&program->server, error);
    if (result == 0 && *argv[ARGUMENT_LISTEN])
        result = metrics_start(daemon, argv[ARGUMENT_LISTEN], error);
    if (result == 0)
        result = recorder_start(&daemon->recorder, &daemon->rotation, size_mb * 1000000, error);
    if (result == 0)
        result = server_listen(&program->server, error);
    if (result < 0)
        return result;

    yielding_check(&daemon->yielding);
    recall_cpus(&daemon->rotation);
    rotation_assign_shared(&daemon->rotation);
    daemon->history_due_tick = rotation_tick(&daemon->rotation) + daemon->history_ticks;
    obey_first_words(daemon, argv[ARGUMENT_WORDS]);
    malloc_trim(0); /* libbpf has read the kernel's types, which are several megabytes. */
    return 0;
}

static void announce(const struct program *program)
{
    const struct daemon *daemon = &program->daemon;
    struct cpus enabled = {0};
    for (int cpu = 0; cpu < daemon->rotation.cpu_count; cpu++) {
        if (daemon->rotation.cpus[cpu].enabled)
            cpus_add(&enabled, cpu);
    }
    complain("the meter is ready at %s%s%s; %s%s", program->server.address.sun_path,
             *daemon->metrics_url ? " and " : "", daemon->metrics_url,
             cpus_count(&enabled) ? "CPUs on: " : "all CPUs are off until `sojourn meter all`",
             cpus_count(&enabled) ? cpus_format(&enabled).text : "");
    tell_service_manager();
}

static void keep_history(struct daemon *daemon, int64_t tick)
{
    struct error ignored;
    recorder_take(daemon->recorder, &daemon->rotation);
    if (daemon->unremembered)
        daemon->unremembered = remember_cpus(&daemon->rotation, &ignored) < 0;
    daemon->history_due_tick +=
        ((tick - daemon->history_due_tick) / daemon->history_ticks + 1) * daemon->history_ticks;
}

/* Does what is due, and gives the tick by which to come back. */
static int64_t work(struct program *program)
{
    struct daemon *daemon = &program->daemon;
    int64_t tick = rotation_tick(&daemon->rotation);
    if (tick >= program->hotplug_due_tick) {
        hotplug_check(daemon);
        program->hotplug_due_tick = tick + TICKS_PER_S;
    }

    if (tick >= program->yielding_due_tick) {
        yielding_check(&daemon->yielding);
        program->yielding_due_tick = tick + YIELDING_CHECK_TICKS;
    }

    int64_t next = rotation_advance(&daemon->rotation);
    if (tick >= daemon->history_due_tick)
        keep_history(daemon, tick);
    if (next != INT64_MAX && daemon->yielding.hardware)
        next = min64(next, program->yielding_due_tick);
    next = min64(next, program->hotplug_due_tick + HOTPLUG_SLACK_TICKS);
    return min64(next, daemon->history_due_tick + HISTORY_SLACK_TICKS);
}

/* A thread of its own, since a tick that ends a futex's wait costs less than one that ends a poll.
 */
static void *keep_time(void *context)
{
    struct program *program = context;
    struct daemon *daemon = &program->daemon;
    while (!LOAD(stopping)) {
        pthread_mutex_lock(&daemon->lock);
        int64_t wake_ns = rotation_tick_ns(&daemon->rotation, work(program));
        pthread_mutex_unlock(&daemon->lock);
        sem_clockwait(&program->rescheduled, CLOCK_MONOTONIC,
                      &(struct timespec){wake_ns / NS_PER_S, wake_ns % NS_PER_S});
    }
    return NULL;
}

static int serve(struct program *program, struct error *error)
{
    struct daemon *daemon = &program->daemon;
    pthread_t timekeeper;
    sem_init(&program->rescheduled, 0, 0);
    int failure = pthread_create(&timekeeper, NULL, keep_time, program);
    if (failure)
        return FAIL(error, failure, "cannot start a thread: %s", strerror(failure));
    announce(program);
    pthread_mutex_unlock(&daemon->lock);
    while (!LOAD(stopping)) {
        struct pollfd polls[SERVER_POLL_LIMIT];
        int ready =
            ppoll(polls, server_polls(&program->server, polls), NULL, &program->waiting_mask);

        pthread_mutex_lock(&daemon->lock);
        if (daemon->machine.functions)
            probes_admit_writers(daemon->machine.functions);
        if (ready > 0)
            server_serve(&program->server, polls, daemon);
        work(program); /* A stream of clients could keep the timekeeper from the lock. */
        pthread_mutex_unlock(&daemon->lock);
        sem_post(&program->rescheduled);
    }
    sem_post(&program->rescheduled);
    pthread_join(timekeeper, NULL);
    pthread_mutex_lock(&daemon->lock);
    return 0;
}

static void finish(struct program *program)
{
    struct daemon *daemon = &program->daemon;
    for (int cpu = 0; cpu < daemon->rotation.cpu_count; cpu++)
        rotation_disable(&daemon->rotation, cpu);
    if (daemon->recorder)
        recorder_take(daemon->recorder, &daemon->rotation);
    pthread_mutex_unlock(&daemon->lock);
    metrics_stop(daemon);
    recorder_stop(daemon->recorder);
    yielding_free(&daemon->yielding);
    rotation_free(&daemon->rotation);
    machine_free(&daemon->machine);
    command_table_free(&daemon->table);
    server_close(&program->server);
}

int main(int argc, char **argv)
{
    static struct program program = {.daemon.lock = PTHREAD_MUTEX_INITIALIZER};
    static char error_buffer[BUFSIZ];
    setvbuf(stderr, error_buffer, _IOLBF, sizeof(error_buffer));
    if (argc != ARGUMENT_COUNT) {
        complain("start the daemon with `sojourn meter serve`");
        return EXIT_BAD_INPUT;
    }

    prepare_process(&program);
    pthread_mutex_lock(&program.daemon.lock);
    struct error error;
    int result = start(&program, argv, &error);
    if (result == 0)
        result = serve(&program, &error);
    if (result < 0)
        complain("%s", error.message);
    finish(&program);
    return result == 0 ? 0 : EXIT_BAD_INPUT;
}
