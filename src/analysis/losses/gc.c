/* Time lost to garbage collectors: by region where the ledger knows it, and else by program. */
#include "analysis/losses/losses.h"

#include "base/text.h"

struct tally {
    int64_t count;
    int64_t longest_ns;
    int64_t ns;
};

/* A collection that the ledger has is in its region's tally, or else in its program's. */
static void count_collections(const struct groups *groups, struct tally *regions,
                              struct tally *programs)
{
    const struct profile *profile = groups->profile;
    FOR_EACH(collection, &profile->collections) {
        if (!known(collection->process))
            continue;
        struct tally *tally = known(collection->region)
                                  ? &regions[groups->region_group_of[collection->region]]
                                  : &programs[groups->program_of[collection->process]];
        tally->count++;
        tally->longest_ns =
            max64(tally->longest_ns, known_or(collection->max_pause_ns, collection->pause_ns));
        /* A JVM's ledger has its pauses only as sampled, and its log has them exactly. */
        if (!known(profile->processes.items[collection->process].time.state_ns[STATE_GC]) ||
            same_text(collection->runtime, "jvm"))
            tally->ns = add_known(tally->ns, collection->pause_ns);
    }
}

/* Idle threads are stopped too, and lose nothing by it, so the most affected one stands for all. */
static int64_t outside_ns(const struct groups *groups, int64_t program)
{
    int64_t most_ns = 0;
    FOR_EACH(group, &groups->threads) {
        if (group->program != program)
            continue;
        int64_t copies = max64(group->count / max64(groups->programs.items[program].count, 1), 1);
        most_ns = max64(most_ns, breakdown_part(&group->outside, STATE_GC) / copies);
    }
    return most_ns;
}

void find_gc_losses(struct losses *losses)
{
    const struct groups *groups = losses->groups;
    if (!groups->profile->collections.count && !breakdown_part(&groups->time, STATE_GC))
        return;
    struct tally *regions =
        calloc(groups->regions.count + groups->programs.count + 1, sizeof(*regions));
    if (!regions)
        return;
    struct tally *programs = regions + groups->regions.count;
    count_collections(groups, regions, programs);

    for (size_t i = 0; i < groups->regions.count; i++) {
        const struct region_spread *spread = &groups->spreads.items[i];
        losses_add(losses,
                   (struct loss){LOSS_IN_REGION, STATE_GC, breakdown_part(&spread->own, STATE_GC),
                                 groups->regions.items[i].time.wall_ns, .region = spread->first,
                                 .count = regions[i].count, .longest_ns = regions[i].longest_ns});
    }
    for (size_t i = 0; i < groups->programs.count; i++) {
        if (programs[i].count)
            losses_add(losses, (struct loss){LOSS_GC, STATE_GC,
                                             max64(outside_ns(groups, (int64_t)i), programs[i].ns),
                                             .name = groups->programs.items[i].name,
                                             .count = programs[i].count,
                                             .longest_ns = programs[i].longest_ns});
    }
    free(regions);
}
