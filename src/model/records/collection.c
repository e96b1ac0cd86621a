#include "model/records/collection.h"

#include "model/schema.h"

const struct field collection_fields[] = {
    FIELD(collection, process, REFERENCE, 0, LIST_processes),
    FIELD(collection, runtime, TEXT),
    FIELD(collection, cause, TEXT),
    FIELD(collection, runtime_cause, TEXT),
    FIELD(collection, algorithm, TEXT),
    FIELD(collection, kind, TEXT),
    FIELD(collection, full, BOOLEAN),
    FIELD(collection, start_ns, INSTANT),
    FIELD(collection, end_ns, INSTANT),
    FIELD(collection, pauses, INTEGER),
    FIELD(collection, pause_ns, INTEGER),
    FIELD(collection, max_pause_ns, INTEGER),
    FIELD(collection, pause_histogram, HISTOGRAM, FIELD_UNLISTED),
    FIELD(collection, stalls, INTEGER),
    FIELD(collection, stall_ns, INTEGER),
    FIELD(collection, cpu_ns, INTEGER),
    FIELD(collection, allocated_bytes, INTEGER),
    FIELD(collection, used_before_bytes, INTEGER),
    FIELD(collection, used_bytes, INTEGER),
    FIELD(collection, free_bytes, INTEGER),
    FIELD(collection, stack_bytes, INTEGER),
    FIELD(collection, total_bytes, INTEGER),
    FIELD(collection, callstack_bytes, INTEGER, FIELD_OPTIONAL),
    FIELD(collection, trail_bytes, INTEGER, FIELD_OPTIONAL),
    FIELD(collection, trail_free_bytes, INTEGER, FIELD_OPTIONAL),
    FIELD(collection, continuation_bytes, INTEGER, FIELD_OPTIONAL),
    FIELD(collection, region, REFERENCE, 0, LIST_regions),
    FIELD(collection, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

struct collection collection_unknown(void)
{
    struct collection collection;
    record_clear(LIST_collections, &collection);
    return collection;
}

bool collection_add_pause(struct collection *collection, struct pool *pool, int64_t ns)
{
    struct histogram *histogram = &collection->pause_histogram;
    bool kept = true;
    if (pool && collection->pauses == 1)
        kept = histogram_add(histogram, pool, collection->pause_ns, 1);
    if (pool && collection->pauses >= 1)
        kept &= histogram_add(histogram, pool, ns, 1);
    collection->pauses = add_known(collection->pauses, 1);
    collection->pause_ns = add_known(collection->pause_ns, ns);
    collection->max_pause_ns = max64(collection->max_pause_ns, ns);
    return kept;
}

void collection_set_heap(struct collection *collection, int64_t heap_bytes)
{
    if (!known(heap_bytes) || !known(collection->used_bytes))
        return;
    collection->free_bytes = max64(heap_bytes - collection->used_bytes, 0);
    collection->total_bytes = add_known(add_known(collection->used_bytes, collection->free_bytes),
                                        collection->stack_bytes);
}

void collection_shift(struct collection *collection, int64_t ns)
{
    if (known(collection->start_ns))
        collection->start_ns = add_known(collection->start_ns, ns);
    if (known(collection->end_ns))
        collection->end_ns = add_known(collection->end_ns, ns);
}
