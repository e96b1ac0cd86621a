#include "instruments/gc/hooks/feed.h"

#include "base/number.h"
#include "base/text.h"
#include "segment/collections.h"
#include "segment/image.h"

#include <dirent.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH_BYTES = 32 << 10,
    LINK_NAME_BYTES = 64
};

/* Opened anew at each poll, so that any number of processes can be followed. */
struct followed_segment {
    char name[LINK_NAME_BYTES];
    int64_t pid;
    size_t offset;
    bool gone;
};

struct pass {
    struct collection_feed *feed;
    struct followed_segment *segment;
    int descriptor;
    int64_t epoch_ns;
    bool last;
    uint32_t label_offset;
    struct collection label;
};

static void tell(struct pass *pass, const struct collection_record *record)
{
    if (record->label != pass->label_offset) {
        struct gc_label_record label;
        pass->label_offset = record->label;
        pass->label = collection_unknown();
        if (pread(pass->descriptor, &label, sizeof(label), record->label) == sizeof(label) &&
            label.head.kind == RECORD_GC_LABEL && label.head.offset == record->label)
            collection_decode_label(&label, &pass->feed->pool, &pass->label);
    }
    struct collection collection = pass->label;
    collection_decode(record, pass->epoch_ns, &collection);
    pass->feed->listener.heard(pass->feed->listener.context, &collection, pass->segment->pid);
}

/*
 * A copy is not made in any one order, so there are two: a record that the first shows finished is
 * whole in the second. Returns whether there may be more to read.
 */
static bool read_batch(struct pass *pass, size_t used)
{
    static int64_t earlier[BATCH_BYTES / sizeof(int64_t)];
    static int64_t later[BATCH_BYTES / sizeof(int64_t)];
    size_t *offset = &pass->segment->offset;
    size_t start = *offset;
    ssize_t size = min64((int64_t)(used - start), BATCH_BYTES);
    if (pread(pass->descriptor, earlier, size, (off_t)start) != size ||
        pread(pass->descriptor, later, size, (off_t)start) != size)
        return false;

    while (*offset + SEGMENT_LINE_BYTES <= start + size) {
        size_t index = (*offset - start) / sizeof(int64_t);
        const struct collection_record *seen = (const void *)&earlier[index];
        const struct collection_record *record = (const void *)&later[index];
        bool intact = record->head.offset == *offset && record->head.lines;
        size_t end = *offset + (intact ? record_bytes(&record->head) : SEGMENT_LINE_BYTES);
        if (intact && seen->head.kind == RECORD_UNFINISHED && end >= used)
            return false;
        if (intact && seen->head.kind == RECORD_COLLECTION && end - *offset <= BATCH_BYTES) {
            if (end > start + size)
                break;
            if (seen->stage != COLLECTION_FINISHED && !pass->last)
                return false;
            if (seen->stage != COLLECTION_TENTATIVE)
                tell(pass, record);
        }
        *offset = end;
    }
    return *offset > start;
}

static void read_segment(struct collection_feed *feed, struct followed_segment *segment,
                         const struct folder *folder, int64_t epoch_ns, bool last)
{
    int descriptor = folder_open_file(folder, segment->name);
    if (descriptor < 0)
        return;

    segment->gone = !segment_is_live(descriptor);
    struct pass pass = {feed, segment, descriptor, epoch_ns, last || segment->gone};
    pass.label = collection_unknown();
    struct segment_header header;
    if (pread(descriptor, &header, sizeof(header), 0) == sizeof(header)) {
        /* The file is sparse and huge: what it holds bounds a `used` that was overwritten. */
        size_t used = (size_t)sane(header.used);
        if (used > segment->offset + BATCH_BYTES)
            used = min64((int64_t)used, segment_held_bytes(descriptor, 0));
        while (segment->offset < used && read_batch(&pass, used))
            continue;
    }

    close(descriptor);
    if (segment->gone)
        folder_remove_file(folder, segment->name);
}

static void follow(struct collection_feed *feed, const char *name)
{
    FOR_EACH(segment, &feed->segments) {
        if (strcmp(segment->name, name) == 0)
            return;
    }
    struct followed_segment *segment = ARRAY_PUSH(&feed->segments);
    if (!segment)
        return;
    const char *cursor = name + strlen(GC_LINK_PREFIX);
    text_copy(segment->name, sizeof(segment->name), name);
    segment->pid = number_scan(&cursor);
    segment->offset = round_up(sizeof(struct segment_header), SEGMENT_LINE_BYTES);
}

void collection_feed_poll(struct collection_feed *feed, const struct folder *folder,
                          int64_t epoch_ns, bool last)
{
    DIR *entries = opendir(folder->path);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (starts_with(entry->d_name, GC_LINK_PREFIX) && strlen(entry->d_name) < LINK_NAME_BYTES)
            follow(feed, entry->d_name);
    }
    closedir(entries);

    FOR_EACH(segment, &feed->segments)
        read_segment(feed, segment, folder, epoch_ns, last);
    ARRAY_KEEP(segment, &feed->segments, !segment->gone);
}

void collection_feed_free(struct collection_feed *feed)
{
    ARRAY_FREE(&feed->segments);
    pool_free(&feed->pool);
}
