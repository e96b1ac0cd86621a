#include "analysis/causes.h"

#include <string.h>

void causes_add(struct causes *sum, const struct causes *addend)
{
    /* Most regions have no samples at all. */
    static const struct causes none;
    if (memcmp(addend->ns, none.ns, sizeof(none.ns)) != 0) {
        for (int cause = 0; cause < CAUSE_COUNT; cause++)
            sum->ns[cause] = add_known(sum->ns[cause], addend->ns[cause]);
    }
    sum->idle_ns = add_known(sum->idle_ns, addend->idle_ns);
    sum->measured |= addend->measured;
}

static void add_time(struct cause_tables *tables, const struct unselected_time *time,
                     enum state state)
{
    tables->of_thread[time->thread].measured = true;
    if (state != STATE_COUNT && state_named(time->state) != state)
        return;

    enum cause cause = cause_named(time->cause) % CAUSE_COUNT;
    struct causes *sums[] = {&tables->of_thread[time->thread],
                             known(time->region) ? &tables->of_region[time->region] : NULL};
    for (size_t i = 0; i < COUNT_OF(sums) && sums[i]; i++) {
        sums[i]->ns[cause] = add_known(sums[i]->ns[cause], time->wall_ns);
        sums[i]->idle_ns = add_known(sums[i]->idle_ns, time->idle > 0 ? time->wall_ns : 0);
    }
}

bool cause_tables_build(struct cause_tables *tables, const struct profile *profile,
                        enum state state)
{
    *tables = (struct cause_tables){0};
    if (!profile_has_wall_samples(profile))
        return true;
    tables->of_process =
        calloc(profile->processes.count + profile->threads.count + profile->regions.count,
               sizeof(struct causes));
    if (!tables->of_process)
        return false;
    tables->of_thread = tables->of_process + profile->processes.count;
    tables->of_region = tables->of_thread + profile->threads.count;

    FOR_EACH(time, &profile->unselected_times)
        add_time(tables, time, state);
    FOR_EACH(sample, &profile->wall_samples) {
        struct unselected_time time = wall_sample_time(sample);
        add_time(tables, &time, state);
    }

    for (size_t i = 0; i < profile->threads.count; i++)
        causes_add(&tables->of_process[profile->threads.items[i].process], &tables->of_thread[i]);

    /* Children come after their parents. An unused parent only lends its name to their path. */
    for (size_t i = profile->regions.count; i-- > 0;) {
        const struct region *region = &profile->regions.items[i];
        tables->of_region[i].measured = tables->of_thread[region->thread].measured;
        if (known(region->parent) && !region_is_unused(&profile->regions.items[region->parent]))
            causes_add(&tables->of_region[region->parent], &tables->of_region[i]);
    }
    return true;
}

void cause_tables_free(struct cause_tables *tables)
{
    free(tables->of_process);
}
