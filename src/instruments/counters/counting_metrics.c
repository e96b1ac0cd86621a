/* What follows from the counts: IPC, miss ratios and rates, under perf's names for them. */
#include "base/map.h"
#include "instruments/counters/counting.h"

#include <math.h>

#define HARDWARE(name) ((uint64_t)PERF_TYPE_HARDWARE << 32 | PERF_COUNT_HW_##name)
#define CACHE(name, result)                                            \
    ((uint64_t)PERF_TYPE_HW_CACHE << 32 | PERF_COUNT_HW_CACHE_##name | \
     PERF_COUNT_HW_CACHE_RESULT_##result << 16)
#define CLOCK ((uint64_t)PERF_TYPE_SOFTWARE << 32 | PERF_COUNT_SW_TASK_CLOCK)
#define OTHER UINT64_MAX

static const struct ratio {
    uint64_t part;
    uint64_t whole;
    double factor;
    const char *unit;
} ratios[] = {
    {HARDWARE(CPU_CYCLES), CLOCK, 1, "GHz"},
    {HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), 1, METRIC_IPC},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), 100, "% of all branches"},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), 100, "% of all cache refs"},
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), 100, "% frontend cycles idle"},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), 100, "% backend cycles idle"},
    {CACHE(L1D, MISS), CACHE(L1D, ACCESS), 100, "% of all L1-dcache accesses"},
    {CACHE(L1I, MISS), CACHE(L1I, ACCESS), 100, "% of all L1-icache accesses"},
    {CACHE(LL, MISS), CACHE(LL, ACCESS), 100, "% of all LL-cache accesses"},
    {CACHE(DTLB, MISS), CACHE(DTLB, ACCESS), 100, "% of all dTLB cache accesses"},
    {CACHE(ITLB, MISS), CACHE(ITLB, ACCESS), 100, "% of all iTLB cache accesses"},
};

static uint64_t kind_of(const struct pmu_event *event)
{
    uint32_t type = event->attributes.type;
    if (event_is_clock(event))
        return CLOCK;
    if (event->source != SOURCE_PERF || (type != PERF_TYPE_HARDWARE && type != PERF_TYPE_HW_CACHE))
        return OTHER;
    return (uint64_t)type << 32 | (uint32_t)event->attributes.config;
}

/* Two counts make a ratio only if they are of the same place, modes and kind of core. */
static uint64_t setting_of(const struct counting_row *row, uint64_t kind)
{
    const struct perf_event_attr *attributes = &row->event->attributes;
    uint64_t place = counting_row_place(row);
    if (kind == CLOCK)
        return place;
    uint64_t cores = row->instances > 1 ? UINT32_MAX : attributes->config >> 32;
    return cores << 32 | attributes->exclude_user << 25 | attributes->exclude_kernel << 24 | place;
}

static void set_rate(struct counter *counter, double per_second, struct profile *profile)
{
    static const char *const units[] = {"/sec", "K/sec", "M/sec", "G/sec"};
    size_t unit = 0;
    for (; per_second >= 1000 && unit + 1 < COUNT_OF(units); unit++)
        per_second /= 1000;
    counter->metric = per_second;
    counter->metric_unit = profile_text(profile, units[unit]);
}

static void derive(const struct counting_row *row, struct counter *counter,
                   const struct map *counts, double elapsed_ns, struct profile *profile)
{
    uint64_t kind = kind_of(row->event);
    double value = isnan(counter->amount) ? (double)counter->value : counter->amount;
    for (const struct ratio *ratio = ratios; ratio < ratios + COUNT_OF(ratios); ratio++) {
        int64_t whole =
            ratio->part == kind ? map_get(counts, ratio->whole, setting_of(row, ratio->whole)) : 0;
        if (whole > 0) {
            counter->metric = ratio->factor * value / (double)whole;
            counter->metric_unit = profile_text(profile, ratio->unit);
            return;
        }
    }

    /* A task's events are per second on a CPU, if that is known; a shared PMU has no task. */
    int64_t clock_ns =
        row->event->scope == SCOPE_SHARED ? 0 : map_get(counts, CLOCK, setting_of(row, CLOCK));
    if (kind == CLOCK) {
        counter->metric = value / elapsed_ns;
        counter->metric_unit = profile_text(profile, "CPUs utilized");
    } else if (row->event->source == SOURCE_PERF && !row->event->snapshot) {
        set_rate(counter, value * NS_PER_S / (clock_ns > 0 ? (double)clock_ns : elapsed_ns),
                 profile);
    }
}

void counting_derive(const struct counting *counting, struct counter *counters,
                     struct profile *profile)
{
    struct map counts = {0};
    for (size_t i = 0; i < counting->rows.count; i++) {
        const struct counting_row *row = &counting->rows.items[i];
        uint64_t kind = kind_of(row->event);
        int64_t *count = kind == OTHER ? NULL : map_at(&counts, kind, setting_of(row, kind));
        if (count && !known(*count))
            *count = counters[i].value;
    }

    for (size_t i = 0; i < counting->rows.count && counting->elapsed_ns.mean > 0; i++) {
        if (known(counters[i].value))
            derive(&counting->rows.items[i], &counters[i], &counts,
                   (double)counting->elapsed_ns.mean, profile);
    }
    map_free(&counts);
}
