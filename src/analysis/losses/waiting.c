/*
 * Time lost asleep or in a run queue. Sleep inside a region counts, since its author chose to time
 * it. Outside, most sleep is a parent waiting for work that others do, so it counts only where
 * nothing ran at all, or where like workers took turns.
 */
#include "analysis/losses/losses.h"

#include <math.h>

/* A program that used this much of its CPUs' time kept its own threads waiting. */
#define SATURATED_SHARE 0.8

/* Workers that ran less than a tenth of the time are helpers standing by. */
enum {
    STANDING_BY_SHARE = 10
};

/* Whether most of this sleep, in a region or outside them, is a wait that is listed already. */
static bool is_imbalance(const struct losses *losses, int64_t region, int64_t asleep_ns)
{
    const int64_t *group_of = losses->groups->region_group_of;
    int64_t ns = 0;
    FOR_EACH(loss, losses) {
        bool at_barrier = loss->kind == LOSS_BARRIER;
        int64_t waits_in =
            at_barrier ? loss->lock.region : (loss->mirror ? loss->mirror->region : UNKNOWN);
        /* A team's workers wait outside the region that their leader has open. */
        if (known(region) ? known(waits_in) && group_of[waits_in] == group_of[region] : at_barrier)
            ns = add_known(ns, loss->ns);
    }
    return ns > asleep_ns / 2;
}

static void add_region_loss(struct losses *losses, size_t index, enum state state)
{
    const struct region_spread *spread = &losses->groups->spreads.items[index];
    int64_t ns = breakdown_part(&spread->own, state);
    if (state == STATE_SLEEP &&
        (losses->sampled[index].dependent_ns > ns / 2 || is_imbalance(losses, spread->first, ns)))
        return;
    losses_add(losses, (struct loss){LOSS_IN_REGION, state, ns,
                                     losses->groups->regions.items[index].time.wall_ns,
                                     .region = spread->first});
}

static bool has_wall_samples(const struct profile *profile)
{
    return profile->wall_samples.count || profile->bottlenecks.count;
}

static bool has_all_threads(const struct losses *losses)
{
    return losses->groups->profile->runs.count <= 1 && !(losses->filter && losses->filter->thread);
}

static double on_cpu_ns(const struct breakdown *time)
{
    return (double)breakdown_part(time, STATE_RUN) + (double)breakdown_part(time, STATE_SPIN) +
           (double)breakdown_part(time, STATE_GC);
}

/* Waiting for a CPU swells the number of runnable threads, so that number cannot tell. */
static enum rival find_rival(const struct groups *groups, int64_t cpus, double runnable)
{
    double used_ns = on_cpu_ns(&groups->time);
    if (used_ns >= SATURATED_SHARE * (double)cpus * (double)groups->elapsed_ns)
        return runnable > (double)cpus + 0.05 ? RIVAL_ITSELF : RIVAL_UNKNOWN;

    /* A thread waits for its own program at most as long as the rest of that runs. */
    double own_ns = 0;
    FOR_EACH(group, &groups->threads)
        own_ns +=
            (double)min64(breakdown_part(&group->time, STATE_READY),
                          (int64_t)((double)group->count * used_ns - on_cpu_ns(&group->time)));
    return own_ns < (double)breakdown_part(&groups->time, STATE_READY) / 2 ? RIVAL_OTHERS
                                                                           : RIVAL_UNKNOWN;
}

static void add_ready_outside(struct losses *losses)
{
    const struct groups *groups = losses->groups;
    int64_t *ready_ns = calloc(groups->programs.count + 1, sizeof(*ready_ns));
    if (!ready_ns)
        return;
    FOR_EACH(group, &groups->threads)
        ready_ns[group->program] =
            add_known(ready_ns[group->program], group->outside.state_ns[STATE_READY]);

    struct loss loss = {LOSS_RUN_QUEUE, STATE_READY};
    loss.count = groups->profile->runs.count ? groups->profile->runs.items[0].cpus : UNKNOWN;
    loss.runnable =
        (on_cpu_ns(&groups->time) + (double)breakdown_part(&groups->time, STATE_READY)) /
        (double)max64(groups->elapsed_ns, 1);
    if (known(loss.count) && has_all_threads(losses))
        loss.rival = find_rival(groups, loss.count, loss.runnable);

    /* Beside the bottlenecks, all that is news is the rival, which one line can name. */
    bool once = losses->only_news && groups->profile->bottlenecks.count;
    for (size_t i = 0; i < groups->programs.count; i++) {
        if (once && ready_ns[i] <= loss.ns)
            continue;
        loss.ns = ready_ns[i];
        loss.name = groups->programs.items[i].name;
        if (!once)
            losses_add(losses, loss);
    }
    if (once)
        losses_add(losses, loss);
    free(ready_ns);
}

