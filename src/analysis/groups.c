#include "analysis/groups.h"

#include "base/hash.h"
#include "model/ops/roles.h"

#include <stdio.h>
#include <string.h>

enum {
    PATTERN_BYTES = 64,
    NAME_BYTES = 1024,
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
        if (known(process->parent) && !process_replaces(profile, process))
            groups->programs.items[groups->program_of[process->parent]].has_children = true;
    }
    return true;
}

/* What a thread is called and does. Texts are interned. */
struct role {
    uint64_t name; /* Stands for the program, the title and the pattern. */
    const char *pattern;
    const char *title;
    const char *start;
    bool main;
};

static bool find_roles(struct groups *groups, struct role *roles)
{
    const struct profile *profile = groups->profile;
    const char **starts = threads_start_functions(profile);
    bool found = starts;
    for (size_t i = 0; found && i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        const struct process *process = &profile->processes.items[thread->process];
        struct role *role = &roles[i];
        role->main = thread_is_main(thread, process);
        role->pattern = without_numbers(&groups->pool, thread->name);
        role->title = process_title(&groups->pool, process);
        role->start = role->main ? NULL : starts[i];
        role->name =
            hash_pair(hash_pair(groups->program_of[thread->process], (uintptr_t)role->title),
                      role->main ? 0 : (uintptr_t)role->pattern);
        found = role->pattern && role->title;
    }
    free((void *)starts);
    return found;
}

/* Notes a value under a key, which then holds it, or 0 once there have been several. */
static bool note_value(struct map *sole, uint64_t key1, uint64_t key2, const void *value)
{
    int64_t *held = map_at(sole, key1, key2);
    if (held)
        *held = !known(*held) || *held == (int64_t)value ? (int64_t)value : 0;
    return held;
}

enum {
    SOLE_START, /* By a role's name. */
    SOLE_TITLE, /* By program. */
};

static bool group_thread(struct groups *groups, struct map *seen, const struct map *sole,
                         struct role role, size_t i)
{
    const struct thread *thread = &groups->profile->threads.items[i];
    int64_t program = groups->program_of[thread->process];
    /* One that ended unsampled is like those that were given its name, if they are alike. */
    if (!role.start && thread->name != groups->programs.items[program].name)
        role.start = (const char *)known_or(map_get(sole, SOLE_START, role.name), 0);

    int64_t index = ARRAY_INTERN(
        &groups->threads, seen, groups->each_thread ? i : role.name, (uintptr_t)role.start,
        {program, thread->name, (int64_t)i, .main = role.main, .time = breakdown_unknown(),
         .start = role.start,
         .title = map_get(sole, SOLE_TITLE, program) || !role.title || !*role.title ? NULL
                                                                                    : role.title});
    if (!known(index))
        return false;

    struct thread_group *group = &groups->threads.items[index];
    groups->programs.items[program].thread_groups += group->first == (int64_t)i;
    group->name = group->name == thread->name ? group->name : role.pattern;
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

/* NULL without memory. */
static const char *name_group(struct groups *groups, const struct thread_group *group,
                              bool shares_name)
{
    if (group->main)
        return group->title ? group->title : group->name;

    bool unnamed = group->name == groups->programs.items[group->program].name;
    const char *name = unnamed && group->start ? group->start : group->name;
    const char *detail = shares_name && !unnamed ? group->start : NULL;
    if (!detail && !group->title)
        return name;

    char text[NAME_BYTES];
    snprintf(text, sizeof(text), "%s (%s%s%s)", name, group->title ? group->title : "",
             group->title && detail ? ", " : "", detail ? detail : "");
    return pool_intern(&groups->pool, text, SIZE_MAX);
}

static bool group_threads(struct groups *groups, struct map *seen)
{
    const struct profile *profile = groups->profile;
    struct role *roles = calloc(profile->threads.count + 1, sizeof(*roles));
    struct map sole = {0};
    bool built = roles && find_roles(groups, roles);

    for (size_t i = 0; built && i < profile->threads.count; i++)
        built = note_value(&sole, SOLE_TITLE, groups->program_of[profile->threads.items[i].process],
                           roles[i].title) &&
                (!roles[i].start || note_value(&sole, SOLE_START, roles[i].name, roles[i].start));
    for (size_t i = 0; built && i < profile->threads.count; i++)
        built = group_thread(groups, seen, &sole, roles[i], i);
    for (size_t i = 0; built && !groups->each_thread && i < groups->threads.count; i++) {
        struct thread_group *group = &groups->threads.items[i];
        group->name =
            name_group(groups, group, !map_get(&sole, SOLE_START, roles[group->first].name));
        built = group->name;
    }

    free(roles);
    map_free(&sole);
    return built;
}

const char *thread_group_label(const struct groups *groups, const struct thread_group *group)
{
    if (group->main && !group->title)
        return "main";
    bool unnamed = group->name == groups->programs.items[group->program].name;
    return unnamed && !groups->each_thread ? "others" : group->name;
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

static bool sum_sleep(struct groups *groups)
{
    const struct profile *profile = groups->profile;
    struct cause_tables tables;
    if (!cause_tables_build(&tables, profile, STATE_SLEEP))
        return false;
    if (!tables.of_thread)
        return true;

    groups->thread_sleep =
        calloc(groups->threads.count + groups->regions.count, sizeof(struct causes));
    if (groups->thread_sleep) {
        groups->region_sleep = groups->thread_sleep + groups->threads.count;
        for (size_t i = 0; i < profile->threads.count; i++)
            causes_add(&groups->thread_sleep[groups->thread_group_of[i]], &tables.of_thread[i]);
        for (size_t i = 0; i < profile->regions.count; i++)
            causes_add(&groups->region_sleep[groups->region_group_of[i]], &tables.of_region[i]);
    }
    cause_tables_free(&tables);
    return groups->thread_sleep;
}

static int64_t find_elapsed_ns(const struct profile *profile)
{
    int64_t elapsed_ns = profile_elapsed_ns(profile);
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
    built = built && group_threads(groups, &seen);
    map_free(&seen);
    for (size_t i = 0; built && i < profile->regions.count; i++)
        built = group_region(groups, &seen, i);
    map_free(&seen);
    if (built)
        finish_regions(groups);
    return built && sum_sleep(groups);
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
    free(groups->thread_sleep);
    pool_free(&groups->pool);
}
