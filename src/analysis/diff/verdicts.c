/* Tells change from noise, and decides the gate. */
#include "analysis/diff/comparison.h"

#include "analysis/diff/repeats.h"

#include <assert.h>
#include <math.h>

/* One preemption or a few page faults move a figure this much. */
#define SMALLEST_NS NS_PER_MS
/* A call this short is mostly the timer's own cost. */
#define SHORTEST_CALL_NS 100
#define SMALLEST_PERCENT 5.0
/* A region matters from this share of the time in all regions. */
#define MATTERING_SHARE 0.01
/* Bottlenecks are sampled, so a change must be this share of the run; with no repeats, the next. */
#define SAMPLED_SHARE 0.02
#define SAMPLED_ONCE_SHARE 0.05
/* From this share of the run, the reader is told that waits for a CPU were left out. */
#define NOTABLE_READY_SHARE 0.02

static int compare_amounts(const void *left, const void *right)
{
    return compare64(((const struct amount *)left)->ns, ((const struct amount *)right)->ns);
}

static int64_t divided(int64_t sum, size_t count)
{
    return known(sum) ? sum / max64((int64_t)count, 1) : UNKNOWN;
}

static void settle_ready(const struct comparison *comparison, struct change *change, enum side side)
{
    FOR_EACH(amount, &change->runs[side]) {
        amount->ready_ns = comparison->counts_ready ? 0 : amount->ready_ns;
        amount->ns = add_known(amount->ns, -amount->ready_ns);
    }
}

/* Every figure is a mean over the same runs, so the parts still add up. */
static struct repeats summarise(struct change *change, enum side side, size_t runs, double *values)
{
    ARRAY_SORT(&change->runs[side], compare_amounts);
    size_t absent = runs - change->runs[side].count;
    for (size_t i = 0; i < runs; i++)
        values[i] = i < absent ? 0 : (double)change->runs[side].items[i - absent].ns;
    struct repeats repeats = repeats_of(values, runs);

    struct amount sum = {0, 0, breakdown_unknown()};
    for (size_t i = repeats.trimmed > absent ? repeats.trimmed : absent; i < runs - repeats.trimmed;
         i++) {
        const struct amount *amount = &change->runs[side].items[i - absent];
        sum.ns = add_known(sum.ns, amount->ns);
        sum.count = add_known(sum.count, amount->count);
        sum.ready_ns = add_known(sum.ready_ns, amount->ready_ns);
        breakdown_add(&sum.time, &amount->time);
    }

    size_t kept = runs - 2 * repeats.trimmed;
    struct amount *typical = &change->typical[side];
    *typical = (struct amount){divided(sum.ns, kept),
                               divided(add_known(sum.count, (int64_t)kept / 2), kept),
                               breakdown_unknown(), divided(sum.ready_ns, kept)};
    for (int state = 0; state < STATE_COUNT; state++) {
        typical->time.state_ns[state] = divided(sum.time.state_ns[state], kept);
        typical->time.wall_ns = add_known(typical->time.wall_ns, typical->time.state_ns[state]);
    }
    if (change->subject == SUBJECT_REGION && known(typical->time.wall_ns))
        typical->ns = add_known(typical->time.wall_ns, -typical->ready_ns);
    return repeats;
}

static bool is_measurable(const struct change *change, enum side side)
{
    const struct amount *amount = &change->typical[side];
    if (change->subject != SUBJECT_REGION)
        return amount->ns >= SMALLEST_NS;
    int64_t ns = add_known(add_known(amount->ns, amount->ready_ns),
                           -breakdown_part(&amount->time, STATE_READY));
    return ns >= SMALLEST_NS && ns / max64(amount->count, 1) >= SHORTEST_CALL_NS;
}

static double smallest_ns(const struct comparison *comparison, const struct change *change)
{
    const struct amount *run = comparison->changes.items[WHOLE_RUN].typical;
    double share = known(change->noise_ns) ? SAMPLED_SHARE : SAMPLED_ONCE_SHARE;
    double sampled_ns = share * (double)max64(run[SIDE_OLD].ns, run[SIDE_NEW].ns);
    return fmax(SMALLEST_NS, change->subject == SUBJECT_BOTTLENECK ? sampled_ns : 0);
}

