#include "instruments/counters/counting.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define OUT_OF_MEMORY(error) FAIL(error, ENOMEM, "out of memory")

/* Events in braces are a group wherever they meet: in one thread or on one CPU, and on one PMU. */
static int64_t *leader_of(struct map *leaders, const struct pmu_event *event,
                          struct event_target target)
{
    uint64_t pmu = event->scope == SCOPE_ANY ? 0 : hash_bytes(event->pmu, strlen(event->pmu));
    return map_at(leaders, hash_pair(pmu, event->group),
                  (uint64_t)target.tid << 32 | (uint32_t)target.cpu);
}

/* A refusal ends the run, but for these, which perf lets any user ask for and counts as 0. */
static bool may_be_refused(const struct pmu_event *event, struct event_target target)
{
    return target.tid > 0 && !event->modes_given &&
           (event_counts_switches(event) ||
            event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS));
}

static int open_probe(struct counting *counting, const struct counting_probe *planned,
                      struct event_target target, struct map *leaders, struct error *error)
{
    struct pmu_event *event = planned->event;
    struct counting_row *row = &counting->rows.items[planned->row];
    struct error reason;
    if (row->problem || row->by_usage)
        return 0;

    int64_t *leader = event->group ? leader_of(leaders, event, target) : NULL;
    target.leader = leader ? (int)known_or(*leader, -1) : -1;
    int descriptor = event_open(event, target, &reason);
    if (descriptor == -EINVAL && target.leader >= 0 && event->weak) {
        target.leader = -1;
        descriptor = event_open(event, target, &reason);
    }

    if (descriptor == -ESRCH) /* The thread has just ended. */
        return 0;
    if (descriptor < 0 && !event_is_unsupported(descriptor) && descriptor != -ENOSPC &&
        !(descriptor == -EACCES && may_be_refused(event, target)))
        return FAIL(error, -descriptor, "cannot count %s: %s", event->name, reason.message);
    if (descriptor < 0) {
        row->by_usage = event_counts_switches(event) && counting->whole_command;
        row->problem = row->by_usage ? NULL : strdup(reason.message);
        return row->by_usage || row->problem ? 0 : OUT_OF_MEMORY(error);
    }

    struct counting_probe *probe = ARRAY_PUSH(&counting->probes);
    if (!probe) {
        close(descriptor);
        return OUT_OF_MEMORY(error);
    }

    *probe = *planned;
    probe->descriptor = descriptor;
    probe->starts_now = target.leader < 0 && target.flags & OPEN_STOPPED;
    if (leader && target.leader < 0)
        *leader = descriptor;
    return 0;
}

static int plan_clock(const struct counting *counting, struct counting_row *row,
                      struct error *error)
{
    enum event_source source = row->event->source;
    if (row->problem || source == SOURCE_DURATION || source == SOURCE_ELAPSED_CYCLES)
        return 0;
    row->by_usage = counting->whole_command;
    row->problem =
        row->by_usage ? NULL : strdup("it is known only of a command, once that has ended");
    return row->by_usage || row->problem ? 0 : OUT_OF_MEMORY(error);
}

int counting_open(struct counting *counting, bool on_exec, struct error *error)
{
    unsigned flags =
        (on_exec ? OPEN_ON_EXEC : OPEN_STOPPED) | (counting->inherit ? OPEN_INHERIT : 0);
    struct map leaders = {0};
    int result = 0;
    FOR_EACH(planned, &counting->plan) {
        enum event_source source = planned->event->source;
        if (result < 0)
            break;
        if (source != SOURCE_PERF && source != SOURCE_MISSING) {
            result = plan_clock(counting, &counting->rows.items[planned->row], error);
        } else if (planned->cpu >= 0 || source == SOURCE_MISSING) {
            struct event_target target = {-1, planned->cpu, -1, OPEN_STOPPED};
            result = open_probe(counting, planned, target, &leaders, error);
        } else if (planned->tid) {
            struct event_target target = {planned->tid, -1, -1, flags};
            result = open_probe(counting, planned, target, &leaders, error);
        } else {
            for (size_t i = 0; i < counting->threads.count && result == 0; i++) {
                struct event_target target = {counting->threads.items[i], -1, -1, flags};
                result = open_probe(counting, planned, target, &leaders, error);
            }
        }
    }
    map_free(&leaders);
    return result;
}

