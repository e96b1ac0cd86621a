#include "analysis/losses/losses.h"

#include "base/text.h"

/* A loss is worth a line from 2% of the run and a millisecond. */
enum {
    SMALLEST_SHARE = 50
};

struct sampled *losses_sampled(const struct losses *losses, int64_t region)
{
    const struct groups *groups = losses->groups;
    return &losses->sampled[known(region) ? groups->region_group_of[region]
                                          : (int64_t)groups->regions.count];
}

/* By stack, whether it is inside MPI. To free; or NULL. */
static bool *mark_mpi_stacks(const struct profile *profile)
{
    bool *in_mpi = calloc(profile->stacks.count + 1, sizeof(*in_mpi));
    for (int64_t i = 0; in_mpi && i < (int64_t)profile->stacks.count; i++) {
        const char *name = stack_frame(profile, i)->function;
        int64_t caller = stack_caller(profile, i);
        in_mpi[i] = (known(caller) && in_mpi[caller]) ||
                    starts_with(name + (*name == 'P'), "MPI_") ||
                    frame_is_in_mpi_library(stack_frame(profile, i));
    }
    return in_mpi;
}

static void add_up_samples(const struct losses *losses, const bool *in_mpi)
{
    static const bool on_threads[CAUSE_COUNT + 1] = {
        [CAUSE_CHILD] = true, [CAUSE_JOIN] = true, [CAUSE_CONDITION] = true,
        [CAUSE_FUTEX] = true, [CAUSE_MPI] = true,  [CAUSE_BARRIER] = true};
    const struct profile *profile = losses->groups->profile;
    FOR_EACH(sample, &profile->wall_samples) {
        struct sampled *sum = losses_sampled(losses, sample->region);
        enum cause cause = cause_named(sample->cause);
        bool parallel = cause == CAUSE_MPI || cause == CAUSE_BARRIER ||
                        (known(sample->stack) && in_mpi[sample->stack]);
        if (parallel && state_named(sample->state) != STATE_READY)
            sum->parallel_ns = add_known(sum->parallel_ns, sample->wall_ns);
        if ((on_threads[cause] || sample->idle == true) &&
            state_named(sample->state) == STATE_SLEEP)
            sum->dependent_ns = add_known(sum->dependent_ns, sample->wall_ns);
    }

    FOR_EACH(bottleneck, &profile->bottlenecks) {
        int64_t *sums_ns = losses_sampled(losses, bottleneck->region)->bottleneck_ns;
        enum state state = state_named(bottleneck->state);
        if (state < STATE_COUNT)
            sums_ns[state] = add_known(sums_ns[state], bottleneck->ns);
    }
}

bool losses_find(struct losses *losses)
{
    losses->sampled = calloc(losses->groups->regions.count + 1, sizeof(*losses->sampled));
    bool *in_mpi = losses->sampled ? mark_mpi_stacks(losses->groups->profile) : NULL;
    if (!in_mpi) {
        free(losses->sampled);
        return false;
    }
    add_up_samples(losses, in_mpi);
    free(in_mpi);

    /* Each comes before those that would list its time again, with less to say of it. */
    find_lock_losses(losses);
    find_imbalance_losses(losses);
    find_gc_losses(losses);
    find_waiting_losses(losses);

    free(losses->sampled);
    losses->sampled = NULL;
    return true;
}

static bool is_notable(const struct losses *losses, int64_t ns)
{
    return ns >= max64(known_or(losses->groups->elapsed_ns, 0) / SMALLEST_SHARE, NS_PER_MS);
}

bool losses_admit(const struct losses *losses, int64_t ns)
{
    return is_notable(losses, ns) &&
           (losses->count < LOSS_LIMIT || ns > losses->items[LOSS_LIMIT - 1].ns);
}

/* The region that it lies in, or UNKNOWN. */
static int64_t region_of(const struct loss *loss)
{
    if (loss->kind == LOSS_LOCK || loss->kind == LOSS_BARRIER)
        return loss->lock.region;
    if (loss->imbalance)
        return loss->imbalance->region;
    return loss->kind == LOSS_IN_REGION ? loss->region : UNKNOWN;
}

static bool is_asked_for(const struct losses *losses, const struct loss *loss)
{
    const struct filter *filter = losses->filter;
    if (filter->state &&
        (loss->imbalance || !pattern_matches(filter->state, state_styles[loss->state].name)))
        return false;
    /* A loss is a sum over causes and functions. */
    return !filter->cause && !filter->function &&
           filter_has_region(filter, losses->groups->profile, region_of(loss));
}

static int64_t bottleneck_ns(const struct losses *losses, const struct loss *loss)
{
    if (loss->kind == LOSS_BARRIER || loss->imbalance)
        return 0;
    if (loss->kind != LOSS_LOCK)
        return losses_sampled(losses, region_of(loss))->bottleneck_ns[loss->state];

    int64_t ns = 0;
    FOR_EACH(bottleneck, &losses->groups->profile->bottlenecks)
        ns = add_known(ns, bottleneck->object == loss->lock.lock ? bottleneck->ns : 0);
    return ns;
}

void losses_add(struct losses *losses, struct loss loss)
{
    if (!losses_admit(losses, loss.ns) || (losses->only_imbalance && !loss.imbalance))
        return;
    if (losses->filter && !is_asked_for(losses, &loss))
        return;

    /* No bottleneck says who had the CPUs, or how often and how long a collector paused. */
    loss.is_bottleneck = is_notable(losses, bottleneck_ns(losses, &loss));
    if (loss.is_bottleneck && losses->only_news && loss.kind != LOSS_RUN_QUEUE &&
        loss.state != STATE_GC)
        return;

    size_t at = losses->count < LOSS_LIMIT ? losses->count++ : LOSS_LIMIT - 1;
    for (; at > 0 && losses->items[at - 1].ns < loss.ns; at--)
        losses->items[at] = losses->items[at - 1];
    losses->items[at] = loss;
}
