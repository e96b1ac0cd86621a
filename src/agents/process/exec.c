/*
 * Closes the process's account at exec, keeps our libraries from programs that cannot load them,
 * and tells `sojourn` of Go programs.
 */
#include "agents/interpose.h"
#include "agents/process/go.h"
#include "base/number.h"
#include "linux/object.h"
#include "linux/preload.h"
#include "runtime/guards/guards.h"
#include "runtime/private.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

/* Declared for glibc before 2.34. */
/* NOLINTNEXTLINE(readability-redundant-declaration) */
int execveat(int folder, const char *path, char *const argv[], char *const envp[], int flags);

DEFINE_NEXT(execve)
DEFINE_NEXT(execvpe)
DEFINE_NEXT(fexecve)
DEFINE_NEXT(execveat)

/* These are called after fork and in signal handlers, where the loader's lock may be held. */
__attribute__((constructor)) static void prepare(void)
{
    int saved_errno = errno;
    next_execve();
    next_execvpe();
    next_fexecve();
    preload_note_loader();
    errno = saved_errno;
}

struct start {
    const char *program; /* Empty to run the descriptor itself. */
    bool search;
    char *const *argv;
    int descriptor;                 /* AT_FDCWD unless it is for fexecve or execveat. */
    __typeof__(posix_spawn) *spawn; /* NULL for an exec. */
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
    bool is_execveat;
    int flags;
};

static int call_libc(const void *context, char *const *environment)
{
    const struct start *start = context;
    if (start->spawn)
        return start->spawn(start->pid, start->program, start->actions, start->attributes,
                            start->argv, environment);

    sjp_process_ending(ENDING_EXEC, 0);
    int result;
    if (start->is_execveat)
        result = next_execveat()(start->descriptor, start->program, start->argv, environment,
                                 start->flags);
    else if (start->descriptor != AT_FDCWD)
        result = next_fexecve()(start->descriptor, start->argv, environment);
    else
        result = (start->search ? next_execvpe() : next_execve())(start->program, start->argv,
                                                                  environment);
    sjp_exec_failed();
    return result;
}

static int start_as_given(const struct start *start, char *const *environment)
{
    bool has_path = start->descriptor == AT_FDCWD && may_call_kernel();
    return go_start(&(struct go_launch){has_path ? start->program : NULL, start->search,
                                        start->spawn, start->pid, start->actions, call_libc, start},
                    environment);
}

enum verdict {
    OUT_OF_REACH, /* It would be entered, but for its user, root or seccomp filter. */
    UNSUITED,
    SUITED,
};

struct inquiry {
    const struct start *start;
    const char *setting;
    enum verdict verdict;
};

static void judge(void *context)
{
    struct inquiry *inquiry = context;
    const struct start *start = inquiry->start;
    int saved_errno = errno;

    char path[PRELOAD_PATH_BYTES + sizeof(struct figure) + sizeof("/proc/self/fd//")];
    const char *program = start->program;
    if (start->descriptor != AT_FDCWD && *program != '/' && strlen(program) < PRELOAD_PATH_BYTES) {
        char *end = stpcpy(stpcpy(path, "/proc/self/fd/"), format_integer(start->descriptor).text);
        stpcpy(stpcpy(end, *program ? "/" : ""), program);
        program = path;
    }

    if (sjp_folder_is_in_reach() && preload_is_readable(inquiry->setting))
        inquiry->verdict =
            preload_suits(inquiry->setting, program, start->search) ? SUITED : UNSUITED;
    errno = saved_errno;
}

static int start_program(const struct start *start, char *const *environment)
{
    struct inquiry inquiry = {start, preload_find_setting(environment), OUT_OF_REACH};
    if (!inquiry.setting || !start->program)
        return start_as_given(start, environment);
    sjp_on_own_stack(judge, &inquiry);
    if (inquiry.verdict == SUITED)
        return start_as_given(start, environment);

    size_t count = 0;
    while (environment[count])
        count++;
    char *theirs = alloca(strlen(inquiry.setting) + 1);
    preload_remove_ours(theirs, inquiry.setting);
    char **copy = alloca((count + 1) * sizeof(*copy));
    for (size_t i = 0; i <= count; i++)
        copy[i] = environment[i] == inquiry.setting ? theirs : environment[i];

    int lost = inquiry.verdict == OUT_OF_REACH;
    sjp_count_lost_processes(lost);
    int result = start_as_given(start, copy);
    sjp_count_lost_processes(result ? -lost : 0);
    return result;
}

static int exec_program(const char *program, bool search, char *const *argv,
                        char *const *environment)
{
    return start_program(&(struct start){program, search, argv, AT_FDCWD}, environment);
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
    return start_program(&(struct start){"", false, argv, descriptor}, envp);
}

EXPORTED int execveat(int folder, const char *path, char *const argv[], char *const envp[],
                      int flags)
{
    return start_program(&(struct start){path, false, argv, folder, .is_execveat = true, flags},
                         envp);
}

/*
 * Callers of the older posix_spawn expect a file without "#!" to be given to the shell, and those
 * of the newer do not. dlsym may give either, so each is asked for by its version.
 */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_SPAWN(wrapper, name, at, version, search)                                        \
    EXPORTED __typeof__(posix_spawn) wrapper;                                                   \
    __asm__(".symver " #wrapper ", " #name at version);                                         \
    int wrapper(pid_t *pid, const char *program, const posix_spawn_file_actions_t *actions,     \
                const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])    \
    {                                                                                           \
        static void *found;                                                                     \
        if (!LOAD(found))                                                                       \
            STORE(found, find_spawn(#name, version));                                           \
        return start_program(&(struct start){program, search, argv, AT_FDCWD, LOAD(found), pid, \
                                             actions, attributes},                              \
                             envp);                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* Another interposer's has no version, and comes before libc's. */
static void *find_spawn(const char *name, const char *version)
{
    void *next = dlsym(RTLD_NEXT, name);
    void *versioned = dlvsym(RTLD_NEXT, name, version);
    struct loaded_object object;
    bool is_libc = object_find((uintptr_t)versioned, &object) &&
                   (uintptr_t)next - object.start < object.end - object.start;
    return is_libc ? versioned : next;
}

#ifdef __x86_64__
DEFINE_SPAWN(sjp_old_spawn, posix_spawn, "@", "GLIBC_2.2.5", false)
DEFINE_SPAWN(sjp_old_spawnp, posix_spawnp, "@", "GLIBC_2.2.5", true)
#define SPAWN_VERSION "GLIBC_2.15"
#else
#define SPAWN_VERSION "GLIBC_2.17"
#endif
DEFINE_SPAWN(sjp_spawn, posix_spawn, "@@", SPAWN_VERSION, false)
DEFINE_SPAWN(sjp_spawnp, posix_spawnp, "@@", SPAWN_VERSION, true)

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
