/* Gathers each run's sums. */
#include "analysis/diff/comparison.h"

#include "analysis/groups.h"
#include "base/hash.h"
#include "base/text.h"

/* Of the CPU time. The other threads are helpers that hold nothing up. */
#define FITTING_SHARE 0.95

#define VERDICT_NAME(identifier, name) name,
const char *const verdict_names[VERDICT_COUNT] = {VERDICTS(VERDICT_NAME)};

int64_t comparison_change(struct comparison *comparison, struct change key, bool may_add)
{
    struct profile *notes = &comparison->notes;
    key.name = profile_text(notes, key.name);
    key.function = profile_text(notes, key.function);
    uint64_t owner = (known_or(key.parent, 0) * SUBJECT_COUNT + key.subject) * 2 + key.in_kernel;
    uint64_t kind = (key.link * STATE_COUNT + key.state) * (CAUSE_COUNT + 1) + key.cause;
    uint64_t likeness = hash_pair(hash_pair((uintptr_t)key.name, (uintptr_t)key.function), kind);
    if (!may_add)
        return map_get(&comparison->indices, owner, likeness);

    key.depth = known(key.parent) ? comparison->changes.items[key.parent].depth + 1 : 0;
    key.first_child = key.next_sibling = UNKNOWN;
    int64_t index = ARRAY_INTERN(&comparison->changes, &comparison->indices, owner, likeness, key);
    notes->out_of_memory |= !known(index);
    return index;
}

void comparison_add_amount(struct comparison *comparison, int64_t index, enum side side,
                           struct amount amount)
{
    if (!known(index))
        return;
    struct change *change = &comparison->changes.items[index];
    while (change->runs[side].count < comparison->run_count[side]) {
        struct amount *added = ARRAY_PUSH(&change->runs[side]);
        if (!added) {
            comparison->notes.out_of_memory = true;
            return;
        }
        added->time = breakdown_unknown();
    }

    struct amount *sum = &change->runs[side].items[comparison->run_count[side] - 1];
    sum->ns = add_known(sum->ns, max64(amount.ns, 0));
    sum->count = add_known(sum->count, max64(amount.count, 0));
    breakdown_add(&sum->time, &amount.time);
    sum->ready_ns = add_known(sum->ready_ns, clamp64(amount.ready_ns, 0, max64(amount.ns, 0)));
}

static void add_lock(struct comparison *comparison, enum side side, const struct profile *profile,
                     const struct lock *lock, const int64_t *indices)
{
    struct amount amount = {lock->total_ns, lock->count, breakdown_unknown()};
    struct change key = {SUBJECT_LOCK, WHOLE_RUN, lock->lock,
                         .in_kernel = same_text(lock->space, SPACE_KERNEL)};
    /* An address differs from run to run, and the function that waits does not. */
    if ((!key.name || starts_with(key.name, "0x")) && lock->caller) {
        key.name = NULL;
        key.function = profile_text_cut(&comparison->notes, lock->caller,
                                        call_site_function_length(lock->caller));
    }
    comparison_add_amount(comparison, comparison_change(comparison, key, true), side, amount);

    /* A worker's wait is no part of the time of the regions that its team's leader has open. */
    const struct region *regions = profile->regions.items;
    key.subject = SUBJECT_LOCK_IN_REGION;
    for (int64_t at = lock->region; known(at) && !region_is_unused(&regions[at]);
         at = regions[at].parent) {
        key.parent = indices[at];
        comparison_add_amount(comparison, comparison_change(comparison, key, true), side, amount);
    }
}

static void add_sample(struct comparison *comparison, enum side side, const struct sample *sample)
{
    if (!sample->caller)
        return;
    const char *name = profile_text_cut(&comparison->notes, sample->caller,
                                        call_site_function_length(sample->caller));
    comparison_add_amount(
        comparison,
        comparison_change(comparison, (struct change){SUBJECT_FUNCTION, WHOLE_RUN, name}, true),
        side, (struct amount){sample->cpu_ns, sample->count, breakdown_unknown()});
}

static int compare_descending(const void *left, const void *right)
{
    return compare64(*(const int64_t *)right, *(const int64_t *)left);
}

/* Ranks may share their CPUs, so only a lone run is known to have had enough. */
static bool had_enough_cpus(const struct profile *profile)
{
    int64_t cpus = profile->runs.count == 1 ? profile->runs.items[0].cpus : UNKNOWN;
    int64_t *busy_ns = cpus > 0 ? calloc(profile->threads.count + 1, sizeof(*busy_ns)) : NULL;
    if (!busy_ns)
        return false;

    double all_ns = 0;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        int64_t ns = add_known(breakdown_part(&thread->time, STATE_RUN),
                               breakdown_part(&thread->time, STATE_SPIN));
        all_ns += (double)ns;
        busy_ns[i] = thread->count > 1 ? 0 : ns;
    }

    qsort(busy_ns, profile->threads.count, sizeof(*busy_ns), compare_descending);
    double fitting_ns = 0;
    for (size_t i = 0; i < profile->threads.count && (int64_t)i < cpus; i++)
        fitting_ns += (double)busy_ns[i];
    free(busy_ns);
    return fitting_ns >= FITTING_SHARE * all_ns;
}

