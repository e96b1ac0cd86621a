#include "model/records/wall.h"

#include "model/schema.h"

#include <string.h>

#define CAUSE_TYPE(identifier, name, words) {name, words},
const struct cause_type cause_types[CAUSE_COUNT] = {{NULL, NULL}, CAUSES(CAUSE_TYPE)};

const struct field wall_sample_fields[] = {
    FIELD(wall_sample, process, REFERENCE, FIELD_REQUIRED, LIST_processes),
    FIELD(wall_sample, thread, REFERENCE, FIELD_REQUIRED, LIST_threads),
    FIELD(wall_sample, tid, INTEGER),
    FIELD(wall_sample, state, TEXT, FIELD_REQUIRED),
    FIELD(wall_sample, cause, TEXT),
    FIELD(wall_sample, object, TEXT),
    FIELD(wall_sample, stack, REFERENCE, 0, LIST_stacks),
    FIELD(wall_sample, region, REFERENCE, 0, LIST_regions),
    FIELD(wall_sample, idle, BOOLEAN),
    FIELD(wall_sample, count, INTEGER),
    FIELD(wall_sample, wall_ns, INTEGER, FIELD_REQUIRED),
    FIELD(wall_sample, critical_ns, INTEGER),
    FIELD(wall_sample, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

const struct field unselected_time_fields[] = {
    FIELD(unselected_time, thread, REFERENCE, FIELD_REQUIRED, LIST_threads),
    FIELD(unselected_time, region, REFERENCE, 0, LIST_regions),
    FIELD(unselected_time, state, TEXT, FIELD_REQUIRED),
    FIELD(unselected_time, cause, TEXT),
    FIELD(unselected_time, idle, BOOLEAN),
    FIELD(unselected_time, wall_ns, INTEGER, FIELD_REQUIRED),
    {""},
};

const struct field bottleneck_fields[] = {
    FIELD(bottleneck, run, REFERENCE, 0, LIST_runs),
    FIELD(bottleneck, ns, INTEGER, FIELD_REQUIRED),
    FIELD(bottleneck, process, REFERENCE, 0, LIST_processes),
    FIELD(bottleneck, thread, REFERENCE, 0, LIST_threads),
    FIELD(bottleneck, tid, INTEGER),
    FIELD(bottleneck, rank, INTEGER, FIELD_OPTIONAL),
    FIELD(bottleneck, state, TEXT, FIELD_REQUIRED),
    FIELD(bottleneck, cause, TEXT),
    FIELD(bottleneck, object, TEXT),
    FIELD(bottleneck, stack, REFERENCE, 0, LIST_stacks),
    FIELD(bottleneck, region, REFERENCE, 0, LIST_regions),
    FIELD(bottleneck, with_callees, BOOLEAN),
    FIELD(bottleneck, threads, INTEGER),
    FIELD(bottleneck, trail_lost, BOOLEAN),
    FIELD(bottleneck, waiters, LINES),
    FIELD(bottleneck, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

const struct field interval_fields[] = {
    FIELD(interval, thread, REFERENCE, FIELD_REQUIRED, LIST_threads),
    FIELD(interval, start_ns, INSTANT, FIELD_REQUIRED),
    FIELD(interval, duration_ns, INTEGER, FIELD_REQUIRED),
    FIELD(interval, state, TEXT, FIELD_REQUIRED),
    FIELD(interval, cause, TEXT),
    FIELD(interval, object, TEXT),
    FIELD(interval, stack, REFERENCE, 0, LIST_stacks),
    FIELD(interval, idle, BOOLEAN),
    FIELD(interval, critical, BOOLEAN),
    {""},
};

int bottleneck_compare(const void *left, const void *right)
{
    const struct bottleneck *a = left;
    const struct bottleneck *b = right;
    return a->ns != b->ns ? compare64(b->ns, a->ns) : compare64(a->stack, b->stack);
}

enum cause cause_named(const char *name)
{
    if (!name)
        return CAUSE_NONE;
    int cause = CAUSE_NONE + 1;
    while (cause < CAUSE_COUNT && strcmp(cause_types[cause].name, name) != 0)
        cause++;
    return cause;
}
