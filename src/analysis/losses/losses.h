/*
 * The largest losses of time, each summed over the threads and ranks that suffered it. No two of
 * them are the same time. Where the profile has bottlenecks, a wait for other threads is no loss,
 * since the bottlenecks name what those threads were doing.
 */
#pragma once

#include "analysis/locks/ranking.h"
#include "model/ops/filter.h"

enum {
    LOSS_LIMIT = 5
};

/* Each with the members of struct loss that it sets. */
enum loss_kind {
    LOSS_IN_REGION,  /* In one state: region, whole_ns. For gc also count and longest_ns. */
    LOSS_GC,         /* Outside regions: name, count, longest_ns. */
    LOSS_RUN_QUEUE,  /* Outside regions: name, rival. For RIVAL_ITSELF, runnable and CPUs' count. */
    LOSS_STANDSTILL, /* No thread was awake: name. */
    LOSS_IDLE_WORKERS, /* name, count, whole_ns */
    LOSS_LOCK,         /* lock */
    LOSS_BARRIER,      /* lock, and the imbalance that caused it if that is known. */
    LOSS_IMBALANCE,    /* imbalance, and mirror if ranks wait for it in a region. */
    LOSS_STEPS,        /* The same, and steps. */
};

/* What had the CPUs while threads waited for one. */
enum rival {
    RIVAL_UNKNOWN,
    RIVAL_ITSELF,
    RIVAL_OTHERS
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
    enum rival rival;
    double runnable; /* Threads, on average. */
    struct ranked_lock lock;
    const struct imbalance *imbalance;
    const struct imbalance *mirror;
    const struct step_imbalance *steps;
    bool mirror_waits;  /* Else it is not known which of the two is the cause. */
    bool is_bottleneck; /* The bottlenecks count some of this time too. */
};

/* What the wall-clock samples say of a group of regions, without those inside it. */
struct sampled {
    int64_t bottleneck_ns[STATE_COUNT];
    int64_t dependent_ns; /* Asleep until another thread had work for it, or had done its own. */
    int64_t parallel_ns;  /* In MPI or at a barrier, and not waiting for a CPU. */
};

/* Set the first four members, and zero the rest. */
struct losses {
    const struct groups *groups;
    const struct filter *filter; /* Or NULL. Of its parts, `thread` has been applied already. */
    bool only_news;              /* Leaves out those that add nothing to a bottleneck's line. */
    bool only_imbalance;

    size_t count;
    struct loss items[LOSS_LIMIT]; /* Largest first. They point into the groups and the profile. */
    struct sampled *sampled;       /* For the finders: by group of regions, then outside them. */
};

/* False without memory. */
bool losses_find(struct losses *losses);

/*
 * The bottlenecks of merged ranks are a mean over them, so those that wait hide the one they wait
 * for. This gives the time of such a wait to its cause. It needs the profile's imbalance.
 */
void profile_blame_slowest_ranks(struct profile *profile);

/* For the finders. Whether a loss of this size would be listed. */
bool losses_admit(const struct losses *losses, int64_t ns);
void losses_add(struct losses *losses, struct loss loss);

/* Of one of the profile's regions, or with UNKNOWN of the time outside them. */
struct sampled *losses_sampled(const struct losses *losses, int64_t region);

/* Whether the first of these regions has the second's path, and then more. */
bool loss_lies_inside(const struct profile *profile, int64_t inner, int64_t outer);

/* Whether the loss at a barrier includes this one, which then needs no line of its own. */
bool barrier_tells_of(const struct losses *losses, const struct imbalance *row);

/* Each adds the losses that one instrument knows of. */
void find_waiting_losses(struct losses *losses);
void find_lock_losses(struct losses *losses);
void find_imbalance_losses(struct losses *losses);
void find_gc_losses(struct losses *losses);
