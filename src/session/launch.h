/*
 * The one launcher: runs a command so that it cannot tell that it was not run directly.
 *
 *   launch_begin         forks the child, which waits; tracers can now attach to `pid`
 *   launch_release       lets it exec
 *   launch_take_signals  whenever `signals` is readable, until it has ended
 *   launch_end           reaps it
 *
 * The child shares our process group and terminal, and gets the signal mask and dispositions that
 * we were given. A signal sent to us alone is passed on; one sent to the whole group is not, as the
 * child has its own. From launch_begin on no signal but SIGKILL ends us, so the report is written.
 * We are stopped for as long as the child is.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "session/witness.h"

#include <signal.h>
#include <sys/resource.h>

enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127
};

/* Set `argv` and zero the rest. */
struct launch {
    char *const *argv;
    /* If set, runs in the child just before exec. */
    void (*prepare_child)(void *context);
    void *prepare_context;

    pid_t pid;
    int64_t ended_ns;  /* Monotonic. */
    int64_t exit_code; /* One of these two is UNKNOWN. */
    int64_t signal;
    struct rusage usage;
    bool told_to_end; /* We got an ending signal, which the child may have caught. */

    ARRAY(char *) settings;
    bool out_of_memory;
    bool ended;
    int channel;
    int signals;
    struct witness witness;
};

/* A variable's value as the child will see it, or NULL. */
const char *launch_getenv(const struct launch *launch, const char *name);
void launch_setenv(struct launch *launch, const char *name, const char *value);

/* Adds an item at the end of a variable that holds a list. */
void launch_append_env(struct launch *launch, const char *name, const char *separator,
                       const char *item);

/* As fork, but each side gets its end of a new socket pair, which closes on exec. */
pid_t fork_with_channel(int *channel);

int launch_begin(struct launch *launch, struct error *error);

/* On failure `exit_code` is 126 or 127, as for env. */
int launch_release(struct launch *launch, struct error *error);

/*
 * Closes our copies of stdin, stdout and the other descriptors that the child inherited, so that
 * whoever is at their far end sees the child close them. Ours are all close-on-exec, and stay.
 */
void launch_let_go_of_descriptors(void);

/* True once the child has ended; it stays a zombie. */
bool launch_take_signals(struct launch *launch);

/* The signals by which a user or a closed pipe asks a command to end. */
sigset_t launch_ending_signals(void);

/* Safe at any stage. Kills a child that was never released. */
void launch_end(struct launch *launch);

/* What to exit with: the child's status, or 128 + its signal. */
int launch_exit_status(const struct launch *launch);

/*
 * For `main` to return. If `status` is the latest child's death by a signal, we die of that signal
 * here, since that is what makes a shell leave a loop at Ctrl-C.
 */
int launch_exit(int status);

/* The command as a shell would read it, to free. Or NULL. */
char *launch_command_line(char *const *argv);
