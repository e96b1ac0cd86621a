/* From the rows of a count to the profile's counters and warnings. */
#include "instruments/counters/counting.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void average_add(struct average *average, long double figure)
{
    long double distance = figure - average->mean;
    average->mean += distance / ++average->count;
    average->squares += distance * (figure - average->mean);
}

double average_error(const struct average *average)
{
    if (average->count < 2)
        return NAN;
    return sqrt((double)(average->squares / (average->count - 1) / average->count));
}

static int64_t rounded(long double figure)
{
    return figure >= 0 && figure < (long double)INT64_MAX ? (int64_t)(figure + 0.5L) : INT64_MAX;
}

static int64_t mean_of(const struct average *average)
{
    return average->count ? rounded(average->mean) : UNKNOWN;
}

static const char *name_of(const struct counting *counting, const struct pmu_event *event,
                           struct profile *profile)
{
    bool has_siblings = false;
    FOR_EACH(other, &counting->events)
        has_siblings |= other != event && other->index == event->index;
    if (counting->keep_instances && has_siblings)
        return profile_format(profile, "%s [%s]", event->name, event->pmu);
    return profile_text(profile, event->name);
}

static void fill_counter(const struct counting *counting, const struct counting_row *row,
                         struct counter *counter, struct profile *profile)
{
    const struct pmu_event *event = row->event;
    counter->event = name_of(counting, event, profile);
    counter->cpu = row->cpu < 0 ? UNKNOWN : row->cpu;
    counter->unit = *event->unit ? profile_text(profile, event->unit) : NULL;
    counter->problem = profile_text(profile, row->problem);
    counter->raw = mean_of(&row->raw);
    counter->enabled_ns = mean_of(&row->enabled_ns);
    counter->running_ns = mean_of(&row->running_ns);
    if (event->attributes.exclude_kernel && !event->modes_given)
        counter->user_only = true;
    if (*row->place) {
        counter->place = profile_text(profile, row->place);
        counter->place_kind = profile_text(profile, counting_split_names[counting->split]);
        counter->cpu_count = row->tid ? UNKNOWN : max64(row->cpu_count, 1);
    }
    if (!row->value.count)
        return;

    counter->value = rounded(row->value.mean * event->scale);
    if (event->scale != 1)
        counter->amount = (double)(row->value.mean * event->scale);
    if (counter->running_ns < counter->enabled_ns)
        counter->estimated = profile_text(profile, "value");
    if (row->value.count > 1)
        counter->noise_percent =
            row->value.mean > 0 ? 100 * average_error(&row->value) / (double)row->value.mean : 0;
}

void counting_report(struct counting *counting, int64_t interval_end_ns, struct profile *profile)
{
    size_t first = profile->counters.count;
    FOR_EACH(row, &counting->rows) {
        struct counter *counter = PROFILE_ADD(profile, counters);
        if (!counter)
            return;
        fill_counter(counting, row, counter, profile);
        counter->interval_end_ns = interval_end_ns;
        if (row->enabled_ns.count && !row->value.count)
            profile_warn(profile,
                         "%s never got a hardware counter. Its group may need more than are "
                         "free; the NMI watchdog takes one (kernel.nmi_watchdog)",
                         counter->event);
        row->value = row->raw = row->enabled_ns = row->running_ns = (struct average){0};
    }
    counting_derive(counting, profile->counters.items + first, profile);
    counting->elapsed_ns = (struct average){0};
}

/* The events that have this problem, each once. */
static const char *names_with(const struct counting *counting, const char *problem,
                              struct profile *profile)
{
    char names[512] = "";
    size_t used = 0;
    int index = -1;
    FOR_EACH(row, &counting->rows) {
        if (!row->problem || row->event->index == index || strcmp(row->problem, problem) != 0)
            continue;
        index = row->event->index;
        if (used + strlen(row->event->name) + sizeof(", , ...") > sizeof(names))
            return profile_format(profile, "%s, ...", names);
        used += snprintf(names + used, sizeof(names) - used, "%s%s", used ? ", " : "",
                         row->event->name);
    }
    return profile_text(profile, names);
}

void counting_explain(const struct counting *counting, struct profile *profile)
{
    const char *explained = "";
    FOR_EACH(row, &counting->rows) {
        if (row->problem && strcmp(row->problem, explained) != 0) {
            explained = row->problem;
            profile_warn(profile, "cannot count %s: %s", names_with(counting, explained, profile),
                         explained);
        }
        if (!row->problem && row->on_cpus && !counting->system_wide)
            profile_warn(profile,
                         "%s cannot tell tasks apart, so it was counted system-wide while "
                         "the command ran",
                         row->event->pmu);
        if (event_lost_kernel_mode(row->event))
            profile_warn(profile, "events were counted in user mode only (:u); kernel mode needs "
                                  "CAP_PERFMON, or kernel.perf_event_paranoid at 1 or less");
    }
}
