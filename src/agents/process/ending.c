/* Closes the process's account at exit and at exec. */
#include "agents/interpose.h"
#include "runtime/private.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

DEFINE_NEXT(_exit)
DEFINE_NEXT(execve)
DEFINE_NEXT(execv)
DEFINE_NEXT(execvp)
DEFINE_NEXT(execvpe)
DEFINE_NEXT(fexecve)

static void on_process_exit(int status, void *unused)
{
    (void)unused;
    sjp_process_ending(ENDING_EXIT, status & 0xff);
}

__attribute__((constructor)) static void prepare(void)
{
    /* Registered this early, it runs after the program's own handlers and destructors. */
    on_exit(on_process_exit, NULL);
    /* These are called after fork and in signal handlers, where the loader's lock may be held. */
    next__exit();
    next_execve();
    next_execv();
    next_execvp();
    next_execvpe();
    next_fexecve();
}

EXPORTED void _exit(int status)
{
    on_process_exit(status, NULL);
    next__exit()(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status)
{
    _exit(status);
}

static int exec_failed(int result)
{
    sjp_exec_failed();
    return result;
}

#define EXEC(call) (sjp_process_ending(ENDING_EXEC, 0), exec_failed(call))

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return EXEC(next_execve()(path, argv, envp));
}

EXPORTED int execv(const char *path, char *const argv[])
{
    return EXEC(next_execv()(path, argv));
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    return EXEC(next_execvp()(file, argv));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return EXEC(next_execvpe()(file, argv, envp));
}

EXPORTED int fexecve(int descriptor, char *const argv[], char *const envp[])
{
    return EXEC(next_fexecve()(descriptor, argv, envp));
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
    if (form == LISTED_WITH_ENVIRONMENT)
        return EXEC(next_execve()(path, argv, va_arg(arguments, char **)));
    return EXEC((form == LISTED_SEARCHING ? next_execvp() : next_execv())(path, argv));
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
