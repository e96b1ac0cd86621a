/*
 * Fits the samples to the ledger, whose figures are exact: those of each thread and state are
 * scaled to add up to it. Time that the sampler did not cover is not stretched over, but marked.
 */
#include "analysis/wall/history.h"

#include <assert.h>
#include <string.h>

/* What may pass unseen at a thread's two ends, or between its CPU samples. */
#define SLACK_NS (20 * NS_PER_MS)

struct account {
    int64_t polled_ns;
    int64_t sampled_ns[STATE_COUNT]; /* These two count down as the samples are added. */
    int64_t left_ns[STATE_COUNT];
    int64_t unsampled_ns[STATE_COUNT];
};

static enum state booked_state(const struct profile *profile, const struct activity *activity)
{
    const struct breakdown *time = &profile->threads.items[activity->sample.thread].time;
    if (activity->booked_as_sleep)
        return STATE_SLEEP;
    if (known(time->state_ns[activity->state]))
        return activity->state;
    return activity->state == STATE_SPIN ? STATE_RUN : STATE_SLEEP;
}

/* By thread: its spans' time in each state, and its time on the path before and after fitting. */
struct path_account {
    int64_t seen_ns[STATE_COUNT];
    double charged_ns;
    double fitted_ns;
};

static double path_weight(const struct profile *profile, const struct path_account *accounts,
                          const struct activity *activity)
{
    enum state state = booked_state(profile, activity);
    int64_t thread = activity->sample.thread;
    return (double)breakdown_part(&profile->threads.items[thread].time, state) /
           (double)max64(accounts[thread].seen_ns[state], 1);
}

/* A thread keeps its time on the path, but the ledger corrects how that is divided among states. */
void history_fit_path(struct history *history)
{
    const struct profile *profile = history->profile;
    struct path_account *accounts =
        profile_calloc(history->profile, profile->threads.count, sizeof(*accounts));
    int64_t *ends_ns = profile_calloc(history->profile, history->actors.count, sizeof(*ends_ns));
    if (!accounts || !ends_ns)
        goto done;

    for (size_t i = history->spans.count; i-- > 0;) {
        const struct span *span = &history->spans.items[i];
        int64_t ns = history->end_ns - ends_ns[span->actor] - span->start_ns;
        ends_ns[span->actor] += ns;
        if (span->activity == NOBODY)
            continue;
        const struct activity *activity = &history->activities.items[span->activity];
        accounts[activity->sample.thread].seen_ns[booked_state(profile, activity)] += ns;
    }

    FOR_EACH(activity, &history->activities) {
        struct path_account *account = &accounts[activity->sample.thread];
        account->charged_ns += (double)activity->charged_ns;
        account->fitted_ns +=
            (double)activity->charged_ns * path_weight(profile, accounts, activity);
    }
    FOR_EACH(activity, &history->activities) {
        const struct path_account *account = &accounts[activity->sample.thread];
        if (!activity->charged_ns || account->fitted_ns <= 0)
            continue;
        double scale =
            path_weight(profile, accounts, activity) * account->charged_ns / account->fitted_ns;
        int64_t *parts[] = {&activity->charged_ns, &activity->inferred_ns, &activity->lost_ns};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            *parts[i] = (int64_t)((double)*parts[i] * scale);
    }
done:
    free(ends_ns);
    free(accounts);
}

static void open_account(struct account *account, const struct breakdown *time)
{
    int64_t wall_ns = known_or(time->wall_ns, 0);
    int64_t covered_ns = account->polled_ns + SLACK_NS;
    for (int state = 0; state < STATE_COUNT; state++) {
        int64_t booked_ns = breakdown_part(time, state);
        int64_t ns = !wall_ns || covered_ns + covered_ns / 8 >= wall_ns
                         ? booked_ns
                         : (int64_t)((__int128)booked_ns * covered_ns / wall_ns);
        /* CPU samples are weighed by CPU time, so a shortfall means that they stopped coming. */
        if (state == STATE_RUN)
            ns = min64(ns, 2 * account->sampled_ns[state] + SLACK_NS);
        account->left_ns[state] = account->sampled_ns[state] ? ns : 0;
        account->unsampled_ns[state] = booked_ns - account->left_ns[state];
    }
}

static void mark_estimated(struct profile *profile, const char **estimated, const char *key)
{
    if (!*estimated || !strstr(*estimated, key))
        *estimated = *estimated ? profile_format(profile, "%s\n%s", *estimated, key)
                                : profile_text(profile, key);
}

static void move_from_sleep(struct profile *profile, struct breakdown *time, const char **estimated,
                            enum state state, int64_t ns)
{
    ns = min64(ns, breakdown_part(time, STATE_SLEEP));
    if (!ns)
        return;
    time->state_ns[STATE_SLEEP] -= ns;
    time->state_ns[state] = breakdown_part(time, state) + ns;
    mark_estimated(profile, estimated, state == STATE_GC ? "gc_ns" : "lock_ns");
    mark_estimated(profile, estimated, "sleep_ns");
}

