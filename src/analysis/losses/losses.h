/* The largest losses of time. Each is summed over the threads and ranks that suffered it. */
#pragma once

#include "analysis/locks/ranking.h"

enum {
    LOSS_LIMIT = 5
};

/* Each with the members of struct loss that it sets. */
enum loss_kind {
    LOSS_IN_REGION,    /* In one state: region, whole_ns. For gc also count and longest_ns. */
    LOSS_GC,           /* Outside regions: name, count, longest_ns. */
    LOSS_RUN_QUEUE,    /* Outside regions: name. If it crowded itself: runnable, count of CPUs. */
    LOSS_STANDSTILL,   /* No thread was awake: name. */
    LOSS_IDLE_WORKERS, /* name, count, whole_ns */
    LOSS_LOCK,         /* lock */
    LOSS_BARRIER,      /* lock, and the imbalance that caused it if that is known. */
    LOSS_IMBALANCE,    /* imbalance, and its mirror if it has one. */
    LOSS_STEPS,        /* steps */
};

struct loss {
    enum loss_kind kind;
    enum state state;
    int64_t ns;
    int64_t whole_ns; /* All the time of that region, or those threads. */
    const char *name; /* Of a program, or of threads. */
    int64_t region;
    int64_t count;
    int64_t longest_ns;
    double runnable; /* Threads, on average. */
    struct ranked_lock lock;
    const struct imbalance *imbalance;
    const struct imbalance *mirror;
    const struct step_imbalance *steps;
};

/* Largest first. They point into the groups and their profile. */
struct losses {
    const struct groups *groups;
    size_t count;
    struct loss items[LOSS_LIMIT];
};

void losses_find(struct losses *losses, const struct groups *groups);

/* For the finders. Whether a loss of this size would be listed. */
bool losses_admit(const struct losses *losses, int64_t ns);
void losses_add(struct losses *losses, struct loss loss);

/* Whether the first of these regions has the second's path, and then more. */
bool loss_lies_inside(const struct profile *profile, int64_t inner, int64_t outer);

/* Whether the loss at a barrier includes this one, which then needs no line of its own. */
bool barrier_tells_of(const struct losses *losses, const struct imbalance *row);

/* Each adds the losses that one instrument knows of. */
void find_waiting_losses(struct losses *losses);
void find_lock_losses(struct losses *losses);
void find_imbalance_losses(struct losses *losses);
void find_gc_losses(struct losses *losses);
