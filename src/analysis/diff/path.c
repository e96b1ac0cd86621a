/* Gathers what set each run's elapsed time: by function and cause, and by whole stack. */
#include "analysis/diff/comparison.h"

#include <string.h>

typedef ARRAY(struct bottleneck) path_parts;

/*
 * A bottleneck's line pools small functions and objects, and not the same ones in each run. The
 * samples behind the lines are compared instead, scaled to them as merged ranks' lines are.
 */
static bool find_parts(path_parts *parts, const struct profile *profile)
{
    double lines_ns = 0;
    double samples_ns = 0;
    FOR_EACH(line, &profile->bottlenecks)
        lines_ns += (double)max64(line->ns, 0);
    FOR_EACH(sample, &profile->wall_samples)
        samples_ns += (double)max64(sample->critical_ns, 0);
    parts->items =
        calloc(profile->bottlenecks.count + profile->wall_samples.count + 1, sizeof(*parts->items));
    if (!parts->items)
        return false;

    for (size_t i = 0; !samples_ns && i < profile->bottlenecks.count; i++)
        parts->items[parts->count++] = profile->bottlenecks.items[i];
    FOR_EACH(sample, &profile->wall_samples) {
        if (sample->critical_ns <= 0)
            continue;
        double ns = lines_ns * (double)sample->critical_ns / samples_ns;
        parts->items[parts->count++] = (struct bottleneck){.ns = to_int64(ns + 0.5),
                                                           .process = sample->process,
                                                           .state = sample->state,
                                                           .cause = sample->cause,
                                                           .object = sample->object,
                                                           .stack = sample->stack,
                                                           .region = sample->region};
    }
    return true;
}

/* Code without symbols is "[file+0x1c0]", and the next build has it elsewhere in that file. */
static const char *lasting_name(struct comparison *comparison, const struct frame *frame)
{
    const char *offset = *frame->function == '[' ? strstr(frame->function, "+0x") : NULL;
    if (!offset)
        return profile_text(&comparison->notes, frame->function);
    return profile_format(&comparison->notes, "%.*s]", (int)(offset - frame->function),
                          frame->function);
}

/* Names a bottleneck by the user's own function, or for want of one by its program. */
static struct change key_of(struct comparison *comparison, const struct profile *profile,
                            const struct bottleneck *bottleneck)
{
    struct change key = {SUBJECT_BOTTLENECK, WHOLE_RUN, .state = state_named(bottleneck->state),
                         .cause = cause_named(bottleneck->cause)};
    /* Which function waits for a CPU is chance. */
    if (key.state == STATE_READY)
        return key;
    if (known(bottleneck->process))
        key.function = profile->processes.items[bottleneck->process].name;

    const char *callee = NULL;
    for (int64_t at = bottleneck->stack; known(at); at = stack_caller(profile, at)) {
        const struct frame *frame = stack_frame(profile, at);
        if (frame_is_own_code(frame)) {
            key.function = lasting_name(comparison, frame);
            key.name = key.state == STATE_SLEEP ? callee : NULL;
            break;
        }
        callee = *frame->function == '[' ? NULL : frame->function + strspn(frame->function, "_");
    }
    return key;
}

static void add_part(struct comparison *comparison, enum side side, struct change key, int64_t ns)
{
    comparison_add_amount(comparison, comparison_change(comparison, key, true), side,
                          (struct amount){ns, 0, breakdown_unknown()});
}

static void add_bottlenecks(struct comparison *comparison, enum side side,
                            const struct profile *profile, const path_parts *parts,
                            const int64_t *regions)
{
    struct breakdown path = {0};
    FOR_EACH(bottleneck, parts) {
        struct change key = key_of(comparison, profile, bottleneck);
        int64_t index =
            key.state < STATE_COUNT ? comparison_change(comparison, key, true) : UNKNOWN;
        if (!known(index))
            continue;
        path.state_ns[key.state] = add_known(path.state_ns[key.state], max64(bottleneck->ns, 0));
        add_part(comparison, side, key, bottleneck->ns);
        if (bottleneck->object)
            add_part(comparison, side, (struct change){SUBJECT_OBJECT, index, bottleneck->object},
                     bottleneck->ns);

        /* Samples count no calls, but regions and locks do. */
        int64_t counted = known(bottleneck->region) ? regions[bottleneck->region] : UNKNOWN;
        if (key.state == STATE_LOCK || key.state == STATE_SPIN)
            counted =
                known_or(comparison_change(
                             comparison,
                             (struct change){SUBJECT_LOCK, WHOLE_RUN, bottleneck->object}, false),
                         counted);
        if (known(counted))
            add_part(comparison, side, (struct change){SUBJECT_COUNTED, index, .link = counted},
                     bottleneck->ns);
    }

    /* With the run's own length, so that the same runs are set aside as outliers. */
    const struct change *run = &comparison->changes.items[WHOLE_RUN];
    if (!profile->bottlenecks.count || run->runs[side].count < comparison->run_count[side])
        return;
    const struct amount *whole = &run->runs[side].items[run->runs[side].count - 1];
    for (int state = 0; state < STATE_COUNT; state++) {
        if (!known(whole->time.state_ns[state]) && !path.state_ns[state])
            path.state_ns[state] = UNKNOWN;
    }
    comparison_add_amount(comparison, CRITICAL_PATH, side,
                          (struct amount){whole->ns, 1, path, breakdown_part(&path, STATE_READY)});
    comparison->runs_with_path++;
}

