/* What wall-clock sampling needs, and whether the frames of each runtime on PATH can be read. */
#include "base/check.h"

#include "instruments/wall/running/rights.h"
#include "linux/blocked.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COMMAND_NOT_FOUND = 127,
    TRIES = 3,
};

/* Of a process that shares our layout, as one that was forked does. */
static bool can_read(pid_t pid)
{
    static const char sought = 1;
    char copy;
    return process_read(pid, (uintptr_t)&sought, &copy, sizeof copy) == sizeof copy;
}

static struct finding check_waiting(void)
{
    int gate[2];
    if (pipe(gate) < 0)
        return finding_of(VERDICT_OFF, "cannot make a pipe: %m");
    pid_t child = fork();
    if (child == 0) {
        close(gate[1]);
        _exit(read(gate[0], &(char){0}, 1) != 0);
    }

    bool readable = child > 0 && can_read(child);
    close(gate[0]);
    close(gate[1]);
    if (child < 0)
        return finding_of(VERDICT_OFF, "cannot start a process: %m");
    waitpid(child, NULL, 0);

    if (readable)
        return finding_of(VERDICT_OK, "read from outside, with their causes and objects");
    return finding_of(VERDICT_OFF, "a child's memory cannot be read; that needs process_vm_readv, "
                                   "and kernel.yama.ptrace_scope 0 or 1 or CAP_SYS_PTRACE");
}

static struct finding check_running(void)
{
    struct rights rights = find_rights();
    if (!rights.timers_refusal)
        return finding_of(VERDICT_OK, "from a timer in each thread");
    if (rights.perf == PERF_KERNEL_MODE)
        return finding_of(VERDICT_OK, "from perf, in user and kernel mode");
    if (rights.perf == PERF_USER_MODE)
        return finding_of(VERDICT_LIMITED, "from perf, without time in system calls: %s",
                          rights.timers_refusal);
    return finding_of(VERDICT_OFF, "perf is denied, and there are no timers: %s",
                      rights.timers_refusal);
}

/* For programs that have no timer of ours inside. */
static struct finding from_outside(void)
{
    if (find_rights().perf == PERF_DENIED)
        return finding_of(VERDICT_LIMITED,
                          "waiting stacks only; running ones need perf_event_open, "
                          "with kernel.perf_event_paranoid 2 or less");
    return finding_of(VERDICT_OK, "running and waiting stacks");
}

/* A child reads us, since Yama treats a process's ancestors as it does strangers. */
static struct finding check_attaching(void)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        _exit(!can_read(parent));

    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return finding_of(VERDICT_OFF, "cannot start a process: %m");
    if (status != 0)
        return finding_of(VERDICT_LIMITED, "`run --pid` gets states, but no waiting stacks; those "
                                           "need kernel.yama.ptrace_scope=0 or CAP_SYS_PTRACE");
    return from_outside();
}

static bool has_function(const json_t *profile, const char *part_of_name)
{
    size_t i;
    size_t j;
    const json_t *sample;
    const json_t *name;
    json_array_foreach(json_object_get(profile, "wall_samples"), i, sample)
    {
        json_array_foreach(json_object_get(sample, "stack"), j, name)
        {
            if (json_is_string(name) && strstr(json_string_value(name), part_of_name))
                return true;
        }
    }
    return false;
}

/* Measures a short program, and looks for one of its functions in the stacks. */
static struct finding try_once(const char *program, const char *arguments, const char *function)
{
    char command[512];
    snprintf(command, sizeof command,
             "/proc/%d/exe run --no-save --format json -o /dev/fd/3 -- %s %s "
             "3>&1 >/dev/null 2>&1 </dev/null",
             getpid(), program, arguments);
    FILE *output = popen(command, "re"); /* NOLINT(cert-env33-c): the command is our own text. */
    if (!output)
        return finding_of(VERDICT_OFF, "cannot start %s: %m", program);
    json_t *profile = json_loadf(output, 0, NULL);
    int status = pclose(output);

    const char *warning =
        json_string_value(json_array_get(json_object_get(profile, "warnings"), 0));
    struct finding finding;
    if (has_function(profile, function))
        finding = finding_of(VERDICT_OK, "the functions of a trial run of %s were read", program);
    else if (WEXITSTATUS(status) == COMMAND_NOT_FOUND)
        finding = finding_of(VERDICT_OFF, "not tried, as there is no %s on PATH", program);
    else if (status != 0)
        finding = finding_of(VERDICT_OFF, "a trial run of %s failed", program);
    else
        finding = finding_of(VERDICT_LIMITED, "a trial run of %s showed only native frames. %s",
                             program, warning ? warning : "");
    json_decref(profile);
    return finding;
}

/* On a busy machine, the trial may be over before the runtime's symbols have been read. */
static struct finding try_runtime(const char *program, const char *arguments, const char *function)
{
    struct finding finding = try_once(program, arguments, function);
    for (int tries = 1; tries < TRIES && finding.verdict == VERDICT_LIMITED; tries++)
        finding = try_once(program, arguments, function);
    return finding;
}

static struct finding check_python(void)
{
    return try_runtime("python3",
                       "-c 'import time\ndef doctors_trial(): time.sleep(0.3)\n"
                       "doctors_trial()'",
                       "doctors_trial");
}

static struct finding check_ruby(void)
{
    return try_runtime("ruby", "-e 'def doctors_trial; sleep 0.3; end; doctors_trial'",
                       "doctors_trial");
}

static struct finding check_node(void)
{
    return try_runtime("node",
                       "-e '(function doctors_trial() { Atomics.wait("
                       "new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300) })()'",
                       "doctors_trial");
}

/* There may be no compiler. Without its archive of classes, a JVM runs Java for a while to start.
 */
static struct finding check_java(void)
{
    return try_runtime("java", "-Xshare:off -Xint --list-modules", "System.initPhase");
}

const struct check wall_checks[] = {
    {"waiting stacks", check_waiting},
    {"running stacks", check_running},
    {"attaching", check_attaching},
    {"Go and static code", from_outside},
    {"Python", check_python},
    {"Ruby", check_ruby},
    {"Node", check_node},
    {"Java", check_java},
    {0},
};
