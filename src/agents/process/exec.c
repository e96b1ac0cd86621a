/*
 * Closes the process's account at exec, keeps our libraries from programs that cannot load them,
 * and tells `sojourn` of Go programs.
 */
#include "agents/interpose.h"
#include "agents/process/go.h"
#include "agents/process/sandbox.h"
#include "linux/preload.h"
#include "runtime/private.h"

#include <alloca.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

DEFINE_NEXT(execve)
DEFINE_NEXT(execvpe)
DEFINE_NEXT(fexecve)
DEFINE_NEXT(posix_spawn)
DEFINE_NEXT(posix_spawnp)

/* These are called after fork and in signal handlers, where the loader's lock may be held. */
__attribute__((constructor)) static void prepare(void)
{
    next_execve();
    next_execvpe();
    next_fexecve();
}

struct start {
    const char *program; /* NULL with a descriptor. */
    bool search;
    char *const *argv;
    int descriptor;
    bool spawns;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int call_libc(const void *context, char *const *environment)
{
    const struct start *start = context;
    if (start->spawns)
        return (start->search ? next_posix_spawnp()
                              : next_posix_spawn())(start->pid, start->program, start->actions,
                                                    start->attributes, start->argv, environment);
    sjp_process_ending(ENDING_EXEC, 0);
    int result = start->descriptor >= 0
                     ? next_fexecve()(start->descriptor, start->argv, environment)
                     : (start->search ? next_execvpe() : next_execve())(start->program, start->argv,
                                                                        environment);
    sjp_exec_failed();
    return result;
}

static int start_as_given(const struct start *start, char *const *environment)
{
    return go_start(&(struct go_launch){LOAD(sandboxed) ? NULL : start->program, start->search,
                                        start->spawns, start->pid, start->actions, call_libc,
                                        start},
                    environment);
}

static int start_program(const struct start *start, char *const *environment)
{
    size_t count = 0;
    const char *setting = NULL;
    for (; environment && environment[count]; count++) {
        if (strncmp(environment[count], PRELOAD_SETTING, strlen(PRELOAD_SETTING)) == 0)
            setting = environment[count];
    }
    int saved_errno = errno;
    bool suits =
        !setting || (!LOAD(sandboxed) && preload_suits(setting, start->program, start->search));
    errno = saved_errno;
    if (suits)
        return start_as_given(start, environment);
    char *theirs = alloca(strlen(setting) + 1);
    preload_remove_ours(theirs, setting);
    char **copy = alloca((count + 1) * sizeof(*copy));
    for (size_t i = 0; i <= count; i++)
        copy[i] = environment[i] == setting ? theirs : environment[i];
    return start_as_given(start, copy);
}

static int exec_program(const char *program, bool search, char *const *argv,
                        char *const *environment)
{
    return start_program(&(struct start){program, search, argv, -1}, environment);
}

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return exec_program(path, false, argv, envp);
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return exec_program(path, false, argv, environ);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return exec_program(file, true, argv, environ);
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return exec_program(file, true, argv, envp);
}

EXPORTED int fexecve(int descriptor, char *const argv[], char *const envp[])
{
    if (descriptor < 0)
        return next_fexecve()(descriptor, argv, envp);
    return start_program(&(struct start){NULL, false, argv, descriptor}, envp);
}

EXPORTED int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                         const posix_spawnattr_t *attributes, char *const argv[],
                         char *const envp[])
{
    return start_program(&(struct start){path, false, argv, -1, true, pid, actions, attributes},
                         envp);
}

EXPORTED int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                          const posix_spawnattr_t *attributes, char *const argv[],
                          char *const envp[])
{
    return start_program(&(struct start){file, true, argv, -1, true, pid, actions, attributes},
                         envp);
}

enum listed_form {
    LISTED_PLAIN,
    LISTED_SEARCHING,
    LISTED_WITH_ENVIRONMENT
};

/* libc's execl family does not go through the symbols above. */
static int exec_listed(enum listed_form form, const char *path, const char *first,
                       va_list arguments)
{
    va_list counting;
    va_copy(counting, arguments);
    size_t count = 1;
    while (va_arg(counting, char *))
        count++;
    va_end(counting);
    char **argv = alloca((count + 1) * sizeof(*argv));
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(arguments, char *);
    return exec_program(path, form == LISTED_SEARCHING, argv,
                        form == LISTED_WITH_ENVIRONMENT ? va_arg(arguments, char **) : environ);
}

#define DEFINE_LISTED(name, form)                               \
    EXPORTED int name(const char *path, const char *first, ...) \
    {                                                           \
        va_list arguments;                                      \
        va_start(arguments, first);                             \
        int result = exec_listed(form, path, first, arguments); \
        va_end(arguments);                                      \
        return result;                                          \
    }

DEFINE_LISTED(execl, LISTED_PLAIN)
DEFINE_LISTED(execlp, LISTED_SEARCHING)
DEFINE_LISTED(execle, LISTED_WITH_ENVIRONMENT)
