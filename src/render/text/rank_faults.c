#include "render/text/rank_faults.h"

#include "base/text.h"
#include "render/text/sentence.h"

/* Such as "2, 5-9". */
static struct sentence name_ranks(const struct rank_list *list)
{
    struct sentence words = {0};
    for (size_t i = 0; i < list->range_count && i < LISTED_RANGES; i++) {
        say(&words, "%s%s", i ? ", " : "", format_integer(list->ranges[i].first).text);
        if (list->ranges[i].last > list->ranges[i].first)
            say(&words, "-%s", format_integer(list->ranges[i].last).text);
    }
    if (list->range_count > LISTED_RANGES)
        say(&words, ", ...");
    return words;
}

void warn_of_rank_faults(struct profile *profile, const struct rank_faults *faults)
{
    if (faults->strangers.count)
        profile_warn(profile,
                     "these recordings are from different jobs: %s %s did not run with rank %s; "
                     "leave out files that an earlier job left behind",
                     plural(faults->strangers.count, "rank", "ranks"),
                     name_ranks(&faults->strangers).text, format_integer(faults->lowest_rank).text);
    if (faults->unranked)
        profile_warn(profile, "these recordings are from different jobs: %s of them %s no rank",
                     format_count(faults->unranked).text, plural(faults->unranked, "has", "have"));

    if (faults->missing.count)
        profile_warn(profile, "%s of %s ranks %s missing: %s",
                     format_count(faults->missing.count).text, format_count(faults->size).text,
                     plural(faults->missing.count, "is", "are"), name_ranks(&faults->missing).text);
    if (faults->repeated.count)
        profile_warn(profile, "there is more than one recording of %s %s, and each is counted",
                     plural(faults->repeated.count, "rank", "ranks"),
                     name_ranks(&faults->repeated).text);
}
