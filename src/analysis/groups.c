#include "analysis/groups.h"

#include "base/map.h"

#include <string.h>

enum {
    PATTERN_BYTES = 64
};

static const char *without_numbers(struct pool *pool, const char *name)
{
    char pattern[PATTERN_BYTES];
    size_t length = 0;
    while (*name && length < sizeof(pattern)) {
        size_t digits = strspn(name, "0123456789");
        pattern[length++] = digits ? '*' : *name;
        name += digits ? digits : 1;
    }
    return pool_intern(pool, pattern, length);
}

static bool group_processes(struct groups *groups, struct map *seen)
{
    const struct profile *profile = groups->profile;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];
        int64_t index = ARRAY_INTERN(&groups->programs, seen, 0,
                                     groups->each_thread ? i : (uintptr_t)process->name,
                                     {process->name, (int64_t)i, .time = breakdown_unknown()});
        if (!known(index))
            return false;

        struct program_group *program = &groups->programs.items[index];
        program->count++;
        program->from_outside |= process->entered == false;
        groups->program_of[i] = index;
    }
    FOR_EACH(process, &profile->processes) {
        if (known(process->parent) && profile->processes.items[process->parent].pid != process->pid)
            groups->programs.items[groups->program_of[process->parent]].has_children = true;
    }
    return true;
}

static bool group_thread(struct groups *groups, struct map *seen, size_t i)
{
    const struct thread *thread = &groups->profile->threads.items[i];
    int64_t program = groups->program_of[thread->process];
    bool main = thread_is_main(thread, &groups->profile->processes.items[thread->process]);
    const char *pattern = without_numbers(&groups->pool, thread->name);
    uint64_t key = groups->each_thread ? i : (main ? 0 : (uintptr_t)pattern);
    int64_t index = ARRAY_INTERN(
        &groups->threads, seen, program, key,
        {program, thread->name, (int64_t)i, .main = main, .time = breakdown_unknown()});
    if (!known(index) || !pattern)
        return false;

    struct thread_group *group = &groups->threads.items[index];
    groups->programs.items[program].thread_groups += group->first == (int64_t)i;
    group->name = group->name == thread->name ? group->name : pattern;
    group->count = add_known(group->count, known_or(thread->count, 1));
    group->estimated |= thread->estimated != NULL;
    breakdown_add(&group->time, &thread->time);
    group->outside = group->time;
    breakdown_add(&groups->programs.items[program].time, &thread->time);
    breakdown_add(&groups->time, &thread->time);
    groups->thread_count = add_known(groups->thread_count, known_or(thread->count, 1));
    groups->thread_group_of[i] = index;
    return true;
}

static bool group_region(struct groups *groups, struct map *seen, size_t i)
{
    const struct region *region = &groups->profile->regions.items[i];
    int64_t thread_group = groups->thread_group_of[region->thread];
    int64_t section =
        groups->each_thread ? thread_group : groups->threads.items[thread_group].program;
    int64_t parent = known(region->parent) ? groups->region_group_of[region->parent] : UNKNOWN;
    struct region sum;
    record_clear(LIST_regions, &sum);
    sum.thread = section;
    sum.parent = parent;
    sum.name = region->name;

    int64_t index = ARRAY_INTERN(&groups->regions, seen, known_or(parent, -1 - section),
                                 (uintptr_t)region->name, sum);
    if (index == (int64_t)groups->spreads.count && ARRAY_PUSH(&groups->spreads))
        groups->spreads.items[index] =
            (struct region_spread){(int64_t)i, .own = breakdown_unknown()};
    if (!known(index) || groups->spreads.count < groups->regions.count)
        return false;

    groups->region_group_of[i] = index;
    struct region_spread *spread = &groups->spreads.items[index];
    if (!region_is_unused(region))
        spread->threads = add_known(
            spread->threads, known_or(groups->profile->threads.items[region->thread].count, 1));
    breakdown_add(&spread->own, &region->time);
    return region_merge(&groups->regions.items[index], &groups->pool, region);
}

static void finish_regions(struct groups *groups)
{
    FOR_EACH(region, &groups->regions)
        region_finish(region);
    /* An OpenMP worker's time is no part of its parent's, which was spent by another thread. */
    const struct region *regions = groups->profile->regions.items;
    FOR_EACH(region, &groups->profile->regions) {
        bool nested = known(region->parent) && !region_is_unused(&regions[region->parent]);
        breakdown_subtract(
            nested ? &groups->spreads.items[groups->region_group_of[region->parent]].own
                   : &groups->threads.items[groups->thread_group_of[region->thread]].outside,
            &region->time);
    }
}

static int64_t find_elapsed_ns(const struct profile *profile)
{
    int64_t elapsed_ns = UNKNOWN;
    FOR_EACH(run, &profile->runs)
        elapsed_ns = max64(elapsed_ns, run->elapsed_ns);
    if (known(elapsed_ns))
        return elapsed_ns;
    FOR_EACH(process, &profile->processes)
        elapsed_ns = max64(elapsed_ns, process->elapsed_ns);
    return elapsed_ns;
}

bool groups_build(struct groups *groups, const struct profile *profile, bool each_thread)
{
    *groups = (struct groups){
        .profile = profile,
        .each_thread = each_thread,
        .program_of = calloc(profile->processes.count + 1, sizeof(int64_t)),
        .thread_group_of = calloc(profile->threads.count + 1, sizeof(int64_t)),
        .region_group_of = calloc(profile->regions.count + 1, sizeof(int64_t)),
        .elapsed_ns = find_elapsed_ns(profile),
        .time = breakdown_unknown(),
    };
    struct map seen = {0};
    bool built = groups->program_of && groups->thread_group_of && groups->region_group_of &&
                 group_processes(groups, &seen);
    map_free(&seen);
    for (size_t i = 0; built && i < profile->threads.count; i++)
        built = group_thread(groups, &seen, i);
    map_free(&seen);
    for (size_t i = 0; built && i < profile->regions.count; i++)
        built = group_region(groups, &seen, i);
    map_free(&seen);
    if (built)
        finish_regions(groups);
    return built;
}

void groups_free(struct groups *groups)
{
    ARRAY_FREE(&groups->programs);
    ARRAY_FREE(&groups->threads);
    ARRAY_FREE(&groups->regions);
    ARRAY_FREE(&groups->spreads);
    free(groups->program_of);
    free(groups->thread_group_of);
    free(groups->region_group_of);
    pool_free(&groups->pool);
}
