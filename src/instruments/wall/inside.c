#include "instruments/wall/inside.h"

#include <stdlib.h>

struct inside {
    struct session *session;
};

struct inside *inside_open(struct session *session)
{
    struct inside *inside = calloc(1, sizeof(*inside));
    if (inside)
        inside->session = session;
    return inside;
}

void inside_close(struct inside *inside)
{
    free(inside);
}

void inside_prepare(struct inside *inside)
{
    (void)inside;
}

void inside_follow(struct inside *inside, int64_t pid)
{
    (void)inside, (void)pid;
}

void inside_forget(struct inside *inside, int64_t pid)
{
    (void)inside, (void)pid;
}

void inside_set_period(struct inside *inside, int64_t period_ns)
{
    (void)inside, (void)period_ns;
}

void inside_drain(struct inside *inside, cpu_sample_taker *take, void *context)
{
    (void)inside, (void)take, (void)context;
}

bool inside_doing(struct inside *inside, int64_t pid, int64_t tid, struct thread_doing *doing)
{
    (void)inside, (void)pid, (void)tid, (void)doing;
    return false;
}

int64_t inside_waker(struct inside *inside, int64_t pid, uint64_t futex_address)
{
    (void)inside, (void)pid, (void)futex_address;
    return UNKNOWN;
}

const char *inside_why_not(struct inside *inside, int64_t pid)
{
    (void)inside, (void)pid;
    return "running threads are not sampled by this build";
}
