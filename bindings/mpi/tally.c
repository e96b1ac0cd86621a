#include "tally.h"

#include "analysis/imbalance/imbalance.h"
#include "base/number.h"
#include "base/text.h"
#include "model/ops/order.h"
#include "model/ops/paths.h"
#include "model/ops/workers.h"
#include "render/text/page.h"
#include "runtime/regions/snapshot.h"

#include <string.h>

/* A packed tally is a count, then for each path one of these and its name with a NUL. */
struct packed_path {
    int64_t parent;
    struct tally_path ranks;
};

static int64_t find_path(struct tally *tally, int64_t parent, const char *name)
{
    struct profile *profile = &tally->profile;
    name = profile_text(profile, name);
    int64_t path = ARRAY_INTERN(&profile->regions, &tally->paths, parent, (uintptr_t)name,
                                {.parent = parent, .name = name});
    if (path == (int64_t)tally->spreads.count && !ARRAY_PUSH(&tally->spreads))
        path = UNKNOWN;
    profile->out_of_memory |= !known(path);
    return path;
}

void tally_add_own(struct tally *tally, int64_t rank)
{
    struct profile own = {0};
    struct paths paths = {0};
    bool *failed = &tally->profile.out_of_memory;
    *failed |=
        sjp_take_profile(&own) < 0 || !profile_place_workers(&own) || !paths_build(&paths, &own);

    /* The tally is empty, so each path keeps its index. */
    for (size_t i = 0; i < paths.tree.count && !*failed; i++)
        find_path(tally, paths.tree.items[i].parent, paths.tree.items[i].name);
    for (size_t i = 0; i < paths.shares.count && !*failed; i++) {
        const struct rank_region *share = &paths.shares.items[i];
        tally->spreads.items[paths.of_region[share->region]] = (struct tally_path){
            spread_of_one(share->threads.calls, share->threads.max_ns, rank), rank, rank + 1};
    }

    paths_free(&paths);
    profile_free(&own);
}

char *tally_pack(const struct tally *tally, size_t *size)
{
    const struct profile *profile = &tally->profile;
    *size = sizeof(profile->regions.count);
    FOR_EACH(region, &profile->regions)
        *size += sizeof(struct packed_path) + strlen(region->name) + 1;
    char *bytes = profile->out_of_memory ? NULL : malloc(*size);
    if (!bytes)
        return NULL;

    char *end = mempcpy(bytes, &profile->regions.count, sizeof(profile->regions.count));
    for (size_t i = 0; i < profile->regions.count; i++) {
        struct packed_path path = {profile->regions.items[i].parent, tally->spreads.items[i]};
        end = stpcpy(mempcpy(end, &path, sizeof(path)), profile->regions.items[i].name) + 1;
    }
    return bytes;
}

static void add_ranks(struct tally_path *sum, const struct tally_path *later)
{
    if (!sum->spread.count)
        sum->first_rank = sum->end_rank = later->first_rank;
    if (later->spread.count && later->first_rank == sum->end_rank)
        sum->end_rank = later->end_rank;
    spread_add(&sum->spread, &later->spread);
}

void tally_add_packed(struct tally *tally, const char *bytes, size_t size)
{
    size_t count = 0;
    if (size >= sizeof(count))
        memcpy(&count, bytes, sizeof(count));
    int64_t *moves = size >= sizeof(count) ? calloc(count + 1, sizeof(*moves)) : NULL;
    tally->profile.out_of_memory |= !moves;

    const char *at = bytes + sizeof(count);
    for (size_t i = 0; moves && i < count && !tally->profile.out_of_memory; i++) {
        struct packed_path path;
        memcpy(&path, at, sizeof(path));
        const char *name = at + sizeof(path);
        at = name + strlen(name) + 1;
        moves[i] = find_path(tally, known(path.parent) ? moves[path.parent] : UNKNOWN, name);
        if (known(moves[i]))
            add_ranks(&tally->spreads.items[moves[i]], &path.ranks);
    }
    free(moves);
}

static bool print_tally(struct tally *tally, int ranks, FILE *stream)
{
    struct profile *profile = &tally->profile;
    size_t *order = regions_in_tree_order(profile->regions.items, profile->regions.count, NULL);
    if (!order)
        return false;
    for (size_t i = 0; i < profile->regions.count; i++) {
        const struct tally_path *path = &tally->spreads.items[order[i]];
        if (path->spread.count)
            profile_add_rank_imbalance(profile, (int64_t)order[i], &path->spread, ranks,
                                       path->first_rank ? 0 : path->end_rank);
    }
    free(order);

    fprintf(stream, "sojourn: %s %s%s\n", format_count(ranks).text, plural(ranks, "rank", "ranks"),
            profile->imbalance.count ? "" : ", with no timers");
    struct view view = {0};
    struct page page = {.profile = profile, .view = &view, .style = &view.style, .stream = stream};
    print_imbalance(&page);
    return !page.out_of_memory && !profile->out_of_memory;
}

char *tally_format(struct tally *tally, int ranks)
{
    char *text = NULL;
    size_t size;
    FILE *stream = tally->profile.out_of_memory ? NULL : open_memstream(&text, &size);
    bool printed = stream && print_tally(tally, ranks, stream);
    if (stream && fclose(stream) == 0 && printed)
        return text;
    free(text);
    return NULL;
}

void tally_free(struct tally *tally)
{
    profile_free(&tally->profile);
    ARRAY_FREE(&tally->spreads);
    map_free(&tally->paths);
}
