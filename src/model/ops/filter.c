#include "model/ops/filter.h"

#include "base/map.h"
#include "base/number.h"
#include "model/ops/arrange.h"
#include "model/ops/select.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

bool pattern_matches(const char *pattern, const char *text)
{
    return text && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

/* Each marks what is to stay, and says whether anything does. */
static bool mark_threads(const struct profile *profile, const char *pattern, bool *keep)
{
    bool any = false;
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        keep[i] = pattern_matches(pattern, thread->name) ||
                  strcmp(pattern, format_integer(thread->tid).text) == 0;
        any |= keep[i];
    }
    return any;
}

static void mark_processes(const struct profile *profile, bool *keep)
{
    memset(keep, 0, profile->processes.count);
    FOR_EACH(thread, &profile->threads)
        keep[thread->process] = true;
}

/* Samples name their thread by its tid, so they do not go with it by themselves. */
static void keep_samples_of_threads(struct profile *profile)
{
    struct map threads = {0};
    FOR_EACH(thread, &profile->threads)
        profile->out_of_memory |= !map_put(&threads, thread->process, thread->tid, true);

    ARRAY_KEEP(sample, &profile->samples, known(map_get(&threads, sample->process, sample->tid)));
    map_free(&threads);
}

static bool region_matches(const struct profile *profile, int64_t region, const char *pattern)
{
    char *path = strchr(pattern, '/') ? profile_region_label(profile, region) : NULL;
    bool found = pattern_matches(pattern, profile->regions.items[region].name) ||
                 pattern_matches(pattern, path);
    free(path);
    return found;
}

bool filter_has_region(const struct filter *filter, const struct profile *profile, int64_t region)
{
    while (filter->region && known(region) && !region_matches(profile, region, filter->region))
        region = profile->regions.items[region].parent;
    return !filter->region || known(region);
}

static bool mark_regions(const struct profile *profile, const char *pattern, bool *keep)
{
    const struct region *regions = profile->regions.items;
    bool any = false;
    for (size_t i = 0; i < profile->regions.count; i++) {
        keep[i] = (known(regions[i].parent) && keep[regions[i].parent]) ||
                  region_matches(profile, (int64_t)i, pattern);
        any |= keep[i];
    }
    return any;
}

static void mark_ancestors(const struct profile *profile, bool *keep)
{
    const struct region *regions = profile->regions.items;
    for (size_t i = profile->regions.count; i-- > 0;) {
        if (keep[i] && known(regions[i].parent))
            keep[regions[i].parent] = true;
    }
}

static void mark_shallow(const struct profile *profile, int64_t limit, bool *keep)
{
    for (size_t i = 0; i < profile->regions.count; i++) {
        int64_t depth = 0;
        for (int64_t at = (int64_t)i; known(at) && depth <= limit;
             at = profile->regions.items[at].parent)
            depth++;
        keep[i] = depth <= limit;
    }
}

static void lift_to_kept(const struct profile *profile, const bool *keep, int64_t *region)
{
    while (known(*region) && !keep[*region])
        *region = profile->regions.items[*region].parent;
}

static void keep_regions(struct profile *profile, const bool *keep)
{
    FOR_EACH(time, &profile->unselected_times)
        lift_to_kept(profile, keep, &time->region);
    profile_keep(profile, LIST_regions, keep);
}

/* What happened in a deeper region also happened in those above it. */
static void keep_shallow(struct profile *profile, const bool *keep)
{
    FOR_EACH(lock, &profile->locks)
        lift_to_kept(profile, keep, &lock->region);
    FOR_EACH(collection, &profile->collections)
        lift_to_kept(profile, keep, &collection->region);
    FOR_EACH(sample, &profile->wall_samples)
        lift_to_kept(profile, keep, &sample->region);
    FOR_EACH(bottleneck, &profile->bottlenecks)
        lift_to_kept(profile, keep, &bottleneck->region);
    keep_regions(profile, keep);
}

int profile_filter(struct profile *profile, const struct filter *filter, struct error *error)
{
    bool *keep =
        calloc(profile->processes.count + profile->threads.count + profile->regions.count + 1, 1);
    if (!keep)
        return FAIL(error, ENOMEM, "out of memory");
    int result = 0;
    if (filter->thread && !mark_threads(profile, filter->thread, keep)) {
        result = FAIL(error, ENOENT, "no thread's name or tid matches '%s'", filter->thread);
    } else if (filter->thread) {
        profile_keep(profile, LIST_threads, keep);
        keep_samples_of_threads(profile);
        mark_processes(profile, keep);
        profile_keep(profile, LIST_processes, keep);
    }

    if (result == 0 && filter->region && !mark_regions(profile, filter->region, keep))
        result = FAIL(error, ENOENT, "no region's name or path matches '%s'", filter->region);
    if (result == 0)
        result = profile_select_samples(profile, filter, filter->region ? keep : NULL, error);
    if (result == 0 && filter->region) {
        mark_ancestors(profile, keep);
        keep_regions(profile, keep);
    }

    if (result == 0 && filter->depth) {
        mark_shallow(profile, filter->depth, keep);
        keep_shallow(profile, keep);
    }
    if (result == 0)
        profile_drop_unused_stacks(profile);
    free(keep);
    return result;
}
