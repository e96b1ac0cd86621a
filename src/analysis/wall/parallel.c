/* What the walk and the samples need to know of MPI ranks and OpenMP teams. */
#include "analysis/wall/history.h"

#include <string.h>

enum {
    BISECTIONS = 30
};

enum part {
    PART_UNKNOWN,
    PART_SERIAL,
    PART_PARALLEL
};

static enum part part_of(const struct profile *profile, int64_t stack)
{
    /* Serial code too may call the runtime, as for omp_get_wtime. */
    stack = known(stack) ? stack_own_code(profile, stack) : UNKNOWN;
    enum part part = PART_UNKNOWN;
    for (; known(stack); stack = stack_caller(profile, stack)) {
        const struct frame *frame = stack_frame(profile, stack);
        if (frame_is_of_openmp(frame))
            return PART_PARALLEL;
        bool is_cut = frame->kind && strcmp(frame->kind, FRAME_MARKER) == 0;
        part = is_cut ? PART_UNKNOWN : PART_SERIAL;
    }
    return part;
}

static void mark_teams(struct history *history)
{
    struct actor *actors = history->actors.items;
    FOR_EACH(activity, &history->activities) {
        activity->awaits_team =
            activity->cause == CAUSE_BARRIER && activity->sample.object &&
            strncmp(activity->sample.object, OPENMP_PREFIX, strlen(OPENMP_PREFIX)) == 0;
        if (activity->awaits_team)
            actors[activity->actor].in_team = actors[actors[activity->actor].main].in_team = true;
    }

    FOR_EACH(activity, &history->activities) {
        struct actor *actor = &actors[activity->actor];
        if (!actors[actor->main].in_team)
            continue;
        enum part part = part_of(history->profile, activity->sample.stack);
        actor->in_team |= part == PART_PARALLEL;
        if (part == PART_SERIAL && actor->main == activity->actor && activity->state == STATE_RUN &&
            activity->cause == CAUSE_NONE)
            activity->sample.object = profile_text(history->profile, OPENMP_SERIAL);
    }
}

struct mpi_account {
    int64_t timed_ns;
    double sampled_ns[2][STATE_COUNT]; /* Outside MPI, and inside. */
    double weight;                     /* For those inside; the others get what it leaves of 1. */
};

/* What would come of the samples in MPI, once each state's have been fitted to the ledger. */
static double fitted_ns(const struct mpi_account *account, const struct breakdown *time)
{
    double sum_ns = 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        double inside = account->weight * account->sampled_ns[true][state];
        double outside = (1 - account->weight) * account->sampled_ns[false][state];
        if (inside > 0)
            sum_ns += (double)breakdown_part(time, state) * inside / (inside + outside);
    }
    return sum_ns;
}

static void find_weight(struct mpi_account *account, const struct breakdown *time)
{
    double low = 0.1;
    double high = 0.9;
    for (int i = 0; i < BISECTIONS; i++) {
        account->weight = (low + high) / 2;
        *(fitted_ns(account, time) < (double)account->timed_ns ? &low : &high) = account->weight;
    }
}

/* Every call was timed, so the chance in which of them were sampled can be taken out. */
static void weigh_mpi(struct history *history, struct mpi_account *accounts)
{
    const struct profile *profile = history->profile;
    FOR_EACH(activity, &history->activities) {
        struct mpi_account *account = &accounts[activity->sample.thread];
        account->sampled_ns[activity->cause == CAUSE_MPI][activity->state] +=
            (double)activity->sample.wall_ns;
    }

    FOR_EACH(activity, &history->activities) {
        struct mpi_account *account = &accounts[activity->sample.thread];
        if (!account->timed_ns || !(account->sampled_ns[true][activity->state] > 0))
            continue;
        if (!(account->weight > 0))
            find_weight(account, &profile->threads.items[activity->sample.thread].time);
        double weight = activity->cause == CAUSE_MPI ? account->weight : 1 - account->weight;
        activity->sample.wall_ns = (int64_t)((double)activity->sample.wall_ns * 2 * weight);
    }
}

static void mark_ranks(struct history *history)
{
    const struct profile *profile = history->profile;
    struct mpi_account *accounts =
        profile_calloc(history->profile, profile->threads.count, sizeof(*accounts));
    if (!accounts)
        return;

    FOR_EACH(call, &profile->mpi_calls)
        accounts[call->thread].timed_ns = add_known(accounts[call->thread].timed_ns, call->wall_ns);
    FOR_EACH(actor, &history->actors)
        actor->calls_mpi = accounts[actor->thread].timed_ns > 0;
    weigh_mpi(history, accounts);
    free(accounts);
}

void history_mark_parallel(struct history *history)
{
    mark_teams(history);
    if (history->profile->mpi_calls.count)
        mark_ranks(history);
}