static enum verdict find_verdict(const struct comparison *comparison, const struct change *change)
{
    /* A lock or a function that nobody waited for has no record, which is a true zero. */
    if (change->subject <= SUBJECT_REGION && !change->runs[SIDE_OLD].count)
        return VERDICT_ADDED;
    if (change->subject <= SUBJECT_REGION && !change->runs[SIDE_NEW].count)
        return VERDICT_REMOVED;
    if (!is_measurable(change, SIDE_OLD) && !is_measurable(change, SIDE_NEW))
        return VERDICT_TOO_SMALL;

    double least = comparison->fail_over_percent < SMALLEST_PERCENT ? comparison->fail_over_percent
                                                                    : SMALLEST_PERCENT;
    if (!change->rise_ns || fabs(change->percent) < least)
        return VERDICT_SAME;
    if ((double)llabs(change->rise_ns) < smallest_ns(comparison, change))
        return VERDICT_TOO_SMALL;
    if (llabs(change->rise_ns) <= change->noise_ns)
        return VERDICT_NOISE;
    return change->rise_ns > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

static void measure_change(const struct comparison *comparison, struct change *change,
                           double *values)
{
    settle_ready(comparison, change, SIDE_OLD);
    settle_ready(comparison, change, SIDE_NEW);
    struct repeats before = summarise(change, SIDE_OLD, comparison->run_count[SIDE_OLD], values);
    struct repeats after = summarise(change, SIDE_NEW, comparison->run_count[SIDE_NEW], values);
    double noise_ns = repeats_noise(&before, &after);

    int64_t old_ns = change->typical[SIDE_OLD].ns;
    change->rise_ns = add_known(change->typical[SIDE_NEW].ns, -old_ns);
    change->noise_ns = isnan(noise_ns) ? UNKNOWN : to_int64(noise_ns);
    change->percent = old_ns > 0 ? 100.0 * (double)change->rise_ns / (double)old_ns : NAN;
    change->verdict = find_verdict(comparison, change);
    if (change->verdict == VERDICT_REMOVED)
        change->percent = NAN;
}

static int compare_findings(const void *left, const void *right, void *changes)
{
    const struct change *a = (struct change *)changes + *(const int64_t *)left;
    const struct change *b = (struct change *)changes + *(const int64_t *)right;
    if (a->fails != b->fails)
        return b->fails - a->fails;
    int order = compare64(llabs(b->rise_ns), llabs(a->rise_ns));
    return order ? order : (a > b) - (a < b);
}

static bool waited_notably(const struct amount *run)
{
    return run->ready_ns >= SMALLEST_NS &&
           (double)run->ready_ns >= NOTABLE_READY_SHARE * (double)run->ns;
}

static void add_caveats(struct comparison *comparison, const struct amount *whole,
                        bool regions_apart)
{
    const char *const *hosts = comparison->hosts;
    if (hosts[SIDE_OLD] && hosts[SIDE_NEW] && hosts[SIDE_OLD] != hosts[SIDE_NEW])
        comparison_add_caveat(comparison, (struct caveat){CAVEAT_HOSTS});
    if (regions_apart)
        comparison_add_caveat(comparison, (struct caveat){CAVEAT_NO_SHARED_REGION});
    if (comparison->runs_with_path && !comparison_has_paths(comparison))
        comparison_add_caveat(comparison, (struct caveat){CAVEAT_NO_PATH});
    if (comparison->ranks[SIDE_OLD] != comparison->ranks[SIDE_NEW])
        comparison_add_caveat(comparison, (struct caveat){CAVEAT_RANKS});
    if (waited_notably(&whole[SIDE_OLD]) || waited_notably(&whole[SIDE_NEW]))
        comparison_add_caveat(comparison, (struct caveat){CAVEAT_READY_LEFT_OUT});

    for (int state = 0; state < STATE_COUNT; state++) {
        int64_t before = whole[SIDE_OLD].time.state_ns[state];
        int64_t after = whole[SIDE_NEW].time.state_ns[state];
        if (known(before) != known(after) && max64(before, after) >= SMALLEST_NS)
            comparison_add_caveat(comparison, (struct caveat){CAVEAT_UNMEASURED,
                                                              comparison->paths[known(after)],
                                                              state_styles[state].name});
    }
}

static void add_index(struct comparison *comparison, change_list *list, const struct change *change)
{
    comparison->notes.out_of_memory |= !ARRAY_APPEND(list, change - comparison->changes.items);
}

static void judge_bottleneck(struct comparison *comparison, struct change *change)
{
    if (!comparison_has_paths(comparison) ||
        (change->state == STATE_READY && !comparison->counts_ready))
        return;
    bottleneck_describe(comparison, change);
    add_index(comparison, &comparison->bottlenecks, change);
    if (change_has_moved(change))
        add_index(comparison, &comparison->findings, change);
}

static void judge_change(struct comparison *comparison, struct change *change, double least_ns)
{
    change->explained = change_has_moved(change) || change->verdict == VERDICT_ADDED ||
                        change->verdict == VERDICT_REMOVED;
    if (change_has_moved(change))
        change_explain(comparison, change);

    int64_t ns = max64(change->typical[SIDE_OLD].ns, change->typical[SIDE_NEW].ns);
    if (!change->explained || ns < SMALLEST_NS ||
        (change->subject != SUBJECT_RUN && (double)ns < least_ns))
        return;
    double limit = comparison->fail_over_percent;
    change->fails = change->subject != SUBJECT_LOCK && change->verdict == VERDICT_SLOWER &&
                    !isnan(limit) && !(change->percent <= limit);
    comparison->failures += change->fails;
    add_index(comparison, &comparison->findings, change);
}

/* A wait for a CPU made the run longer only where it was on the path. */
static void take_ready_from_path(struct change *run, const struct change *path)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        assert(run->runs[side].count == path->runs[side].count);
        for (size_t i = 0; i < run->runs[side].count; i++)
            run->runs[side].items[i].ready_ns = path->runs[side].items[i].ready_ns;
    }
}

