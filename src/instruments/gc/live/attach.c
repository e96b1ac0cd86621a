#include "instruments/gc/live/attach.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "instruments/gc/logs/scan.h"
#include "linux/task.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#define LOOK_NS (20 * NS_PER_MS)

/* Known by the start of a mapped file's name. Libraries come before the programs that load them. */
static const struct runtime {
    const char *file;
    const char *name;
    const struct gc_attacher *attacher;
} runtimes[] = {
    {"libjvm.so", "jvm", &jvm_attacher}, {"libpython3", "python", &python_attacher},
    {"libruby", "ruby", &ruby_attacher}, {"python", "python", &python_attacher},
    {"ruby", "ruby", &ruby_attacher},
};

static int find_runtime(int64_t pid, const struct runtime **found, char binary[PATH_MAX],
                        struct error *error)
{
    FILE *maps = fopen(task_path(pid, 0, "maps").text, "re");
    if (!maps)
        return FAIL(error, errno, "cannot look into process %d: %s; attach as its user or as root",
                    (int)pid, strerror(errno));
    const struct runtime *best = runtimes + COUNT_OF(runtimes);
    for (char line[2 * PATH_MAX]; fgets(line, sizeof(line), maps);) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strstr(line, " r-xp ") ? strchr(line, '/') : NULL;
        for (const struct runtime *runtime = runtimes; path && runtime < best; runtime++) {
            if (begins_with(strrchr(path, '/') + 1, runtime->file)) {
                best = runtime;
                text_copy(binary, PATH_MAX, path);
            }
        }
    }
    fclose(maps);
    if (best == runtimes + COUNT_OF(runtimes))
        return FAIL(error, ENOTSUP,
                    "process %d is no JVM, CPython or Ruby; start other runtimes with `sojourn gc "
                    "-- COMMAND`",
                    (int)pid);
    *found = best;
    return 0;
}

static bool is_alive(int64_t pid, const struct task_status *at_first)
{
    struct task_status status;
    return task_status(pid, &status) && status.born_tick == at_first->born_tick &&
           (status.state != 'Z' || status.threads > 1);
}

static void describe(struct profile *profile, int64_t pid, const struct task_status *status)
{
    char words[PATH_MAX];
    ssize_t size = file_read(task_path(pid, 0, "cmdline").text, words, sizeof(words));
    char *command = size > 0 ? text_join_command(words, size) : NULL;
    const struct run *run = profile_add_run(profile, command, UNKNOWN);
    free(command);
    struct process *process = run ? PROFILE_ADD(profile, processes) : NULL;
    if (!process)
        return;
    process->run = 0;
    process->host = run->host;
    process->pid = pid;
    process->name = profile_text(profile, status->name);
    process->command = run->command;
    process->start_ns = 0;
}

/* They stay blocked, so that the program is put back and the report written. */
static sigset_t hold_stop_signals(void)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        sigaddset(&set, stops[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return set;
}

int gc_attach(const struct gc_attachment *attachment, struct profile *profile, struct error *error)
{
    int64_t pid = attachment->pid;
    struct task_status status;
    if (!task_status(pid, &status) || !is_alive(pid, &status))
        return FAIL(error, ESRCH, "there is no process %d", (int)pid);
    const struct runtime *runtime = NULL;
    char binary[PATH_MAX];
    int result = find_runtime(pid, &runtime, binary, error);
    if (result < 0)
        return result;
    describe(profile, pid, &status);
    if (profile->out_of_memory)
        return FAIL(error, ENOMEM, "out of memory");
    sigset_t stops = hold_stop_signals();
    struct gc_findings findings = {attachment->listener};
    void *state = runtime->attacher->start(pid, binary, &findings, error);
    if (!state) {
        profile_free(&findings.profile);
        return -EIO;
    }
    int64_t epoch_ns = clock_now_ns();
    profile->runs.items[0].started_unix_ns = clock_read_ns(CLOCK_REALTIME);
    attachment->on_attached(attachment->listener.context, runtime->name);
    int64_t deadline_ns = attachment->duration_ns ? epoch_ns + attachment->duration_ns : INT64_MAX;
    while (sigtimedwait(&stops, NULL, &(struct timespec){0, LOOK_NS}) < 0 &&
           is_alive(pid, &status) && clock_now_ns() < deadline_ns) {
        runtime->attacher->read(state);
        gc_findings_tell(&findings, false);
        attachment->on_rest(attachment->listener.context);
    }
    runtime->attacher->stop(state, profile);
    profile->runs.items[0].elapsed_ns = clock_now_ns() - epoch_ns;
    profile->processes.items[0].elapsed_ns = profile->runs.items[0].elapsed_ns;
    if (is_alive(pid, &status))
        profile->processes.items[0].end = profile_text(profile, END_RUNNING);
    gc_findings_tell(&findings, true);
    gc_findings_deliver(&findings, profile, epoch_ns);
    profile_free(&findings.profile);
    return profile->out_of_memory ? FAIL(error, ENOMEM, "out of memory") : 0;
}
