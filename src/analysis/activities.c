#include "analysis/activities.h"

#include "analysis/leaders.h"

static int compare_activities(const void *left, const void *right)
{
    const struct activity *a = left;
    const struct activity *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->threads, b->threads);
}

bool activities_build(struct activities *activities, const struct groups *groups, bool with_idle)
{
    struct map seen = {0};
    struct leaders objects = {0};
    FOR_EACH(sample, &groups->profile->wall_samples) {
        struct activity like = {groups->thread_group_of[sample->thread],
                                stack_own_function(groups->profile, sample->stack),
                                sample->state,
                                sample->cause,
                                sample->idle > 0,
                                .object = sample->object};
        if (like.idle && !with_idle)
            continue;

        uint64_t kind = (uint64_t)like.threads << 24 | state_named(like.state) << 16 |
                        cause_named(like.cause) << 8 | like.idle;
        int64_t index = ARRAY_INTERN(activities, &seen, (uintptr_t)like.function, kind, like);
        objects.out_of_memory |= !known(index);
        if (!known(index))
            break;

        struct activity *activity = &activities->items[index];
        activity->ns = add_known(activity->ns, sample->wall_ns);
        activity->other_objects |= activity->object != sample->object;
        if (known(leaders_add(&objects, index, (uintptr_t)sample->object, sample->wall_ns)))
            activity->object = sample->object;
    }
    ARRAY_SORT(activities, compare_activities);

    bool built = !objects.out_of_memory;
    map_free(&seen);
    leaders_free(&objects);
    return built;
}

bool activity_is_bottleneck(const struct activity *activity, const struct profile *profile,
                            const struct bottleneck *bottleneck)
{
    return activity->state == bottleneck->state && activity->cause == bottleneck->cause &&
           activity->function == stack_own_function(profile, bottleneck->stack);
}
