/*
 * Turns the time on the critical path into lines that a person can act on: one for each program,
 * state, cause, object, region and function. Time that is spread thinly over many functions goes to
 * the innermost function that they have in common, so that it is not lost among small lines.
 */
#include "analysis/wall/bottlenecks.h"

#include "analysis/wall/history.h"
#include "base/hash.h"
#include "base/text.h"

#include <string.h>

enum {
    OWN_LINE_DIVISOR = 10, /* A function or object with this part of its group gets a line. */
    SMALL_DIVISOR = 50,    /* So does an object with this part of the run. */
    GROUP_LINES = 24,
    WAITER_DIVISOR = 4,
};

struct item {
    const struct activity *activity;
    const char *group[5]; /* Program, state, cause, region and object. */
    int64_t own_stack;
    uint64_t site; /* Items with the same are at one place in the code. */
    int64_t line;  /* In the profile's bottlenecks, once it has one. */
};

enum {
    OBJECT = 4
};

struct items {
    struct item *items;
    size_t count;
};

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left;
    const struct item *b = right;
    for (size_t i = 0; i < COUNT_OF(a->group); i++) {
        if (a->group[i] != b->group[i])
            return strcmp(a->group[i] ? a->group[i] : "", b->group[i] ? b->group[i] : "");
    }
    return compare64(b->activity->charged_ns, a->activity->charged_ns);
}

/* The items from `first` on that share its first `keys` keys, and their time. */
static struct items take_group(struct items all, size_t first, size_t keys, int64_t *ns)
{
    struct items group = {all.items + first, 0};
    for (*ns = 0; first + group.count < all.count; group.count++) {
        const struct item *item = &group.items[group.count];
        if (memcmp(item->group, group.items->group, keys * sizeof(char *)) != 0)
            break;
        *ns += item->activity->charged_ns;
    }
    return group;
}

/* A thousand files that are each read once make one line, not a thousand. */
static void pool_small_objects(struct history *history, struct items all)
{
    const char *others = profile_text(history->profile, VARIOUS_OBJECTS);
    for (size_t first = 0; first < all.count;) {
        int64_t cause_ns;
        struct items cause = take_group(all, first, OBJECT, &cause_ns);
        first += cause.count;
        int64_t least_ns = min64(cause_ns / OWN_LINE_DIVISOR, history->end_ns / SMALL_DIVISOR);

        for (size_t next = 0; next < cause.count;) {
            int64_t ns;
            struct items object = take_group(cause, next, OBJECT + 1, &ns);
            next += object.count;
            for (size_t i = 0; ns < least_ns && i < object.count; i++)
                object.items[i].group[OBJECT] = others;
        }
    }
}

static const char *function_of(const struct profile *profile, int64_t stack)
{
    return known(stack) ? stack_frame(profile, stack)->function : NULL;
}

int64_t stack_find_call(const struct profile *profile, int64_t stack, const char *function)
{
    int64_t found = UNKNOWN;
    for (; known(stack); stack = stack_caller(profile, stack))
        found = function_of(profile, stack) == function ? stack : found;
    return found;
}

struct choice {
    uint64_t site; /* Or, with its callees, */
    const char *function;
    bool with_callees;
    bool takes_all;
    int64_t ns;
};

static int64_t add_to(struct map *totals, uint64_t key, int64_t ns)
{
    int64_t *total = map_at(totals, key, 0);
    return total ? *total = known_or(*total, 0) + ns : 0;
}

static struct choice choose_by_own_time(struct items group)
{
    struct choice best = {0};
    struct map totals = {0};
    FOR_EACH(item, &group) {
        int64_t ns =
            known(item->line) ? 0 : add_to(&totals, item->site, item->activity->charged_ns);
        if (ns > best.ns)
            best = (struct choice){item->site, .ns = ns};
    }
    map_free(&totals);
    return best;
}

/* The function with the least time, its callees' included, of those that have `least_ns`. */
static struct choice choose_common_caller(const struct profile *profile, struct items group,
                                          int64_t least_ns)
{
    struct map totals = {0};
    struct map counted = {0}; /* The last item in each function's total, as it may recur. */
    FOR_EACH(item, &group) {
        for (int64_t stack = item->own_stack; known(stack) && !known(item->line);
             stack = stack_caller(profile, stack)) {
            int64_t *last = map_at(&counted, (uintptr_t)function_of(profile, stack), 0);
            if (last && *last != item - group.items)
                add_to(&totals, (uintptr_t)function_of(profile, stack), item->activity->charged_ns);
            if (last)
                *last = item - group.items;
        }
    }

    struct choice best = {.with_callees = true, .takes_all = true, .ns = INT64_MAX};
    FOR_EACH(item, &group) {
        for (int64_t stack = item->own_stack; known(stack) && !known(item->line);
             stack = stack_caller(profile, stack)) {
            int64_t ns = map_get(&totals, (uintptr_t)function_of(profile, stack), 0);
            if (ns >= least_ns && ns < best.ns && frame_is_own_code(stack_frame(profile, stack)))
                best = (struct choice){0, function_of(profile, stack), true, .ns = ns};
        }
    }
    map_free(&totals);
    map_free(&counted);
    return best;
}