/* Threads' time awake fills as much of the run as it can, and the rest of it was slept through. */
void comparison_estimate_path(struct comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct amount *run = &comparison->changes.items[WHOLE_RUN].typical[side];
        struct breakdown path = run->time;
        path.wall_ns = run->ns;
        if (!comparison->counts_ready)
            path.state_ns[STATE_READY] = 0;
        if (known(run->time.state_ns[STATE_SLEEP]))
            breakdown_balance(&path, STATE_SLEEP);
        comparison->changes.items[CRITICAL_PATH].typical[side].time = path;
    }
}

static int64_t frame_of(struct comparison *comparison, struct compared_frame key)
{
    uint64_t likeness = key.name ? (uintptr_t)key.name : key.state * (CAUSE_COUNT + 1) + key.cause;
    int64_t index = ARRAY_INTERN(&comparison->frames, &comparison->frame_indices,
                                 known_or(key.parent, -1 - (int64_t)key.source), likeness, key);
    comparison->notes.out_of_memory |= !known(index);
    return index;
}

static void charge(struct comparison *comparison, int64_t frame, enum side side, int64_t ns)
{
    if (known(frame))
        comparison->frames.items[frame].own_ns[side] =
            add_known(comparison->frames.items[frame].own_ns[side], max64(ns, 0));
}

/* Turns the marks of the stacks in use into their frames. A caller is always an earlier stack. */
static void place_stacks(struct comparison *comparison, const struct profile *profile,
                         enum stack_source source, int64_t *frames)
{
    for (int64_t i = (int64_t)profile->stacks.count; i-- > 0;) {
        if (frames[i] && known(stack_caller(profile, i)))
            frames[stack_caller(profile, i)] = true;
    }
    for (int64_t i = 0; i < (int64_t)profile->stacks.count; i++) {
        int64_t caller = stack_caller(profile, i);
        if (!frames[i])
            continue;
        struct compared_frame key = {source, known(caller) ? frames[caller] : UNKNOWN,
                                     lasting_name(comparison, stack_frame(profile, i))};
        bool same_file = *key.name == '[' && known(key.parent) &&
                         comparison->frames.items[key.parent].name == key.name;
        frames[i] = same_file ? key.parent : frame_of(comparison, key);
    }
}

static void add_stacks(struct comparison *comparison, enum side side, const struct profile *profile,
                       const path_parts *parts)
{
    int64_t *on_path =
        profile_calloc(&comparison->notes, 2 * profile->stacks.count, sizeof(*on_path));
    if (!on_path)
        return;
    int64_t *sampled = on_path + profile->stacks.count;

    FOR_EACH(bottleneck, parts) {
        if (known(bottleneck->stack))
            on_path[bottleneck->stack] = true;
    }
    place_stacks(comparison, profile, STACKS_OF_PATH, on_path);
    FOR_EACH(bottleneck, parts) {
        int64_t frame = known(bottleneck->stack) ? on_path[bottleneck->stack] : UNKNOWN;
        struct compared_frame wait = {STACKS_OF_PATH, frame, NULL, state_named(bottleneck->state),
                                      cause_named(bottleneck->cause)};
        if (wait.state < STATE_COUNT && (wait.state != STATE_RUN || wait.cause || !known(frame)))
            frame = frame_of(comparison, wait);
        charge(comparison, frame, side, bottleneck->ns);
    }

    FOR_EACH(sample, &profile->samples) {
        if (known(sample->stack))
            sampled[sample->stack] = true;
    }
    place_stacks(comparison, profile, STACKS_OF_SAMPLES, sampled);
    FOR_EACH(sample, &profile->samples)
        charge(comparison, known(sample->stack) ? sampled[sample->stack] : UNKNOWN, side,
               sample->cpu_ns);
    free(on_path);
}

void comparison_add_path(struct comparison *comparison, enum side side,
                         const struct profile *profile, const int64_t *regions)
{
    path_parts parts = {0};
    comparison->notes.out_of_memory |= !find_parts(&parts, profile);
    add_bottlenecks(comparison, side, profile, &parts, regions);
    add_stacks(comparison, side, profile, &parts);
    ARRAY_FREE(&parts);
}