/* How much longer the run is taken to have lasted for such waits, unless its path tells. */
static int64_t longest_ready_ns(const struct profile *profile)
{
    int64_t ns = 0;
    FOR_EACH(thread, &profile->threads)
        ns = max64(ns, breakdown_part(&thread->time, STATE_READY));
    return ns;
}

void comparison_add_caveat(struct comparison *comparison, struct caveat caveat)
{
    caveat.path = profile_text(&comparison->notes, caveat.path);
    caveat.what = profile_text(&comparison->notes, caveat.what);
    comparison->notes.out_of_memory |= !ARRAY_APPEND(&comparison->caveats, caveat);
}

static void add_caveats(struct comparison *comparison, enum side side,
                        const struct profile *profile, const char *path)
{
    FOR_EACH(run, &profile->runs) {
        if (known(run->signal) || run->exit_code > 0)
            comparison_add_caveat(
                comparison, (struct caveat){known(run->signal) ? CAVEAT_SIGNAL : CAVEAT_STATUS,
                                            path, .figure = known_or(run->signal, run->exit_code)});
    }
    FOR_EACH(drop, &profile->drops) {
        if (!same_text(drop->what, DROPPED_EVENTS))
            comparison_add_caveat(
                comparison, (struct caveat){CAVEAT_DROP, comparison->paths[side], drop->what});
    }
}

void comparison_add_run(struct comparison *comparison, enum side side,
                        const struct profile *profile, const char *path)
{
    struct groups groups;
    int64_t *indices = calloc(profile->regions.count + 1, sizeof(*indices));
    comparison->notes.out_of_memory |= !groups_build(&groups, profile, false) || !indices;
    comparison->run_count[side]++;

    int64_t whole = comparison_change(comparison, (struct change){SUBJECT_RUN, UNKNOWN}, true);
    comparison_change(comparison, (struct change){SUBJECT_PATH, whole}, true);
    if (known(groups.elapsed_ns))
        comparison_add_amount(
            comparison, whole, side,
            (struct amount){groups.elapsed_ns, 1, groups.time, longest_ready_ns(profile)});

    for (size_t i = 0; indices && i < profile->regions.count && !comparison->notes.out_of_memory;
         i++) {
        const struct region *region = &profile->regions.items[i];
        int64_t parent = known(region->parent) ? indices[region->parent] : WHOLE_RUN;
        indices[i] = comparison_change(comparison,
                                       (struct change){SUBJECT_REGION, parent, region->name}, true);
        comparison_add_amount(comparison, indices[i], side,
                              (struct amount){region->time.wall_ns,
                                              add_known(region->calls, region->open), region->time,
                                              breakdown_part(&region->time, STATE_READY)});
    }
    FOR_EACH(lock, &profile->locks) {
        if (indices && lock_is_contention(lock) && !comparison->notes.out_of_memory)
            add_lock(comparison, side, profile, lock, indices);
    }
    FOR_EACH(sample, &profile->samples)
        add_sample(comparison, side, sample);
    if (!comparison->notes.out_of_memory)
        comparison_add_path(comparison, side, profile, indices);

    comparison->unsampled |= !profile->samples.count;
    comparison->counts_ready |= !had_enough_cpus(profile);
    comparison->ranks[side] = (int64_t)profile->runs.count;
    if (!comparison->hosts[side] && profile->runs.count)
        comparison->hosts[side] = profile_text(&comparison->notes, profile->runs.items[0].host);
    add_caveats(comparison, side, profile, path);
    groups_free(&groups);
    free(indices);
}

void comparison_free(struct comparison *comparison)
{
    FOR_EACH(change, &comparison->changes) {
        ARRAY_FREE(&change->runs[SIDE_OLD]);
        ARRAY_FREE(&change->runs[SIDE_NEW]);
    }
    ARRAY_FREE(&comparison->changes);
    ARRAY_FREE(&comparison->findings);
    ARRAY_FREE(&comparison->caveats);
    ARRAY_FREE(&comparison->bottlenecks);
    ARRAY_FREE(&comparison->frames);
    map_free(&comparison->frame_indices);
    map_free(&comparison->indices);
    profile_free(&comparison->notes);
}
