#include "model/ops/fold.h"

#include "base/hash.h"
#include "model/ops/merge.h"
#include "model/ops/paths.h"
#include "model/ops/roles.h"

enum {
    SEEN_PROCESSES,
    SEEN_THREADS,
    SEEN_REGIONS,
    SEEN_COUNTERS,
    SEEN_SAMPLES,
    SEEN_WALL_SAMPLES,
    SEEN_MPI_CALLS,
};

struct folding {
    struct merger *merger;
    struct profile *profile;
    const struct profile *other;
    int64_t shift_ns;
    const char **starts;        /* Of the other's threads. */
    int64_t *moves[LIST_COUNT]; /* Where each of the other's records went. */
};

/* The index of the record with this key. A new one is a copy of the other's, and sets `added`. */
static int64_t find_or_adopt(struct folding *folding, int seen, uint64_t owner, const char *name,
                             enum list list, size_t index, bool *added)
{
    struct profile *profile = folding->profile;
    int64_t *at =
        map_at(&folding->merger->seen[seen], owner, (uintptr_t)profile_text(profile, name));
    *added = at && !known(*at);
    if (*added)
        *at = profile_adopt(profile, list, profile_record(folding->other, list, index),
                            folding->moves, folding->shift_ns);
    profile->out_of_memory |= !at;
    return at ? *at : UNKNOWN;
}

static int64_t fold_process(struct folding *folding, size_t index)
{
    const struct process *theirs = &folding->other->processes.items[index];
    bool added;
    int64_t at =
        find_or_adopt(folding, SEEN_PROCESSES, 0, theirs->name, LIST_processes, index, &added);
    if (!known(at))
        return at;
    struct process *sum = &folding->profile->processes.items[at];
    if (added) {
        sum->run = sum->parent = sum->pid = sum->rank = sum->exit_code = sum->signal = UNKNOWN;
        sum->host = sum->end = NULL;
        return at;
    }
    breakdown_add(&sum->time, &theirs->time);
    sum->elapsed_ns = max64(sum->elapsed_ns, theirs->elapsed_ns);
    return at;
}

static int64_t fold_thread(struct folding *folding, size_t index)
{
    const struct thread *theirs = &folding->other->threads.items[index];
    bool main = thread_is_main(theirs, &folding->other->processes.items[theirs->process]);
    const char *start = main ? NULL : profile_text(folding->profile, folding->starts[index]);
    bool added;
    int64_t at = find_or_adopt(
        folding, SEEN_THREADS,
        hash_pair(folding->moves[LIST_processes][theirs->process] * 2 + main, (uintptr_t)start),
        theirs->name, LIST_threads, index, &added);
    if (!known(at))
        return at;
    struct thread *sum = &folding->profile->threads.items[at];
    sum->count = add_known(added ? 0 : sum->count, known_or(theirs->count, 1));
    if (added) {
        sum->tid = UNKNOWN;
        sum->name = main ? profile_text(folding->profile, FOLDED_MAIN_THREADS) : sum->name;
        return at;
    }
    breakdown_add(&sum->time, &theirs->time);
    if (theirs->estimated)
        sum->estimated = profile_text(folding->profile, theirs->estimated);
    return at;
}

static int64_t fold_region(struct folding *folding, size_t index)
{
    struct profile *profile = folding->profile;
    struct region theirs = folding->other->regions.items[index];
    int64_t owner = known(theirs.parent) ? folding->moves[LIST_regions][theirs.parent]
                                         : -1 - folding->moves[LIST_threads][theirs.thread];
    bool added;
    int64_t at =
        find_or_adopt(folding, SEEN_REGIONS, owner, theirs.name, LIST_regions, index, &added);
    if (added || !known(at))
        return at;
    theirs.estimated = profile_text(profile, theirs.estimated);
    if (known(theirs.slowest_start_ns))
        theirs.slowest_start_ns = add_known(theirs.slowest_start_ns, folding->shift_ns);
    profile->out_of_memory |= !region_merge(&profile->regions.items[at], &profile->pool, &theirs);
    return at;
}

static int64_t fold_counter(struct folding *folding, size_t index)
{
    const struct region_counter *theirs = &folding->other->region_counters.items[index];
    bool added;
    int64_t at = find_or_adopt(folding, SEEN_COUNTERS, folding->moves[LIST_regions][theirs->region],
                               theirs->event, LIST_region_counters, index, &added);
    if (!added && known(at)) {
        struct region_counter *sum = &folding->profile->region_counters.items[at];
        sum->value = add_known(sum->value, theirs->value);
    }
    return at;
}

/* Where one of the other's records went. */
static uint64_t moved(const struct folding *folding, enum list list, int64_t index)
{
    return known(index) ? folding->moves[list][index] : UNKNOWN;
}

static int64_t fold_sample(struct folding *folding, size_t index)
{
    const struct sample *theirs = &folding->other->samples.items[index];
    uint64_t key = hash_pair(moved(folding, LIST_processes, theirs->process), theirs->cpu);
    key = hash_pair(key, moved(folding, LIST_stacks, theirs->stack));
    bool added;
    int64_t at =
        find_or_adopt(folding, SEEN_SAMPLES, key, theirs->caller, LIST_samples, index, &added);
    if (!known(at))
        return at;

    struct sample *sum = &folding->profile->samples.items[at];
    sum->tid = UNKNOWN;
    sum->count = added ? sum->count : add_known(sum->count, theirs->count);
    sum->cpu_ns = added ? sum->cpu_ns : add_known(sum->cpu_ns, theirs->cpu_ns);
    return at;
}

