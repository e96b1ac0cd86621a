#include "session/witness.h"

#include "linux/task.h"
#include "session/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_WITHIN_MS = 1000,
    CHILD_CHECK_MS = 50,
};

/* Any other request is the number of a signal, and gets an answer. */
enum {
    REQUEST_WAKE = NSIG,
    REQUEST_NO_WAKE
};

/* Lasts until the next request. It may signal more than once, as we may not have stopped yet. */
static void wake_with_child(pid_t parent, pid_t child)
{
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, CHILD_CHECK_MS) == 0) {
        struct task_status status;
        if (!task_status(child, &status) || (status.state != 'T' && status.state != 't'))
            kill(parent, SIGCONT);
    }
}

static _Noreturn void serve(int channel, pid_t parent, pid_t child)
{
    /* Under our name, `pkill sojourn` would reach it and look like a signal to the group. */
    prctl(PR_SET_NAME, WITNESS_NAME);
    memset(program_invocation_name, '-', strlen(program_invocation_name));
    dup2(channel, STDIN_FILENO);
    closefrom(STDOUT_FILENO);

    for (unsigned char request; read(STDIN_FILENO, &request, 1) == 1;) {
        if (request == REQUEST_WAKE)
            wake_with_child(parent, child);
        if (request >= NSIG)
            continue;

        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, request);
        bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0}) == request;
        send(STDIN_FILENO, &seen, sizeof(seen), MSG_NOSIGNAL);
    }
    _exit(0);
}

static bool ask(const struct witness *witness, int request)
{
    return witness->pid > 0 &&
           send(witness->channel, &(unsigned char){request}, 1, MSG_NOSIGNAL | MSG_DONTWAIT) == 1;
}

void witness_start(struct witness *witness, pid_t child)
{
    pid_t parent = getpid();
    witness->pid = fork_with_channel(&witness->channel);
    if (witness->pid == 0)
        serve(witness->channel, parent, child);
}

bool witness_saw(const struct witness *witness, int signal, bool guess)
{
    if (witness->pid <= 0)
        return guess;
    bool seen;
    while (recv(witness->channel, &seen, sizeof(seen), MSG_DONTWAIT) > 0)
        continue; /* An answer that came too late. */

    struct pollfd answer = {witness->channel, POLLIN, 0};
    if (!ask(witness, signal) || poll(&answer, 1, ANSWER_WITHIN_MS) != 1 ||
        read(witness->channel, &seen, sizeof(seen)) != 1)
        return guess;
    return seen;
}

void witness_wake_with_child(const struct witness *witness, bool wanted)
{
    ask(witness, wanted ? REQUEST_WAKE : REQUEST_NO_WAKE);
}

void witness_stop(struct witness *witness)
{
    if (witness->pid <= 0)
        return;
    close(witness->channel);
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
    *witness = (struct witness){0};
}
