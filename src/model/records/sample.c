#include "model/records/sample.h"

#include "model/schema.h"

const struct field sample_fields[] = {
    FIELD(sample, process, REFERENCE, 0, LIST_processes),
    FIELD(sample, tid, INTEGER),
    FIELD(sample, cpu, INTEGER),
    FIELD(sample, space, TEXT),
    FIELD(sample, caller, TEXT),
    FIELD(sample, stack, REFERENCE, FIELD_CALL_SITES, LIST_stacks),
    FIELD(sample, count, INTEGER),
    FIELD(sample, cpu_ns, INTEGER),
    FIELD(sample, estimated, LINES, FIELD_OPTIONAL),
    {""},
};
