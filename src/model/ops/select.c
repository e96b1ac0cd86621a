#include "model/ops/select.h"

#include "base/text.h"

#include <errno.h>

struct selection {
    const struct filter *filter;
    const bool *regions;
    bool *stacks; /* Whether each has the function. */
};

static bool is_wanted(const char *wanted, const char *text)
{
    return !wanted || same_text(wanted, text);
}

static bool selects(const struct selection *selection, const char *state, const char *cause,
                    int64_t stack)
{
    const struct filter *filter = selection->filter;
    return is_wanted(filter->state, state) && is_wanted(filter->cause, cause) &&
           (!filter->function || (known(stack) && selection->stacks[stack]));
}

static bool selects_region(const struct selection *selection, int64_t region)
{
    return !selection->regions || (known(region) && selection->regions[region]);
}

static bool mark_stacks(const struct profile *profile, const char *pattern, bool *stacks)
{
    bool any = false;
    for (int64_t i = 0; i < (int64_t)profile->stacks.count; i++) {
        int64_t caller = stack_caller(profile, i);
        stacks[i] = (known(caller) && stacks[caller]) ||
                    pattern_matches(pattern, stack_frame(profile, i)->function);
        any |= stacks[i];
    }
    return any;
}

/* Of one that goes, the time stays. */
static bool keeps_sample(struct profile *profile, const struct selection *selection,
                         const struct wall_sample *sample)
{
    if (selects(selection, sample->state, sample->cause, sample->stack) &&
        selects_region(selection, sample->region))
        return true;
    profile->out_of_memory |= !ARRAY_APPEND(&profile->unselected_times, wall_sample_time(sample));
    return false;
}

/* No record refers to one of these lists. */
static void keep_selected(struct profile *profile, const struct selection *selection)
{
    ARRAY_KEEP(sample, &profile->wall_samples, keeps_sample(profile, selection, sample));
    ARRAY_KEEP(line, &profile->bottlenecks,
               selects(selection, line->state, line->cause, line->stack) &&
                   selects_region(selection, line->region));
    ARRAY_KEEP(interval, &profile->intervals,
               selects(selection, interval->state, interval->cause, interval->stack));
    ARRAY_KEEP(sample, &profile->samples,
               selects(selection, state_styles[STATE_RUN].name, NULL, sample->stack));
}

static int check_filter(const struct profile *profile, const struct filter *filter,
                        struct error *error)
{
#define STATE_NAME(identifier, name, ...) ", " #name
#define CAUSE_NAME(identifier, name, words) ", " name
    if (filter->state && state_named(filter->state) == STATE_COUNT)
        return FAIL(error, EINVAL, "there is no state '%s'; use one of%s", filter->state,
                    &STATES(STATE_NAME)[1]);
    if (cause_named(filter->cause) == CAUSE_COUNT)
        return FAIL(error, EINVAL, "there is no cause '%s'; use one of%s", filter->cause,
                    &CAUSES(CAUSE_NAME)[1]);
    if (filter_selects_samples(filter) && !profile_has_wall_samples(profile) &&
        (!profile->samples.count || filter->cause))
        return FAIL(error, ENOENT,
                    "there are no wall-clock samples to choose from; `sojourn run` takes them");
    return 0;
}

int profile_select_samples(struct profile *profile, const struct filter *filter,
                           const bool *regions, struct error *error)
{
    int result = check_filter(profile, filter, error);
    if (result < 0)
        return result;

    struct selection selection = {filter, regions, calloc(profile->stacks.count + 1, sizeof(bool))};
    if (!selection.stacks)
        result = FAIL(error, ENOMEM, "out of memory");
    else if (filter->function && !mark_stacks(profile, filter->function, selection.stacks))
        result = FAIL(error, ENOENT, "no sampled function matches '%s'; wildcards are the shell's",
                      filter->function);
    else
        keep_selected(profile, &selection);

    free(selection.stacks);
    return result;
}
