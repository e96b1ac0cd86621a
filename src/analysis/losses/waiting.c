/*
 * Time lost asleep or in a run queue. Sleep inside a region counts, since its author chose to time
 * it. Outside, most sleep is a parent waiting for work that others do, so it counts only where
 * nothing ran at all, or where like workers took turns.
 */
#include "analysis/losses/losses.h"

/* Workers that ran less than a tenth of the time are helpers standing by. */
enum {
    STANDING_BY_SHARE = 10
};

static void add_region_loss(struct losses *losses, size_t index, enum state state)
{
    const struct region_spread *spread = &losses->groups->spreads.items[index];
    losses_add(losses, (struct loss){LOSS_IN_REGION, state, breakdown_part(&spread->own, state),
                                     losses->groups->regions.items[index].time.wall_ns,
                                     .region = spread->first});
}

static void add_crowding(struct losses *losses, int64_t index, int64_t ready_ns)
{
    const struct groups *groups = losses->groups;
    const struct profile *profile = groups->profile;
    int64_t cpus = profile->runs.count == 1 ? profile->runs.items[0].cpus : UNKNOWN;
    double wanted_ns = (double)breakdown_part(&groups->time, STATE_RUN) +
                       (double)breakdown_part(&groups->time, STATE_SPIN) +
                       (double)breakdown_part(&groups->time, STATE_READY);
    double wanted = wanted_ns / (double)max64(groups->elapsed_ns, 1);
    bool crowded = known(cpus) && wanted > (double)cpus + 0.05;
    losses_add(losses, (struct loss){LOSS_RUN_QUEUE, STATE_READY, ready_ns,
                                     .name = groups->programs.items[index].name, .count = cpus,
                                     .runnable = crowded ? wanted : 0});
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
    for (size_t i = 0; i < groups->programs.count; i++)
        add_crowding(losses, (int64_t)i, ready_ns[i]);
    free(ready_ns);
}

/* Whatever the threads' time awake cannot cover, they all slept through. */
static void add_standstill(struct losses *losses)
{
    const struct groups *groups = losses->groups;
    if (!known(groups->time.state_ns[STATE_SLEEP]) || !known(groups->elapsed_ns) ||
        groups->profile->runs.count > 1)
        return;
    double idle_ns = (double)groups->elapsed_ns - (double)groups->time.wall_ns +
                     (double)groups->time.state_ns[STATE_SLEEP];
    const struct thread_group *sleeper = NULL;
    double most_ns = 0;
    FOR_EACH(group, &groups->threads) {
        double asleep_ns = (double)breakdown_part(&group->outside, STATE_SLEEP);
        idle_ns -= (double)breakdown_part(&group->time, STATE_SLEEP) - asleep_ns;
        /* A parent sleeps as long as its children do, so they are the likelier cause. */
        asleep_ns /= groups->programs.items[group->program].has_children ? 4 : 1;
        if (asleep_ns > most_ns) {
            most_ns = asleep_ns;
            sleeper = group;
        }
    }
    if (sleeper && idle_ns > 0 && idle_ns <= (double)groups->elapsed_ns)
        losses_add(losses,
                   (struct loss){LOSS_STANDSTILL, STATE_SLEEP,
                                 min64((int64_t)idle_ns, sleeper->outside.state_ns[STATE_SLEEP]),
                                 .name = groups->programs.items[sleeper->program].name});
}

static void add_idle_workers(struct losses *losses, const struct thread_group *group)
{
    int64_t asleep_ns = breakdown_part(&group->outside, STATE_SLEEP);
    if (group->main || group->count < 2 ||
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
