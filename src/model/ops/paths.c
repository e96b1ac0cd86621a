#include "model/ops/paths.h"

#include "base/map.h"

static bool find_path(struct paths *paths, const struct profile *profile, struct map *seen,
                      size_t index)
{
    const struct region *region = &profile->regions.items[index];
    int64_t parent = known(region->parent) ? paths->of_region[region->parent] : UNKNOWN;
    int64_t path = ARRAY_INTERN(&paths->tree, seen, parent, (uintptr_t)region->name,
                                {.parent = parent, .name = region->name});
    paths->of_region[index] = path;
    if (path == (int64_t)paths->first.count && ARRAY_PUSH(&paths->first))
        paths->first.items[path] = (int64_t)index;
    return known(path) && paths->first.count == paths->tree.count;
}

static bool add_to_share(struct paths *paths, const struct profile *profile, struct map *seen,
                         size_t index)
{
    const struct region *region = &profile->regions.items[index];
    const struct thread *thread = &profile->threads.items[region->thread];
    const struct process *process = &profile->processes.items[thread->process];
    if (region_is_unused(region) || !known(region->time.wall_ns) || process_is_folded(process))
        return true;

    int64_t at = ARRAY_INTERN(&paths->shares, seen, thread->process, paths->of_region[index],
                              {(int64_t)index, process->run, process->rank});
    if (!known(at))
        return false;

    struct rank_region *share = &paths->shares.items[at];
    struct spread one = spread_of_one(region->calls, max64(region->time.wall_ns, 0), thread->tid);
    spread_add(&share->threads, &one);
    for (int64_t above = region->parent; known(above) && !share->in_step;
         above = profile->regions.items[above].parent)
        share->in_step = region_is_unused(&profile->regions.items[above]);
    return true;
}

bool paths_build(struct paths *paths, const struct profile *profile)
{
    *paths = (struct paths){.of_region = calloc(profile->regions.count + 1, sizeof(int64_t))};
    struct map seen_paths = {0};
    struct map seen_shares = {0};
    bool built = paths->of_region;
    for (size_t i = 0; built && i < profile->regions.count; i++)
        built = find_path(paths, profile, &seen_paths, i) &&
                add_to_share(paths, profile, &seen_shares, i);
    map_free(&seen_paths);
    map_free(&seen_shares);
    return built;
}

void paths_free(struct paths *paths)
{
    ARRAY_FREE(&paths->tree);
    ARRAY_FREE(&paths->first);
    ARRAY_FREE(&paths->shares);
    free(paths->of_region);
}
