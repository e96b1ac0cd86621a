#include "segment/image.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_RECORD round_up(sizeof(struct segment_header), SEGMENT_LINE_BYTES)

bool segment_image_of(struct segment_image *image, const void *bytes, size_t size)
{
    *image = (struct segment_image){bytes, size};
    return size >= FIRST_RECORD && image->header->magic == SEGMENT_MAGIC;
}

int64_t segment_held_bytes(int descriptor, int64_t start)
{
    struct stat status;
    int64_t end = lseek(descriptor, start, SEEK_HOLE);
    if (end < 0) /* gVisor cannot tell. */
        end = fstat(descriptor, &status) == 0 ? status.st_size : 0;
    return max64(end - start, 0);
}

int segment_image_read(struct segment_image *image, int descriptor, int64_t start)
{
    struct segment_header header;
    ssize_t length = pread(descriptor, &header, sizeof(header), start);
    if (length < 0)
        return -errno;
    if (length < (ssize_t)sizeof(header) || !header.magic)
        return -ENODATA;
    if (header.magic != SEGMENT_MAGIC)
        return -EINVAL;

    /* The file is sparse and huge: what it holds bounds a `used` that was overwritten. */
    int64_t held = max64(segment_held_bytes(descriptor, start), (int64_t)FIRST_RECORD);
    size_t size = header.used >= (int64_t)FIRST_RECORD ? min64(header.used, held) : held;
    char *bytes = malloc(size);
    if (!bytes)
        return -ENOMEM;

    size_t done = 0;
    while (done < size &&
           (length = pread(descriptor, bytes + done, size - done, start + (off_t)done)) > 0)
        done += length;
    if (segment_image_of(image, bytes, done))
        return 0;
    free(bytes);
    image->header = NULL;
    return -EINVAL;
}

/* A record holds its own offset, so stray bytes hardly ever pass for one. */
static const struct record *record_at(const struct segment_image *image, size_t offset)
{
    if (offset < FIRST_RECORD || offset % SEGMENT_LINE_BYTES ||
        offset + SEGMENT_LINE_BYTES > image->size)
        return NULL;
    const struct record *record = (const void *)((const char *)image->header + offset);
    bool whole = record->lines && offset + record_bytes(record) <= image->size;
    return whole && record->offset == offset ? record : NULL;
}

const void *segment_record_at(const struct segment_image *image, size_t offset,
                              enum record_kind kind, size_t size)
{
    const struct record *record = record_at(image, offset);
    return record && record->kind == kind && record_bytes(record) >= size ? record : NULL;
}

const void *segment_next(const struct segment_image *image, const void *previous,
                         enum record_kind kind, size_t size)
{
    const struct record *record = previous;
    size_t offset = record ? record->offset + record_bytes(record) : FIRST_RECORD;
    while (offset < image->size) {
        record = record_at(image, offset);
        if (record && record->kind == kind && record_bytes(record) >= size)
            return record;
        offset += record ? record_bytes(record) : SEGMENT_LINE_BYTES;
    }
    return NULL;
}

size_t segment_damaged_bytes(const struct segment_image *image)
{
    size_t damaged = 0;
    for (size_t offset = FIRST_RECORD; offset < image->size;) {
        const struct record *record = record_at(image, offset);
        damaged += record ? 0 : SEGMENT_LINE_BYTES;
        offset += record ? record_bytes(record) : SEGMENT_LINE_BYTES;
    }
    return damaged;
}

const char *segment_text(const struct segment_image *image, size_t offset, size_t *size)
{
    const struct text_record *text = segment_record_at(image, offset, RECORD_TEXT, sizeof(*text));
    if (!text || (size_t)text->size >= record_bytes(&text->head) - sizeof(*text) ||
        text->bytes[text->size])
        return NULL;
    if (size)
        *size = (size_t)text->size;
    return text->bytes;
}

char *segment_command(const struct segment_image *image, size_t offset)
{
    size_t size = 0;
    const char *words = segment_text(image, offset, &size);
    return words ? text_join_command(words, size) : NULL;
}

struct task_sample sane_sample(const struct task_sample *sample)
{
    return (struct task_sample){sane(sample->at_ns), sane_if_known(sample->cpu_ns),
                                sane_if_known(sample->ready_ns)};
}
