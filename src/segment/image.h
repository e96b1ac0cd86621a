/* A private copy of a segment, and checked access to it. Nothing in it is trusted. */
#pragma once

#include "segment/layout.h"

struct segment_image {
    const struct segment_header *header;
    size_t size;
};

/* Over bytes that the caller keeps. False if they are no segment. */
bool segment_image_of(struct segment_image *image, const void *bytes, size_t size);

/* Copies the used part of one in a file; free `header` afterwards. -ENODATA if it is unpublished.
 */
int segment_image_read(struct segment_image *image, int descriptor, int64_t start);

/* How far from `start` a sparse file has contents, at most. */
int64_t segment_held_bytes(int descriptor, int64_t start);

/* The record at `offset`, if it is of that kind and has `size` bytes. Else NULL. */
const void *segment_record_at(const struct segment_image *image, size_t offset,
                              enum record_kind kind, size_t size);

/* The next such record after `previous`, or with NULL the first. Damaged stretches are skipped. */
const void *segment_next(const struct segment_image *image, const void *previous,
                         enum record_kind kind, size_t size);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SEGMENT_FOR_EACH(type, record, image, kind) \
    for (const struct type *record = NULL;          \
         (record = segment_next(image, record, kind, sizeof(*record)));)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline size_t record_bytes(const struct record *record)
{
    return (size_t)record->lines * SEGMENT_LINE_BYTES;
}

/* How many bytes belong to no record, because something overwrote them. */
size_t segment_damaged_bytes(const struct segment_image *image);

/* A text record's bytes, which a NUL follows, or NULL. `size` is optional. */
const char *segment_text(const struct segment_image *image, size_t offset, size_t *size);

/* A text record of arguments, as a line that a shell would read back. To free; or NULL. */
char *segment_command(const struct segment_image *image, size_t offset);

/* Keeps a figure from a segment within what arithmetic can bear: 0 to 36 years in nanoseconds. */
static inline int64_t sane(int64_t value)
{
    return clamp64(value, 0, INT64_C(1) << 60);
}

static inline int64_t sane_if_known(int64_t value)
{
    return known(value) ? sane(value) : UNKNOWN;
}

/* The same for a sample; unknown totals stay unknown. */
struct task_sample sane_sample(const struct task_sample *sample);
