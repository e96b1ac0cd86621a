#include "model/ops/workers.h"

#include "base/map.h"

enum {
    SEVERAL = -1
};

static bool is_of_main_thread(const struct profile *profile, const struct region *region)
{
    return thread_is_main(&profile->threads.items[region->thread],
                          thread_process(profile, region->thread));
}

static bool index_main_regions(const struct profile *profile, struct map *by_name)
{
    FOR_EACH(region, &profile->regions) {
        if (!is_of_main_thread(profile, region))
            continue;
        int64_t *index = map_at(by_name, 0, (uintptr_t)region->name);
        if (!index)
            return false;
        *index = known(*index) ? SEVERAL : region - profile->regions.items;
    }
    return true;
}

bool profile_place_workers(struct profile *profile)
{
    struct region *regions = profile->regions.items;
    struct map by_name = {0};
    bool indexed = index_main_regions(profile, &by_name);
    for (int64_t i = 0; indexed && i < (int64_t)profile->regions.count; i++) {
        if (known(regions[i].parent) || region_is_unused(&regions[i]))
            continue;
        int64_t namesake = map_get(&by_name, 0, (uintptr_t)regions[i].name);
        if (namesake >= 0 && regions[namesake].parent < i) /* A parent must come first. */
            regions[i].parent = regions[namesake].parent;
    }
    map_free(&by_name);
    return indexed;
}
