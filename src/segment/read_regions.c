#include "segment/reader.h"

enum {
    NAMED_STOP_WARNINGS = 5
};

static const struct name_record *name_at(const struct segment_reader *reader, uint32_t offset)
{
    return segment_record_at(reader->image, offset, RECORD_NAME, sizeof(struct name_record));
}

static const char *text_of(const struct segment_reader *reader, const struct name_record *name)
{
    return profile_text_cut(reader->profile, name->text, record_bytes(&name->head) - sizeof(*name));
}

/* For each thread, the offset of the open region that it started last. */
static void find_innermost(const struct segment_reader *reader, struct map *innermost)
{
    SEGMENT_FOR_EACH(region_record, record, reader->image, RECORD_REGION) {
        int64_t *offset =
            region_record_is_open(record) ? map_at(innermost, record->thread, 0) : NULL;
        if (!offset)
            continue;
        const struct region_record *other =
            segment_record_at(reader->image, known_or(*offset, 0), RECORD_REGION, sizeof(*other));
        if (!other || record->start >= other->start)
            *offset = record->head.offset;
    }
}

static bool is_valid_parent(const struct profile *profile, int64_t parent, int64_t thread)
{
    if (!known(parent) || profile->regions.items[parent].thread != thread)
        return false;
    int depth = 1;
    for (; known(parent) && depth <= REGION_DEPTH_LIMIT; depth++)
        parent = profile->regions.items[parent].parent;
    return depth <= REGION_DEPTH_LIMIT;
}

static void read_region(struct segment_reader *reader, const struct region_record *record,
                        bool innermost)
{
    struct profile *profile = reader->profile;
    const struct name_record *name = name_at(reader, record->name);
    int64_t thread = reader_index(reader, RECORD_THREAD, record->thread);
    int64_t parent = reader_index(reader, RECORD_REGION, record->parent);
    if (!name || !known(thread) || (record->parent && !is_valid_parent(profile, parent, thread)))
        return;

    struct region *region = PROFILE_ADD(profile, regions);
    if (!region)
        return;

    reader_set_index(reader, &record->head, profile->regions.count - 1);
    region->thread = thread;
    region->parent = parent;
    region->name = text_of(reader, name);
    struct region_context context = reader->contexts.items[thread - reader->first_thread];
    context.reset_at = max64(reader->image->header->reset_at, name->reset_at);
    context.innermost = innermost;
    region_decode(record, &context, region);
    if (region_record_is_open(record))
        region->estimated = profile->threads.items[thread].estimated;
}

static void warn_of_unmatched_stops(const struct segment_reader *reader)
{
    int warned = 0;
    SEGMENT_FOR_EACH(name_record, name, reader->image, RECORD_NAME) {
        if (name->unmatched_stops > 0 && warned++ < NAMED_STOP_WARNINGS)
            profile_warn(reader->profile, "'%s' was stopped without a start",
                         text_of(reader, name));
    }
}

void read_regions(struct segment_reader *reader)
{
    struct profile *profile = reader->profile;
    size_t first = profile->regions.count;
    struct map innermost = {0};
    find_innermost(reader, &innermost);
    SEGMENT_FOR_EACH(region_record, record, reader->image, RECORD_REGION)
        read_region(reader, record, map_get(&innermost, record->thread, 0) == record->head.offset);
    map_free(&innermost);

    SEGMENT_FOR_EACH(buckets_record, buckets, reader->image, RECORD_BUCKETS) {
        int64_t index = reader_index(reader, RECORD_REGION, buckets->region);
        if (known(index) && known(profile->regions.items[index].max_ns))
            profile->out_of_memory |= !region_decode_buckets(
                buckets, &reader->scale, &profile->regions.items[index], &profile->pool);
    }
    for (size_t i = first; i < profile->regions.count; i++)
        region_finish(&profile->regions.items[i]);
    warn_of_unmatched_stops(reader);
}
