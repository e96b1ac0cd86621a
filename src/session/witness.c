#include "session/witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ANSWER_WITHIN_MS = 1000
};

static _Noreturn void serve(int channel)
{
    /* Under our name, `pkill sojourn` would reach it and look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    memset(program_invocation_name, '-', strlen(program_invocation_name));
    dup2(channel, STDIN_FILENO);
    closefrom(STDOUT_FILENO);
    for (unsigned char signal; read(STDIN_FILENO, &signal, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, signal);
        bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0}) == signal;
        send(STDIN_FILENO, &seen, sizeof(seen), MSG_NOSIGNAL);
    }
    _exit(0);
}

void witness_start(struct witness *witness)
{
    int channel[2];
    *witness = (struct witness){0};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return;
    *witness = (struct witness){fork(), channel[0]};
    if (witness->pid == 0)
        serve(channel[1]);
    close(channel[1]);
    if (witness->pid < 0)
        close(channel[0]);
}

bool witness_saw(const struct witness *witness, int signal, bool guess)
{
    if (witness->pid <= 0)
        return guess;
    bool seen;
    while (recv(witness->channel, &seen, sizeof(seen), MSG_DONTWAIT) > 0)
        continue; /* An answer that came too late. */
    unsigned char question = (unsigned char)signal;
    struct pollfd answer = {witness->channel, POLLIN, 0};
    if (send(witness->channel, &question, 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1 ||
        poll(&answer, 1, ANSWER_WITHIN_MS) != 1 || read(witness->channel, &seen, sizeof(seen)) != 1)
        return guess;
    return seen;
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
