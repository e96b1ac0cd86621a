/*
 * Go prints its trace on stderr, and only our pipe takes it out again. So a program that is about
 * to start with another stderr gets GODEBUG as the user had it. This may run after vfork.
 */
#include "agents/chain.h"
#include "agents/interpose.h"
#include "base/number.h"
#include "segment/go_trace.h"

#include <alloca.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SETTINGS "GODEBUG="
#define PIPE GO_PIPE_VARIABLE "="

/* The copy is made on the stack. */
enum {
    VARIABLE_LIMIT = 2048,
    SETTINGS_LIMIT_BYTES = 1024
};

typedef int executor(const char *path, char *const argv[], char *const variables[]);

DEFINE_NEXT(execve)
DEFINE_NEXT(execvpe)

/* After a fork the loader's lock may be held for good. */
__attribute__((constructor)) static void prepare(void)
{
    next_execve();
    next_execvpe();
}

static const char *value_in(char *const *variables, const char *lead)
{
    for (; variables && *variables; variables++) {
        if (strncmp(*variables, lead, strlen(lead)) == 0)
            return *variables + strlen(lead);
    }
    return NULL;
}

static bool would_leak(char *const *variables)
{
    const char *pipe = value_in(variables, PIPE);
    const char *settings = pipe ? value_in(variables, SETTINGS) : NULL;
    size_t length = settings ? strlen(settings) : 0;
    struct stat status;
    return length >= strlen(GO_TRACE_SETTING) && length < SETTINGS_LIMIT_BYTES &&
           strcmp(settings + length - strlen(GO_TRACE_SETTING), GO_TRACE_SETTING) == 0 &&
           fstat(STDERR_FILENO, &status) == 0 &&
           !(S_ISFIFO(status.st_mode) && (int64_t)status.st_ino == number_scan(&pipe));
}

static int execute_untraced(executor *execute, const char *path, char *const argv[],
                            char *const variables[])
{
    size_t count = 0;
    while (variables[count])
        count++;
    if (count > VARIABLE_LIMIT)
        return execute(path, argv, variables);
    const char *settings = value_in(variables, SETTINGS) - strlen(SETTINGS);
    size_t length = strlen(settings) - strlen(GO_TRACE_SETTING);
    char users[sizeof(SETTINGS) + SETTINGS_LIMIT_BYTES];
    memcpy(users, settings, length);
    users[length - 1] = '\0';
    char **copy = alloca((count + 1) * sizeof(*copy));
    char **next = copy;
    for (size_t i = 0; i < count; i++) {
        if (variables[i] == settings && length > strlen(SETTINGS))
            *next++ = users;
        else if (variables[i] != settings && strncmp(variables[i], PIPE, strlen(PIPE)) != 0)
            *next++ = variables[i];
    }
    *next = NULL;
    return execute(path, argv, copy);
}

/* The process agent sends the rest of the exec family through these two. */
int gc_execve(const char *path, char *const argv[], char *const envp[])
{
    return would_leak(envp) ? execute_untraced(next_execve(), path, argv, envp)
                            : next_execve()(path, argv, envp);
}

int gc_execvpe(const char *file, char *const argv[], char *const envp[])
{
    return would_leak(envp) ? execute_untraced(next_execvpe(), file, argv, envp)
                            : next_execvpe()(file, argv, envp);
}

/* NOLINTBEGIN(readability-redundant-declaration) */
__typeof__(execve) execve YIELDS_TO_PROCESS_AGENT(gc_execve);
__typeof__(execvpe) execvpe YIELDS_TO_PROCESS_AGENT(gc_execvpe);
/* NOLINTEND(readability-redundant-declaration) */
