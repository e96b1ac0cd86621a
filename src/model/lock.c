#include "model/lock.h"

#include "model/schema.h"

const struct schema lock_schema = {
    .fields =
        (const struct field[]){
            FIELD(lock, process, REFERENCE, 0, LIST_processes),
            FIELD(lock, space, TEXT),
            FIELD(lock, event, TEXT),
            FIELD(lock, lock, TEXT),
            FIELD(lock, caller, TEXT),
            FIELD(lock, holder, TEXT),
            FIELD(lock, stack, LINES),
            FIELD(lock, region, REFERENCE, 0, LIST_regions),
            FIELD(lock, count, INTEGER),
            FIELD(lock, total_ns, INTEGER),
            FIELD(lock, max_ns, INTEGER),
            FIELD(lock, estimated, LINES, FIELD_OPTIONAL),
            {0},
        },
};