/* The ledger took this wait for sleep, and only the sampler saw the lock or the collector. */
static void book_wait(struct profile *profile, const struct wall_sample *sample, enum state state)
{
    struct thread *thread = &profile->threads.items[sample->thread];
    struct process *process = &profile->processes.items[thread->process];
    move_from_sleep(profile, &thread->time, &thread->estimated, state, sample->wall_ns);
    move_from_sleep(profile, &process->time, &process->estimated, state, sample->wall_ns);
    for (int64_t index = sample->region; known(index);) {
        struct region *region = &profile->regions.items[index];
        move_from_sleep(profile, &region->time, &region->estimated, state, sample->wall_ns);
        index = region->parent;
    }
}

static int compare_samples(const void *left, const void *right)
{
    const struct wall_sample *a = left;
    const struct wall_sample *b = right;
    const int64_t keys[][2] = {
        {a->thread, b->thread},
        {a->stack, b->stack},
        {a->region, b->region},
        {state_named(a->state), state_named(b->state)},
        {cause_named(a->cause), cause_named(b->cause)},
        {(intptr_t)a->object, (intptr_t)b->object},
        {a->idle, b->idle},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1])
            return compare64(keys[i][0], keys[i][1]);
    }
    return 0;
}

static void add_sample(struct profile *profile, struct wall_sample sample)
{
    if (!sample.wall_ns && !sample.critical_ns)
        return;
    if (!known(sample.stack)) {
        struct frame marker = {NOT_SAMPLED, NULL, NULL, UNKNOWN, UNKNOWN, FRAME_MARKER};
        sample.stack = profile_stack(profile, profile_frame(profile, &marker), UNKNOWN);
    }
    struct wall_sample *added = PROFILE_ADD(profile, wall_samples);
    if (added)
        *added = sample;
}

/* Samples at different addresses of one line are alike by now. */
static void join_alike(struct profile *profile)
{
    ARRAY_SORT(&profile->wall_samples, compare_samples);
    struct wall_sample *samples = profile->wall_samples.items;
    size_t kept = 0;
    FOR_EACH(sample, &profile->wall_samples) {
        if (kept && compare_samples(&samples[kept - 1], sample) == 0) {
            samples[kept - 1].count += sample->count;
            samples[kept - 1].wall_ns += sample->wall_ns;
            samples[kept - 1].critical_ns += sample->critical_ns;
        } else {
            samples[kept++] = *sample;
        }
    }
    profile->wall_samples.count = kept;
}

static void add_fitted(struct history *history, struct account *accounts, enum state *booked)
{
    struct profile *profile = history->profile;
    for (size_t i = 0; i < history->activities.count; i++) {
        const struct activity *activity = &history->activities.items[i];
        struct wall_sample sample = activity->sample;
        int64_t *sampled_ns = &accounts[sample.thread].sampled_ns[booked[i]];
        int64_t *left_ns = &accounts[sample.thread].left_ns[booked[i]];
        if (!sample.wall_ns && !activity->charged_ns)
            continue;

        assert(*sampled_ns >= sample.wall_ns);
        int64_t ns = (int64_t)((__int128)*left_ns * sample.wall_ns / max64(*sampled_ns, 1));
        *sampled_ns -= sample.wall_ns;
        *left_ns -= ns;
        sample.wall_ns = ns;
        sample.critical_ns = activity->charged_ns;

        if (activity->booked_as_sleep ||
            (activity->state == STATE_LOCK && booked[i] == STATE_SLEEP)) {
            book_wait(profile, &sample, activity->state);
            mark_estimated(profile, &sample.estimated, "state");
        } else {
            sample.state = profile_text(profile, state_styles[booked[i]].name);
        }
        add_sample(profile, sample);
    }
}

void history_add_samples(struct history *history)
{
    struct profile *profile = history->profile;
    struct account *accounts =
        profile_calloc(history->profile, profile->threads.count, sizeof(*accounts));
    enum state *booked =
        profile_calloc(history->profile, history->activities.count, sizeof(*booked));
    if (!accounts || !booked)
        goto done;

    for (size_t i = 0; i < history->activities.count; i++) {
        const struct activity *activity = &history->activities.items[i];
        struct account *account = &accounts[activity->sample.thread];
        booked[i] = booked_state(profile, activity);
        account->sampled_ns[booked[i]] += activity->sample.wall_ns;
        account->polled_ns =
            max64(account->polled_ns, history->actors.items[activity->actor].polled_ns);
    }
    /* A record that stands for several threads has had as many ends. */
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        if (thread->count != 1)
            accounts[i].polled_ns = known_or(thread->time.wall_ns, 0);
        open_account(&accounts[i], &thread->time);
    }
    add_fitted(history, accounts, booked);

    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        for (int state = 0; state < STATE_COUNT; state++)
            add_sample(profile, (struct wall_sample){
                                    .process = thread->process,
                                    .thread = (int64_t)i,
                                    .tid = thread->tid,
                                    .state = profile_text(profile, state_styles[state].name),
                                    .stack = UNKNOWN,
                                    .region = UNKNOWN,
                                    .wall_ns = accounts[i].unsampled_ns[state],
                                });
    }
    join_alike(profile);
done:
    free(booked);
    free(accounts);
}