static int64_t fold_wall_sample(struct folding *folding, size_t index)
{
    const struct wall_sample *theirs = &folding->other->wall_samples.items[index];
    uint64_t key = hash_pair(moved(folding, LIST_threads, theirs->thread),
                             moved(folding, LIST_stacks, theirs->stack));
    key = hash_pair(hash_pair(key, moved(folding, LIST_regions, theirs->region)), theirs->idle);
    key = hash_pair(hash_pair(key, state_named(theirs->state)), cause_named(theirs->cause));
    bool added;
    int64_t at = find_or_adopt(folding, SEEN_WALL_SAMPLES, key, theirs->object, LIST_wall_samples,
                               index, &added);
    if (!known(at))
        return at;

    struct wall_sample *sum = &folding->profile->wall_samples.items[at];
    sum->tid = UNKNOWN;
    sum->count = added ? sum->count : add_known(sum->count, theirs->count);
    sum->wall_ns = added ? sum->wall_ns : add_known(sum->wall_ns, theirs->wall_ns);
    sum->critical_ns = added ? sum->critical_ns : add_known(sum->critical_ns, theirs->critical_ns);
    return at;
}

static int64_t fold_mpi_call(struct folding *folding, size_t index)
{
    const struct mpi_call *theirs = &folding->other->mpi_calls.items[index];
    uint64_t key = hash_pair(moved(folding, LIST_threads, theirs->thread),
                             moved(folding, LIST_stacks, theirs->stack));
    key =
        hash_pair(hash_pair(key, theirs->message_bytes), hash_pair(theirs->in_vain, theirs->open));
    bool added;
    int64_t at = find_or_adopt(folding, SEEN_MPI_CALLS, key, theirs->function, LIST_mpi_calls,
                               index, &added);
    if (!added && known(at))
        mpi_call_add(&folding->profile->mpi_calls.items[at], theirs);
    return at;
}

static int64_t fold_record(struct folding *folding, enum list list, size_t index)
{
    switch (list) {
    case LIST_processes:
        return fold_process(folding, index);
    case LIST_threads:
        return fold_thread(folding, index);
    case LIST_regions:
        return fold_region(folding, index);
    case LIST_region_counters:
        return fold_counter(folding, index);
    case LIST_samples:
        return fold_sample(folding, index);
    case LIST_wall_samples:
        return fold_wall_sample(folding, index);
    case LIST_mpi_calls:
        return fold_mpi_call(folding, index);
    case LIST_allocation:
    case LIST_intervals: /* Those of summed threads would overlap. */
    case LIST_imbalance:
    case LIST_drops:
    case LIST_warnings:
        return UNKNOWN;
    default:
        return profile_adopt(folding->profile, list, profile_record(folding->other, list, index),
                             folding->moves, folding->shift_ns);
    }
}

static void keep_shares(struct folding *folding)
{
    struct paths paths;
    folding->profile->out_of_memory |= !paths_build(&paths, folding->other);
    for (size_t i = 0; i < paths.shares.count && !folding->profile->out_of_memory; i++)
        profile_adopt(folding->profile, LIST_rank_regions, &paths.shares.items[i], folding->moves,
                      0);
    paths_free(&paths);
}

static void fold(struct merger *merger, const struct profile *other)
{
    struct profile *profile = merger->profile;
    struct folding folding = {merger, profile, other, profile_align(profile, other),
                              threads_start_functions(other)};
    profile->out_of_memory |= !folding.starts;
    for (int list = 0; list < LIST_COUNT && !profile->out_of_memory; list++) {
        size_t count = profile_count(other, list);
        int64_t *moves = folding.moves[list] = profile_calloc(profile, count, sizeof(*moves));
        if (!moves)
            break;
        for (size_t i = 0; i < count && !profile->out_of_memory; i++)
            moves[i] = fold_record(&folding, list, i);
    }
    keep_shares(&folding);
    profile_merge_notices(profile, other);
    for (int list = 0; list < LIST_COUNT; list++)
        free(folding.moves[list]);
    free((void *)folding.starts);
}

void merger_add(struct merger *merger, const struct profile *other)
{
    FOR_EACH(region, &other->regions)
        merger->bytes += sizeof(*region) + region->histogram.count * sizeof(struct histogram_point);
    merger->bytes += other->wall_samples.count * sizeof(struct wall_sample) +
                     other->intervals.count * sizeof(struct interval) +
                     other->mpi_calls.count * sizeof(struct mpi_call) +
                     other->samples.count * sizeof(struct sample);
    if (other->events.count) /* A timeline means nothing with its threads summed. */
        merger->budget_bytes = 0;
    if (!merger->folded && merger->budget_bytes && merger->bytes > merger->budget_bytes &&
        merger->profile->runs.count) {
        struct profile earlier = *merger->profile;
        *merger->profile = (struct profile){.out_of_memory = earlier.out_of_memory};
        merger->folded = true;
        fold(merger, &earlier);
        profile_free(&earlier);
    }
    if (merger->folded)
        fold(merger, other);
    else
        profile_merge(merger->profile, other);
}

void merger_finish(struct merger *merger)
{
    ARRAY_SORT(&merger->profile->bottlenecks, bottleneck_compare);
    for (size_t i = 0; merger->folded && i < merger->profile->regions.count; i++)
        region_finish(&merger->profile->regions.items[i]);
    for (size_t i = 0; i < COUNT_OF(merger->seen); i++)
        map_free(&merger->seen[i]);
}