static void sort_changes(const struct comparison *comparison, change_list *list)
{
    if (list->count)
        qsort_r(list->items, list->count, sizeof(*list->items), compare_findings,
                comparison->changes.items);
}

bool comparison_judge(struct comparison *comparison)
{
    assert(comparison->run_count[SIDE_OLD] && comparison->run_count[SIDE_NEW]);
    double *values =
        calloc(comparison->run_count[SIDE_OLD] + comparison->run_count[SIDE_NEW], sizeof(*values));
    if (!values || comparison->notes.out_of_memory) {
        free(values);
        return false;
    }

    struct change *changes = comparison->changes.items;
    assert(changes && changes[CRITICAL_PATH].subject == SUBJECT_PATH);
    if (comparison_has_paths(comparison))
        take_ready_from_path(&changes[WHOLE_RUN], &changes[CRITICAL_PATH]);
    FOR_EACH(change, &comparison->changes)
        measure_change(comparison, change, values);
    free(values);
    if (!comparison_has_paths(comparison))
        comparison_estimate_path(comparison);

    double in_regions_ns = 0;
    bool shared_regions = false;
    for (size_t i = comparison->changes.count; --i > WHOLE_RUN;) {
        struct change *change = &changes[i];
        change->next_sibling = changes[change->parent].first_child;
        changes[change->parent].first_child = (int64_t)i;
        shared_regions |= change->subject == SUBJECT_REGION && !change_is_one_sided(change);
        if (change->subject == SUBJECT_REGION && change->parent == WHOLE_RUN)
            in_regions_ns +=
                (double)max64(change->typical[SIDE_OLD].ns, change->typical[SIDE_NEW].ns);
    }
    comparison->comparable = shared_regions || !change_is_one_sided(&changes[WHOLE_RUN]);

    FOR_EACH(change, &comparison->changes) {
        if (change->subject == SUBJECT_BOTTLENECK)
            judge_bottleneck(comparison, change);
        else if (change->subject <= SUBJECT_LOCK)
            judge_change(comparison, change, in_regions_ns * MATTERING_SHARE);
    }
    sort_changes(comparison, &comparison->findings);
    sort_changes(comparison, &comparison->bottlenecks);
    add_caveats(comparison, changes[WHOLE_RUN].typical, !shared_regions && in_regions_ns > 0);
    return !comparison->notes.out_of_memory;
}