static int compare_starts(const void *left, const void *right)
{
    return compare64(((const struct interval *)left)->start_ns,
                     ((const struct interval *)right)->start_ns);
}

/* How long some thread was awake. Without intervals they are taken to have been so in turn. */
static int64_t awake_ns(const struct groups *groups)
{
    const struct profile *profile = groups->profile;
    int64_t sum_ns = add_known(groups->time.wall_ns, -groups->time.state_ns[STATE_SLEEP]);
    ARRAY(struct interval) awake = {0};
    FOR_EACH(interval, &profile->intervals) {
        if (state_named(interval->state) != STATE_SLEEP)
            ARRAY_APPEND(&awake, *interval);
    }
    ARRAY_SORT(&awake, compare_starts);

    /* Only time that threads were seen to share is taken off: coarse intervals miss brief work. */
    int64_t end_ns = 0;
    FOR_EACH(interval, &awake) {
        int64_t duration_ns = max64(interval->duration_ns, 0);
        sum_ns =
            add_known(sum_ns, -clamp64(add_known(end_ns, -interval->start_ns), 0, duration_ns));
        end_ns = max64(end_ns, add_known(interval->start_ns, duration_ns));
    }
    ARRAY_FREE(&awake);
    return max64(sum_ns, 0);
}

/* The threads of the longest sleep on the critical path, or else the likeliest to be. */
static const struct thread_group *find_sleeper(const struct groups *groups)
{
    FOR_EACH(bottleneck, &groups->profile->bottlenecks) {
        if (known(bottleneck->thread) && !known(bottleneck->region) &&
            state_named(bottleneck->state) == STATE_SLEEP)
            return &groups->threads.items[groups->thread_group_of[bottleneck->thread]];
    }

    const struct thread_group *sleeper = NULL;
    int64_t most_ns = 0;
    FOR_EACH(group, &groups->threads) {
        /* A parent sleeps as long as its children do, so they are the likelier cause. */
        int64_t ns = breakdown_part(&group->outside, STATE_SLEEP) /
                     (groups->programs.items[group->program].has_children ? 4 : 1);
        sleeper = ns > most_ns ? group : sleeper;
        most_ns = max64(most_ns, ns);
    }
    return sleeper;
}

static void add_standstill(struct losses *losses)
{
    const struct groups *groups = losses->groups;
    const struct thread_group *sleeper = find_sleeper(groups);
    if (!sleeper || !known(groups->elapsed_ns) || !known(groups->time.state_ns[STATE_SLEEP]) ||
        !has_all_threads(losses))
        return;

    int64_t ns = add_known(groups->elapsed_ns, -awake_ns(groups));
    FOR_EACH(spread, &groups->spreads)
        ns = add_known(ns, -max64(breakdown_part(&spread->own, STATE_SLEEP), 0));
    /* A server that waits for work stands still too, and loses nothing. */
    ns = min64(ns, has_wall_samples(groups->profile)
                       ? losses_sampled(losses, UNKNOWN)->bottleneck_ns[STATE_SLEEP]
                       : sleeper->outside.state_ns[STATE_SLEEP]);
    losses_add(losses, (struct loss){LOSS_STANDSTILL, STATE_SLEEP, ns,
                                     .name = groups->programs.items[sleeper->program].name});
}

static void add_idle_workers(struct losses *losses, const struct thread_group *group)
{
    int64_t asleep_ns = breakdown_part(&group->outside, STATE_SLEEP);
    if (group->main || group->count < 2 || has_wall_samples(losses->groups->profile) ||
        is_imbalance(losses, UNKNOWN, asleep_ns) ||
        breakdown_part(&group->time, STATE_RUN) < group->time.wall_ns / STANDING_BY_SHARE)
        return;
    losses_add(losses, (struct loss){LOSS_IDLE_WORKERS, STATE_SLEEP, asleep_ns, group->time.wall_ns,
                                     group->name, .count = group->count});
}

void find_waiting_losses(struct losses *losses)
{
    for (size_t i = 0; i < losses->groups->regions.count; i++) {
        add_region_loss(losses, i, STATE_SLEEP);
        add_region_loss(losses, i, STATE_READY);
    }
    add_ready_outside(losses);
    add_standstill(losses);
    FOR_EACH(group, &losses->groups->threads)
        add_idle_workers(losses, group);
}
