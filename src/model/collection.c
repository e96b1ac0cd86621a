#include "model/collection.h"

#include "model/schema.h"

const struct schema collection_schema = {
    .fields =
        (const struct field[]){
            FIELD(collection, process, REFERENCE, 0, LIST_processes),
            FIELD(collection, runtime, TEXT),
            FIELD(collection, cause, TEXT),
            FIELD(collection, runtime_cause, TEXT),
            FIELD(collection, algorithm, TEXT),
            FIELD(collection, start_ns, INSTANT),
            FIELD(collection, pauses, INTEGER),
            FIELD(collection, pause_ns, INTEGER),
            FIELD(collection, stall_ns, INTEGER),
            FIELD(collection, cpu_ns, INTEGER),
            FIELD(collection, used_before_bytes, INTEGER),
            FIELD(collection, used_bytes, INTEGER),
            FIELD(collection, free_bytes, INTEGER),
            FIELD(collection, stack_bytes, INTEGER),
            FIELD(collection, total_bytes, INTEGER),
            FIELD(collection, region, REFERENCE, 0, LIST_regions),
            FIELD(collection, estimated, LINES, FIELD_OPTIONAL),
            {0},
        },
};
