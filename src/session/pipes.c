#include "session/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    READER_POLL_MS = 20,
    STALL_MS = 500,
};

static const int ending[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

static struct {
    int descriptor;
    sigset_t watched;
    struct sigaction former[COUNT_OF(ending)];
    volatile sig_atomic_t signal;
    volatile sig_atomic_t gave_up;
} watch;

static bool is_told_to_end(void)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        struct sigaction action;
        if (sigismember(&pending, ending[i]) && sigaction(ending[i], NULL, &action) == 0 &&
            action.sa_handler != SIG_IGN)
            return true;
    }
    return false;
}

int pipe_open(const char *path, bool fifo)
{
    int descriptor;
    while ((descriptor = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)) < 0 && fifo &&
           errno == ENXIO) {
        if (is_told_to_end()) {
            errno = EINTR;
            return -1;
        }
        poll(NULL, 0, READER_POLL_MS);
    }

    if (descriptor >= 0)
        fcntl(descriptor, F_SETFL, 0);
    return descriptor;
}

static void give_up_if_stalled(int signal)
{
    int saved_errno = errno;
    watch.signal = signal;
    if (poll(&(struct pollfd){watch.descriptor, POLLOUT}, 1, STALL_MS) == 0) {
        int unwritable = open("/dev/null", O_RDONLY | O_CLOEXEC);
        watch.gave_up = dup3(unwritable, watch.descriptor, O_CLOEXEC) >= 0;
        close(unwritable);
    }
    errno = saved_errno;
}

void pipe_watch_begin(int descriptor)
{
    watch.descriptor = descriptor;
    watch.signal = watch.gave_up = 0;
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);

    sigemptyset(&watch.watched);
    const struct sigaction action = {.sa_handler = give_up_if_stalled, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        sigaction(ending[i], NULL, &watch.former[i]);
        if (sigismember(&blocked, ending[i]) && watch.former[i].sa_handler != SIG_IGN) {
            sigaction(ending[i], &action, NULL);
            sigaddset(&watch.watched, ending[i]);
        }
    }
    pthread_sigmask(SIG_UNBLOCK, &watch.watched, NULL);
}

bool pipe_watch_end(void)
{
    pthread_sigmask(SIG_BLOCK, &watch.watched, NULL);
    for (size_t i = 0; i < COUNT_OF(ending); i++) {
        if (sigismember(&watch.watched, ending[i]))
            sigaction(ending[i], &watch.former[i], NULL);
    }
    if (watch.signal)
        raise(watch.signal);
    return watch.gave_up;
}