static bool is_chosen(const struct profile *profile, const struct item *item, struct choice choice)
{
    if (known(item->line) || choice.takes_all)
        return !known(item->line);
    return choice.with_callees ? known(stack_find_call(profile, item->own_stack, choice.function))
                               : item->site == choice.site;
}

/* Forgets the totals as it goes, so that each thread counts once. */
static int64_t count_notable_threads(struct items group, struct map *totals, int64_t most_ns)
{
    int64_t count = 0;
    FOR_EACH(item, &group) {
        int64_t ns = map_get(totals, item->activity->sample.thread, 0);
        if (ns > most_ns / OWN_LINE_DIVISOR)
            add_to(totals, item->activity->sample.thread, -ns);
        count += ns > most_ns / OWN_LINE_DIVISOR;
    }
    return count;
}

/* The items are in order of time, so the first that is chosen stands for the line. */
static int64_t add_line(struct history *history, struct items group, struct choice choice)
{
    struct profile *profile = history->profile;
    struct bottleneck *line = PROFILE_ADD(profile, bottlenecks);
    if (!line)
        return INT64_MAX;

    struct activity sum = {0};
    struct map threads = {0};
    int64_t most_ns = 0;
    FOR_EACH(item, &group) {
        if (!is_chosen(profile, item, choice))
            continue;
        const struct wall_sample *sample = &item->activity->sample;
        if (!sum.charged_ns || (choice.function && !known(sum.sample.stack))) {
            sum.sample = *sample;
            if (choice.with_callees)
                sum.sample.stack = stack_find_call(profile, sample->stack, choice.function);
        }
        item->line = (int64_t)profile->bottlenecks.count - 1;
        sum.charged_ns += item->activity->charged_ns;
        sum.inferred_ns += item->activity->inferred_ns;
        sum.lost_ns += item->activity->lost_ns;
        most_ns = max64(most_ns, add_to(&threads, sample->thread, item->activity->charged_ns));
    }

    *line = (struct bottleneck){
        .run = history->run,
        .ns = sum.charged_ns,
        .process = sum.sample.process,
        .thread = sum.sample.thread,
        .tid = sum.sample.tid,
        .rank = profile->processes.items[sum.sample.process].rank,
        .threads = count_notable_threads(group, &threads, most_ns),
        .state = sum.sample.state,
        .cause = sum.sample.cause,
        .object = group.items->group[OBJECT],
        .stack = sum.sample.stack,
        .with_callees = choice.with_callees,
        .region = sum.sample.region,
        .trail_lost = sum.lost_ns > sum.charged_ns / 2,
        .estimated = sum.inferred_ns > sum.charged_ns / 2 ? profile_text(profile, "tid") : NULL,
    };
    map_free(&threads);
    return sum.charged_ns;
}

static void add_lines(struct history *history, struct items group, int64_t left_ns)
{
    for (int lines = 1; left_ns > 0; lines++) {
        /* Which function is waiting for a CPU is chance, so that is never split up. */
        bool last = lines == GROUP_LINES || group.items->activity->state == STATE_READY;
        struct choice choice = choose_by_own_time(group);
        if (choice.ns < (last ? left_ns : left_ns / OWN_LINE_DIVISOR))
            choice = choose_common_caller(history->profile, group,
                                          last ? left_ns - left_ns / 4 : left_ns / 2);
        choice.takes_all |= last;
        left_ns -= add_line(history, group, choice);
    }
}

/* One line's waiters of one name. */
struct crowd {
    int64_t line;
    const char *name;
    int64_t distance;
    int64_t ns;
};

static int compare_crowds(const void *left, const void *right)
{
    const struct crowd *a = left;
    const struct crowd *b = right;
    return a->distance != b->distance ? compare64(a->distance, b->distance)
                                      : compare64(b->ns, a->ns);
}

static void name_waiters(struct history *history, struct items all)
{
    struct profile *profile = history->profile;
    int64_t *line_of =
        profile_calloc(history->profile, history->activities.count, sizeof(*line_of));
    struct crowd *crowds =
        profile_calloc(history->profile, history->waiters.count, sizeof(*crowds));
    struct map index = {0};
    if (!line_of || !crowds)
        goto done;
    FOR_EACH(item, &all)
        line_of[item->activity - history->activities.items] = item->line;

    FOR_EACH(waiter, &history->waiters) {
        int64_t line = line_of[waiter->activity];
        const char *name = profile->threads.items[history->actors.items[waiter->actor].thread].name;
        int64_t *place = known(line) && name ? map_at(&index, line, (uintptr_t)name) : NULL;
        if (place && !known(*place)) {
            *place = (int64_t)index.count - 1;
            crowds[*place] = (struct crowd){line, name, waiter->distance};
        }
        if (place)
            crowds[*place].ns += waiter->ns;
    }

    qsort(crowds, index.count, sizeof(*crowds), compare_crowds);
    for (const struct crowd *crowd = crowds; crowd < crowds + index.count; crowd++) {
        struct bottleneck *line = &profile->bottlenecks.items[crowd->line];
        if (crowd->ns >= line->ns / WAITER_DIVISOR)
            line->waiters = line->waiters
                                ? profile_format(profile, "%s\n%s", line->waiters, crowd->name)
                                : crowd->name;
    }
done:
    map_free(&index);
    free(crowds);
    free(line_of);
}

