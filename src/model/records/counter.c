#include "model/records/counter.h"

#include "model/schema.h"

const struct field counter_fields[] = {
    FIELD(counter, event, TEXT),
    FIELD(counter, cpu, INTEGER),
    FIELD(counter, value, INTEGER),
    FIELD(counter, raw, INTEGER),
    FIELD(counter, unit, TEXT),
    FIELD(counter, enabled_ns, INTEGER),
    FIELD(counter, running_ns, INTEGER),
    FIELD(counter, interval_end_ns, INSTANT),
    FIELD(counter, estimated, LINES, FIELD_OPTIONAL),
    FIELD(counter, amount, REAL, FIELD_OPTIONAL),
    FIELD(counter, user_only, BOOLEAN, FIELD_OPTIONAL),
    FIELD(counter, problem, TEXT, FIELD_OPTIONAL),
    FIELD(counter, place, TEXT, FIELD_OPTIONAL),
    FIELD(counter, place_kind, TEXT, FIELD_OPTIONAL),
    FIELD(counter, cpu_count, INTEGER, FIELD_OPTIONAL),
    FIELD(counter, metric, REAL, FIELD_OPTIONAL),
    FIELD(counter, metric_unit, TEXT, FIELD_OPTIONAL),
    FIELD(counter, noise_percent, REAL, FIELD_OPTIONAL),
    FIELD(counter, range, TEXT, FIELD_OPTIONAL),
    {""},
};

const struct field region_counter_fields[] = {
    FIELD(region_counter, region, REFERENCE, FIELD_OWNER, LIST_regions),
    FIELD(region_counter, event, TEXT, FIELD_REQUIRED),
    FIELD(region_counter, value, INTEGER),
    FIELD(region_counter, unit, TEXT),
    FIELD(region_counter, enabled_ns, INTEGER),
    FIELD(region_counter, running_ns, INTEGER),
    {""},
};
