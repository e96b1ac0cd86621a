/*
 * Appends to a segment. Keeps no descriptor, so the program may close them all, change its user or
 * its root, and the segment still grows. Uses no heap; may change errno. The caller serialises.
 */
#pragma once

#include "segment/commons.h"
#include "segment/layout.h"

enum {
    SEGMENT_CHUNK_LIMIT = 96,
    SEGMENT_PATH_BYTES = 512
};

/* Records must not move, so a segment grows by mapping further chunks. */
struct segment_chunk {
    char *mapping;
    size_t start; /* The offset at which the mapping begins. */
    size_t size;
    size_t first; /* The offset of its first record. */
};

struct segment_writer {
    /* Optional, and set by the caller: whose room it takes, and how far it may overdraw that. */
    struct commons *commons;
    int64_t overdraft_bytes;

    struct segment_header *header;
    bool shared; /* Or else it is in private memory. */
    size_t used;
    size_t backed; /* Up to here a store cannot raise SIGBUS. */
    size_t limit;
    size_t chunk_count;
    struct segment_chunk chunks[SEGMENT_CHUNK_LIMIT];
    char *annex;
    char path[SEGMENT_PATH_BYTES]; /* Empty unless it has a file of its own. */
};

/*
 * Creates the file, or with no `path` private memory. The file stays locked (flock) while it is
 * mapped, which tells others that its writer lives. Readers ignore it until segment_publish.
 */
int segment_create(struct segment_writer *writer, const char *path);

/* In a slot of `writer->commons`, for a process that can create no file. */
int segment_create_in_commons(struct segment_writer *writer);

void segment_publish(struct segment_writer *writer);

/* A zeroed record, or NULL with a drop counted. Fill it in, then commit it. */
void *segment_append(struct segment_writer *writer, size_t size);

static inline void record_commit(struct record *record, enum record_kind kind)
{
    RELEASE(record->kind, (uint16_t)kind);
}

/* Maps the end of a shared segment as `annex`. Its pages are not backed, so a store may fault. */
bool segment_map_annex(struct segment_writer *writer);

/* Appends a text record and returns its offset, or 0. */
uint32_t segment_append_text(struct segment_writer *writer, const void *bytes, size_t size);

/* Copies the first `size` bytes, at most `used`, while threads go on updating them. */
void segment_copy_out(const struct segment_writer *writer, void *to, size_t size);

/* Copies whole words that another thread may be writing. */
void copy_words(void *to, const void *from, size_t size);

/* Unmaps it. The file stays. */
void segment_detach(struct segment_writer *writer);
