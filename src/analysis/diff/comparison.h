/*
 * Two sets of runs side by side. Regions are matched by path and locks by name, each summed over
 * the threads and processes of a run. Only those sums are kept, so a side may have many runs.
 *
 * The whole run is explained by its critical path, which is what its bottlenecks add up to. They
 * are matched by state, cause and function. Objects are no part of that, since ports and temporary
 * files differ from run to run.
 *
 * A run with no more busy threads than CPUs can wait for a CPU only because of other programs. If
 * every run is like that, those waits are left out: they are most of a shared machine's noise.
 */
#pragma once

#include "base/map.h"
#include "model/profile.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

enum subject {
    SUBJECT_RUN,
    SUBJECT_REGION,
    SUBJECT_LOCK,
    SUBJECT_BOTTLENECK,
    /* These only explain the others. */
    SUBJECT_PATH,           /* The run's elapsed time by state. */
    SUBJECT_LOCK_IN_REGION, /* Or in one inside it. */
    SUBJECT_FUNCTION,       /* Its own sampled time. */
    SUBJECT_OBJECT,         /* A bottleneck's part that waited on one object, */
    SUBJECT_COUNTED,        /* or that lay in a region or lock, whose calls are counted. */
    SUBJECT_COUNT
};

#define VERDICTS(X)           \
    X(SAME, "same")           \
    X(SLOWER, "slower")       \
    X(FASTER, "faster")       \
    X(NOISE, "noise")         \
    X(TOO_SMALL, "too small") \
    X(ADDED, "added")         \
    X(REMOVED, "removed")

#define VERDICT_IDENTIFIER(identifier, name) VERDICT_##identifier,
enum verdict {
    VERDICTS(VERDICT_IDENTIFIER) VERDICT_COUNT
};
#undef VERDICT_IDENTIFIER

extern const char *const verdict_names[VERDICT_COUNT];

struct amount {
    int64_t ns;            /* What is compared: a run's elapsed time, else a sum over threads. */
    int64_t count;         /* Of calls or waits. */
    struct breakdown time; /* Summed over threads. */
    int64_t ready_ns;      /* The part of `ns` that waited for a CPU, or that is left out of it. */
};

/* A state whose time moved the way that its subject did. */
struct reason {
    enum state state;          /* STATE_LOCK stands for spinning too. */
    int64_t ns;                /* 0 if there is no such reason. */
    const struct change *lock; /* The one behind most of a lock wait. Or NULL. */
    const struct change
        *culprit; /* The inner region, function or bottleneck with most of it. Or NULL. */
};

struct change {
    enum subject subject;
    int64_t parent;       /* An earlier region, or the run. */
    const char *name;     /* Of a bottleneck, the call that waits. May be NULL, as may the next. */
    const char *function; /* Of a bottleneck, and of a lock without a name: where the wait is. */
    bool in_kernel;
    enum state state; /* Of a bottleneck. */
    enum cause cause;
    int64_t link; /* For SUBJECT_COUNTED: the change of the region or lock. */
    int depth;
    /* One for each run, up to the last that had the subject. */
    ARRAY(struct amount) runs[SIDE_COUNT];

    /* Set by comparison_judge. */
    struct amount typical[SIDE_COUNT];
    int64_t rise_ns;
    double percent;   /* NaN where there was nothing before, or is nothing now to compare. */
    int64_t noise_ns; /* UNKNOWN without repeated runs. */
    enum verdict verdict;
    bool fails;
    const struct change *object;  /* Of a bottleneck: what accounts for most of it, or NULL; */
    const struct change *counted; /* and likewise the region or the lock. */
    bool explained;               /* It moved, came or went, and so has reasons. */
    struct reason reasons[2];
    int64_t first_child;
    int64_t next_sibling;
};

typedef ARRAY(int64_t) change_list;

enum {
    WHOLE_RUN, /* The first changes. */
    CRITICAL_PATH
};

enum stack_source {
    STACKS_OF_PATH,
    STACKS_OF_SAMPLES
};

/* A box of the differential flame graph. */
struct compared_frame {
    enum stack_source source;
    int64_t parent;   /* An earlier frame, or UNKNOWN. */
    const char *name; /* NULL for the wait that ends a stack, which has the next two. */
    enum state state;
    enum cause cause;
    int64_t own_ns[SIDE_COUNT]; /* Without its children's, and summed over the side's runs. */
};

/* What the reader should know before trusting the figures. */
struct caveat {
    enum {
        CAVEAT_SIGNAL,     /* path, figure */
        CAVEAT_STATUS,     /* path, figure */
        CAVEAT_DROP,       /* path, what */
        CAVEAT_UNMEASURED, /* Only `path` measured the state `what`. */
        CAVEAT_NO_PATH,    /* Only some runs have bottlenecks. */
        CAVEAT_HOSTS,
        CAVEAT_RANKS,
        CAVEAT_NO_SHARED_REGION,
        CAVEAT_READY_LEFT_OUT,
    } kind;
    const char *path;
    const char *what;
    int64_t figure;
};

/* Set `paths`, `fail_over_percent` and `counts_ready`, and zero the rest. */
struct comparison {
    const char *paths[SIDE_COUNT];
    double fail_over_percent; /* NaN for no gate. */
    bool counts_ready;        /* A run that may have crowded its CPUs sets it too. */

    size_t run_count[SIDE_COUNT];
    const char *hosts[SIDE_COUNT];
    int64_t ranks[SIDE_COUNT];
    bool unsampled; /* Some run is. */
    ARRAY(struct change) changes;
    struct map indices;
    size_t runs_with_path; /* Of both sides. */
    ARRAY(struct compared_frame) frames;
    struct map frame_indices;
    ARRAY(struct caveat) caveats;
    struct profile notes; /* Holds the texts, and says if memory ran out. */

    /* Set by comparison_judge. */
    change_list findings;    /* The changes worth a sentence: failures, then the largest. */
    change_list bottlenecks; /* Those that are compared, the most changed first. */
    int64_t failures;
    bool comparable; /* Whether the gate had anything to judge. */
};

/* `path` names the run in caveats. */
void comparison_add_run(struct comparison *comparison, enum side side,
                        const struct profile *profile, const char *path);

/* After each side has been given a run. False without memory. */
bool comparison_judge(struct comparison *comparison);

void comparison_free(struct comparison *comparison);

/* Whether every run has bottlenecks. If not, none are compared. */
static inline bool comparison_has_paths(const struct comparison *comparison)
{
    return comparison->runs_with_path ==
           comparison->run_count[SIDE_OLD] + comparison->run_count[SIDE_NEW];
}

static inline bool change_has_moved(const struct change *change)
{
    return change->verdict == VERDICT_SLOWER || change->verdict == VERDICT_FASTER;
}

static inline bool change_is_one_sided(const struct change *change)
{
    return !change->runs[SIDE_OLD].count || !change->runs[SIDE_NEW].count;
}

/* For the folder's own files. */
/* The change that is like `key`, which may be added. UNKNOWN without memory, or if it is not. */
int64_t comparison_change(struct comparison *comparison, struct change key, bool may_add);
void comparison_add_amount(struct comparison *comparison, int64_t index, enum side side,
                           struct amount amount);
/* `regions` has the change of each of the profile's. */
void comparison_add_path(struct comparison *comparison, enum side side,
                         const struct profile *profile, const int64_t *regions);
void comparison_estimate_path(struct comparison *comparison);
void bottleneck_describe(const struct comparison *comparison, struct change *change);
void comparison_add_caveat(struct comparison *comparison, struct caveat caveat);
void change_explain(const struct comparison *comparison, struct change *change);
