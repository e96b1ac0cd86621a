#include "model/ops/bottlenecks.h"

#include "base/hash.h"
#include "base/map.h"
#include "model/ops/mpi_waits.h"

/* The longest run's part of all that have bottlenecks. A list made here before counts as one. */
static double find_scale(const struct profile *profile)
{
    int64_t longest_ns = max64(profile_elapsed_ns(profile), 0);
    struct map seen = {0};
    double runs_ns = 0;
    double lines_ns = 0;
    FOR_EACH(line, &profile->bottlenecks) {
        lines_ns += (double)line->ns;
        int64_t *mark = map_at(&seen, line->run, 0);
        if (!mark || known(*mark))
            continue;
        *mark = true;
        runs_ns += (double)(known(line->run) ? max64(profile->runs.items[line->run].elapsed_ns, 0)
                                             : longest_ns);
    }
    map_free(&seen);
    double whole_ns = runs_ns > lines_ns ? runs_ns : lines_ns;
    return whole_ns > (double)longest_ns ? (double)longest_ns / whole_ns : 1;
}

/* Texts are interned, so their addresses will do. */
static uint64_t key_of(const struct profile *profile, const struct bottleneck *line)
{
    const char *const parts[] = {
        known(line->process) ? profile->processes.items[line->process].name : NULL,
        known(line->region) ? profile->regions.items[line->region].name : NULL,
        stack_own_function(profile, line->stack),
        line->state,
        line->cause,
        line->object,
    };
    return hash_bytes(parts, sizeof(parts));
}

void profile_combine_bottlenecks(struct profile *profile)
{
    if (profile->runs.count < 2)
        return;
    profile_find_mpi_waits(profile);
    int64_t *most_ns = profile_calloc(profile, profile->bottlenecks.count, sizeof(*most_ns));
    if (!most_ns)
        return;

    bool is_fresh = profile->bottlenecks.count && known(profile->bottlenecks.items->run);
    double scale = find_scale(profile);
    ARRAY_SORT(&profile->bottlenecks, bottleneck_compare);

    struct map index = {0};
    size_t kept = 0;
    FOR_EACH(line, &profile->bottlenecks) {
        most_ns[kept] = line->ns;
        line->ns = (int64_t)((double)line->ns * scale);
        line->run = UNKNOWN;
        int64_t *first = map_at(&index, key_of(profile, line), line->with_callees);
        if (first && known(*first)) {
            struct bottleneck *sum = &profile->bottlenecks.items[*first];
            sum->ns = add_known(sum->ns, line->ns);
            sum->threads = add_known(sum->threads, line->threads);
            continue;
        }
        if (first)
            *first = (int64_t)kept;
        profile->bottlenecks.items[kept++] = *line;
    }
    map_free(&index);
    profile->bottlenecks.count = kept;
    if (is_fresh)
        profile_blame_late_ranks(profile, most_ns);
    free(most_ns);
    ARRAY_SORT(&profile->bottlenecks, bottleneck_compare);
}