void counting_start(struct counting *counting)
{
    FOR_EACH(probe, &counting->probes) {
        if (probe->starts_now)
            event_start(probe->descriptor);
    }
    counting->taken_ticks = clock_counter();
}

void counting_stop(struct counting *counting)
{
    FOR_EACH(probe, &counting->probes) {
        if (probe->starts_now)
            event_stop(probe->descriptor);
    }
}

/* A row's probes, added up. Each is scaled by itself, as CPUs and threads differ in their load. */
struct sum {
    struct event_reading reading;
    long double scaled;
    int64_t covered_ns; /* The enabled time of the probes that ran at all. */
    bool unread;
};

static void add_probe(struct sum *sum, struct counting_probe *probe)
{
    struct event_reading now;
    if (event_read(probe->descriptor, &now) < 0) {
        sum->unread = true;
        return;
    }

    struct event_reading part = event_reading_since(now, probe->taken);
    probe->taken = now;
    part.raw = probe->event->snapshot ? now.raw : part.raw;
    sum->reading.raw = add_known(sum->reading.raw, part.raw);
    sum->reading.enabled_ns += part.enabled_ns;
    sum->reading.running_ns += part.running_ns;
    int64_t scaled = probe->event->snapshot ? part.raw : event_reading_scaled(part);
    sum->scaled += known(scaled) ? scaled : 0;
    sum->covered_ns += known(scaled) ? part.enabled_ns : 0;
}

static void add_sum(struct counting_row *row, struct sum *sum)
{
    struct event_reading *reading = &sum->reading;
    if (row->event->scope == SCOPE_HYBRID && row->instances > 1) {
        /* A task is on one kind of core at a time: between them, the instances cover it once. */
        reading->enabled_ns = max64(reading->enabled_ns / row->instances, reading->running_ns);
        sum->scaled = known_or(event_reading_scaled(*reading), 0);
    } else if (sum->covered_ns && sum->covered_ns < reading->enabled_ns) {
        sum->scaled *= (long double)reading->enabled_ns / sum->covered_ns;
    }

    average_add(&row->enabled_ns, reading->enabled_ns);
    average_add(&row->running_ns, reading->running_ns);
    if (sum->unread || (reading->enabled_ns && !reading->running_ns))
        return;
    average_add(&row->raw, reading->raw);
    average_add(&row->value, sum->scaled);
}

static struct sum sum_of(int64_t figure, int64_t elapsed_ns)
{
    return (struct sum){{figure, elapsed_ns, elapsed_ns}, figure};
}

void counting_take(struct counting *counting, int64_t elapsed_ns, const struct rusage *usage)
{
    int64_t ticks = clock_counter();
    struct sum *sums = calloc(counting->rows.count + 1, sizeof(*sums));
    if (!sums)
        return;

    FOR_EACH(probe, &counting->probes)
        add_probe(&sums[probe->row], probe);
    for (size_t i = 0; i < counting->rows.count; i++) {
        struct counting_row *row = &counting->rows.items[i];
        if (row->event->source == SOURCE_DURATION)
            sums[i] = sum_of(elapsed_ns, elapsed_ns);
        else if (row->event->source == SOURCE_ELAPSED_CYCLES)
            sums[i] = sum_of(ticks - counting->taken_ticks, elapsed_ns);
        else if (row->by_usage && usage)
            sums[i] = sum_of(event_usage_figure(usage, row->event->source), elapsed_ns);
        if (!row->problem)
            add_sum(row, &sums[i]);
    }

    average_add(&counting->elapsed_ns, elapsed_ns);
    counting->taken_ticks = ticks;
    free(sums);
}

void counting_close(struct counting *counting)
{
    FOR_EACH(probe, &counting->probes)
        close(probe->descriptor);
    counting->probes.count = 0;
}

void counting_free(struct counting *counting)
{
    counting_close(counting);
    FOR_EACH(row, &counting->rows)
        free(row->problem);
    ARRAY_FREE(&counting->rows);
    ARRAY_FREE(&counting->plan);
    ARRAY_FREE(&counting->probes);
    ARRAY_FREE(&counting->threads);
    ARRAY_FREE(&counting->events);
}
