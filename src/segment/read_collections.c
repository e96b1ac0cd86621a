#include "segment/collections.h"
#include "segment/reader.h"

bool collection_decode_label(const struct gc_label_record *record, struct pool *pool,
                             struct collection *collection)
{
    bool kept = true;
#define DECODE_TEXT(name)                                                             \
    if (*record->name) {                                                              \
        collection->name = pool_intern(pool, record->name, sizeof(record->name) - 1); \
        kept &= collection->name != NULL;                                             \
    }
    DECODE_TEXT(runtime)
    DECODE_TEXT(cause)
    DECODE_TEXT(runtime_cause)
    DECODE_TEXT(algorithm)
    DECODE_TEXT(kind)
#undef DECODE_TEXT
    collection->full = known(record->full) ? record->full != 0 : UNKNOWN;
    return kept;
}

void collection_decode_memory(const struct gc_memory *memory, struct collection *collection)
{
#define DECODE_FIGURE(name) collection->name##_bytes = sane_if_known(memory->name);
    GC_MEMORY_FIGURES(DECODE_FIGURE)
#undef DECODE_FIGURE
    if (known(collection->used_bytes) && known(collection->free_bytes))
        collection_set_heap(collection, collection->used_bytes + collection->free_bytes);
}

void collection_decode(const struct collection_record *record, int64_t epoch_ns,
                       struct collection *collection)
{
    collection->start_ns = sane(record->start_ns) - epoch_ns;
    collection->end_ns = sane(record->end_ns) - epoch_ns;
    collection->pauses = record->pauses;
    collection->pause_ns = sane(record->pause_ns);
    collection->max_pause_ns = sane(record->max_pause_ns);
    collection->cpu_ns = sane_if_known(record->cpu_ns);
    if (record_bytes(&record->head) >= sizeof(*record) + sizeof(struct gc_memory))
        collection_decode_memory(record->memory, collection);
}

static void read_pauses(const struct segment_reader *reader)
{
    struct profile *profile = reader->profile;
    SEGMENT_FOR_EACH(pauses_record, record, reader->image, RECORD_PAUSES) {
        int64_t index = reader_index(reader, RECORD_COLLECTION, record->collection);
        for (size_t i = 0; known(index) && i < record->count && i < PAUSES_PER_RECORD; i++) {
            float ns = record->ns[i];
            if (ns >= 0 && ns < (float)sane(INT64_MAX))
                profile->out_of_memory |=
                    !histogram_add(&profile->collections.items[index].pause_histogram,
                                   &profile->pool, (int64_t)ns, 1);
        }
    }
}

static void read_records(struct segment_reader *reader, const struct collection *labels,
                         const struct map *label_indices)
{
    struct profile *profile = reader->profile;
    bool has_timeline = reader->image->header->has_timeline;
    SEGMENT_FOR_EACH(collection_record, record, reader->image, RECORD_COLLECTION) {
        if (record->stage == COLLECTION_TENTATIVE)
            continue;
        struct collection *collection = ARRAY_PUSH(&profile->collections);
        if (!collection) {
            profile->out_of_memory = true;
            return;
        }
        *collection = labels[known_or(map_get(label_indices, record->label, 0), 0)];
        collection_decode(record, reader->frame->epoch_ns, collection);
        collection->process = reader->process;
        collection->region = reader_index(reader, RECORD_REGION, record->region);
        if (has_timeline || record->pauses > 1)
            reader_set_index(reader, &record->head, profile->collections.count - 1);
    }
}

void read_collections(struct segment_reader *reader)
{
    struct profile *profile = reader->profile;
    SEGMENT_FOR_EACH(gc_warning_record, record, reader->image, RECORD_GC_WARNING) {
        profile_warn(profile, "%.*s", (int)sizeof(record->text), record->text);
        profile->processes.items[reader->process].gc_hook_warned = true;
    }
    if (!(reader->image->header->measured_states & 1U << STATE_GC))
        return;

    /* Each collection starts as a copy of its label. The first is for those that have none. */
    ARRAY(struct collection) labels = {0};
    struct map label_indices = {0};
    const struct gc_label_record *record = NULL;
    do {
        struct collection *label = ARRAY_PUSH(&labels);
        int64_t *index = label ? map_at(&label_indices, record ? record->head.offset : 0, 0) : NULL;
        if (!index) {
            profile->out_of_memory = true;
            break;
        }
        *index = (int64_t)labels.count - 1;
        *label = collection_unknown();
        profile->out_of_memory |= record && !collection_decode_label(record, &profile->pool, label);
    } while ((record = segment_next(reader->image, record, RECORD_GC_LABEL, sizeof(*record))));
    if (!profile->out_of_memory) {
        read_records(reader, labels.items, &label_indices);
        read_pauses(reader);
    }
    ARRAY_FREE(&labels);
    map_free(&label_indices);
}
