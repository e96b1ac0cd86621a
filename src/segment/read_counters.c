#include "segment/reader.h"
#include "segment/tallies.h"

#include <string.h>

static const char *name_of(const struct segment_reader *reader, const struct metric_record *metric)
{
    return profile_text_cut(reader->profile, metric->name,
                            record_bytes(&metric->head) - offsetof(struct metric_record, name));
}

/* Whether a reset has been asked for that the region's thread has not carried out yet. */
static bool awaits_reset(const struct segment_image *image, uint32_t offset)
{
    const struct region_record *region =
        segment_record_at(image, offset, RECORD_REGION, sizeof(*region));
    const struct name_record *name =
        region ? segment_record_at(image, region->name, RECORD_NAME, sizeof(*name)) : NULL;
    return name && region->reset_at < max64(image->header->reset_at, name->reset_at);
}

static void mark_estimated(struct profile *profile, struct region *region)
{
    const char *keys = region->estimated;
    if (!keys || !strstr(keys, "counters"))
        region->estimated =
            profile_format(profile, "%s%scounters", keys ? keys : "", keys ? "\n" : "");
}

static void fill_value(struct profile *profile, struct region_counter *counter,
                       const struct tally_record *tally)
{
    struct region *region = &profile->regions.items[counter->region];
    if (tally->calls <= 0) {
        counter->value = tally->missed_calls || region->open > 0 ? UNKNOWN : 0;
        return;
    }

    counter->value = sane(tally->raw);
    if (tally->running_ns < tally->enabled_ns) {
        counter->enabled_ns = sane(tally->enabled_ns);
        counter->running_ns = sane(tally->running_ns);
        if (!counter->running_ns) {
            counter->value = UNKNOWN;
            profile_warn(profile,
                         "%s is n/a in some regions: it had no hardware counter while "
                         "they ran; ask for fewer events",
                         counter->event);
            return;
        }
        double scaled =
            (double)counter->value * (double)counter->enabled_ns / (double)counter->running_ns;
        counter->value = scaled < (double)sane(INT64_MAX) ? (int64_t)scaled : UNKNOWN;
    }
    if (tally->missed_calls || known(counter->running_ns))
        mark_estimated(profile, region);
}

static void read_tally(struct segment_reader *reader, const struct tally_record *tally)
{
    static const struct tally_record nothing;
    struct profile *profile = reader->profile;
    const struct metric_record *metric =
        segment_record_at(reader->image, tally->metric, RECORD_METRIC, sizeof(*metric));
    int64_t region = reader_index(reader, RECORD_REGION, tally->region);
    struct region_counter *counter =
        metric && known(region) ? PROFILE_ADD(profile, region_counters) : NULL;
    if (!counter)
        return;

    counter->region = region;
    counter->event = name_of(reader, metric);
    counter->unit = metric->is_time ? profile_text(profile, "ns") : NULL;
    if (awaits_reset(reader->image, tally->region))
        tally = &nothing;
    if (metric->problem && tally->calls <= 0)
        return;

    fill_value(profile, counter, tally);
    if (tally->missed_calls > 0)
        profile_drop(profile, "counter readings of region calls", sane(tally->missed_calls),
                     "do not close descriptors that are not the program's, or reset another "
                     "thread's open timer");
    if (profile->regions.items[region].open > 0)
        profile_warn(profile, "counters cover only the finished calls of a region");
}

/* Events that share a problem share a warning. */
static void warn_of_problem(struct segment_reader *reader, const char *problem)
{
    const char *names = NULL;
    SEGMENT_FOR_EACH(metric_record, metric, reader->image, RECORD_METRIC) {
        const char *own = segment_text(reader->image, metric->problem, NULL);
        if (own && strcmp(own, problem) == 0)
            names = profile_format(reader->profile, "%s%s%s", names ? names : "", names ? ", " : "",
                                   name_of(reader, metric));
    }
    profile_warn(reader->profile, "regions cannot count %s: %s", names, problem);
}

void read_counters(struct segment_reader *reader)
{
    SEGMENT_FOR_EACH(metric_record, metric, reader->image, RECORD_METRIC) {
        const char *problem = segment_text(reader->image, metric->problem, NULL);
        if (problem)
            warn_of_problem(reader, problem);
        if (metric->lost_kernel_mode)
            profile_warn(reader->profile,
                         "regions count events in user mode only; kernel mode needs CAP_PERFMON, "
                         "or kernel.perf_event_paranoid at 1 or less");
    }
    SEGMENT_FOR_EACH(tally_record, tally, reader->image, RECORD_TALLY)
        read_tally(reader, tally);
}