static struct item make_item(const struct profile *profile, const struct activity *activity)
{
    const struct wall_sample *sample = &activity->sample;
    int64_t own = stack_own_code(profile, sample->stack);
    /* Programs wrap their waits, and it is the wrapper's caller that tells them apart. */
    int64_t caller =
        known(own) && activity->state != STATE_RUN ? stack_caller(profile, own) : UNKNOWN;
    return (struct item){
        activity,
        {profile->processes.items[sample->process].name, sample->state, sample->cause,
         known(sample->region) ? profile->regions.items[sample->region].name : NULL,
         sample->object},
        own,
        hash_pair((uintptr_t)function_of(profile, own), (uintptr_t)function_of(profile, caller)),
        UNKNOWN,
    };
}

void history_add_bottlenecks(struct history *history)
{
    struct profile *profile = history->profile;
    struct items all = {
        profile_calloc(history->profile, history->activities.count, sizeof(struct item))};
    if (!all.items)
        return;
    FOR_EACH(activity, &history->activities) {
        if (activity->charged_ns > 0)
            all.items[all.count++] = make_item(profile, activity);
    }
    qsort(all.items, all.count, sizeof(*all.items), compare_items);
    pool_small_objects(history, all);
    qsort(all.items, all.count, sizeof(*all.items), compare_items);

    for (size_t first = 0; first < all.count;) {
        int64_t ns;
        struct items group = take_group(all, first, OBJECT + 1, &ns);
        add_lines(history, group, ns);
        first += group.count;
    }
    name_waiters(history, all);
    free(all.items);
    ARRAY_SORT(&profile->bottlenecks, bottleneck_compare);
}

/* A group's lines are indexed by their site, or with their callees by their function; and by these.
 */
enum {
    WITH_ALL_CALLEES, /* As for a function that is NULL. */
    ANY_LINE,
};

static uint64_t group_key(struct item item, bool various)
{
    item.group[OBJECT] = various ? NULL : item.group[OBJECT];
    return hash_pair(hash_bytes(item.group, sizeof(item.group)), various);
}

static bool index_line(const struct profile *profile, struct map *lines, int64_t index)
{
    const struct bottleneck *line = &profile->bottlenecks.items[index];
    struct activity like = {.sample = {line->process, .state = line->state, .cause = line->cause,
                                       .object = line->object, .stack = line->stack,
                                       .region = line->region},
                            .state = state_named(line->state)};
    struct item item = make_item(profile, &like);
    uint64_t group = group_key(item, same_text(line->object, VARIOUS_OBJECTS));
    uint64_t key =
        line->with_callees == true ? (uintptr_t)function_of(profile, line->stack) : item.site;
    return map_put(lines, group, ANY_LINE, index) && map_put(lines, group, key, index);
}

static int64_t find_line(const struct profile *profile, const struct map *lines,
                         const struct wall_sample *sample)
{
    struct activity like = {.sample = *sample, .state = state_named(sample->state)};
    struct item item = make_item(profile, &like);
    uint64_t group = group_key(item, !known(map_get(lines, group_key(item, false), ANY_LINE)));

    int64_t line = map_get(lines, group, item.site);
    for (int64_t at = item.own_stack; known(at) && !known(line); at = stack_caller(profile, at))
        line = map_get(lines, group, (uintptr_t)function_of(profile, at));
    return known_or(line, map_get(lines, group, WITH_ALL_CALLEES));
}

int64_t *bottlenecks_of_samples(const struct profile *profile)
{
    /* Backwards, so that of two like lines the larger stays. */
    struct map lines = {0};
    bool indexed = true;
    for (int64_t i = (int64_t)profile->bottlenecks.count; indexed && i-- > 0;)
        indexed = !known(profile->bottlenecks.items[i].process) || index_line(profile, &lines, i);

    int64_t *found = indexed ? calloc(profile->wall_samples.count + 1, sizeof(*found)) : NULL;
    for (size_t i = 0; found && i < profile->wall_samples.count; i++) {
        const struct wall_sample *sample = &profile->wall_samples.items[i];
        found[i] = sample->critical_ns ? find_line(profile, &lines, sample) : UNKNOWN;
    }
    map_free(&lines);
    return found;
}
