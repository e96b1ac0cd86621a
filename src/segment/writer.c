#include "segment/writer.h"

#include "base/text.h"
#include "segment/mapping.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SEGMENT_LIMIT_BYTES ((size_t)UINT32_MAX - (1 << 20) + 1)

enum {
    FIRST_CHUNK_BYTES = 16 << 10,
    LARGEST_CHUNK_BYTES = 64 << 20,
    LARGEST_BACKING_STEP_BYTES = 256 << 10,
};

static size_t page_bytes(void)
{
    return (size_t)getpagesize();
}

static void *map_private(size_t size)
{
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* Processes that race here overdraw by one step each. */
static bool take_room(const struct segment_writer *writer, size_t size)
{
    struct commons *commons = writer->commons;
    if (!commons)
        return true;
    if (LOAD(commons->room_bytes) < (int64_t)size - writer->overdraft_bytes)
        return false;
    __atomic_fetch_sub(&commons->room_bytes, size, __ATOMIC_RELAXED);
    return true;
}

static bool back_up_to(struct segment_writer *writer, size_t end)
{
    if (end <= writer->backed || !writer->shared)
        return true;

    const struct segment_chunk *chunk = &writer->chunks[writer->chunk_count - 1];
    size_t ahead = min64((int64_t)writer->backed / 4, LARGEST_BACKING_STEP_BYTES);
    end =
        min64((int64_t)round_up(end + ahead, page_bytes()), (int64_t)(chunk->start + chunk->size));
    size_t size = end - writer->backed;
    if (!take_room(writer, size) ||
        !mapping_back(chunk->mapping + (writer->backed - chunk->start), size))
        return false;
    writer->backed = end;
    return true;
}

static size_t first_chunk_bytes(void)
{
    return round_up(FIRST_CHUNK_BYTES, page_bytes());
}

static int begin(struct segment_writer *writer, char *mapping, size_t limit, bool shared)
{
    writer->shared = shared;
    writer->limit = limit;
    writer->backed = 0;
    writer->annex = NULL;
    writer->used = round_up(sizeof(struct segment_header), SEGMENT_LINE_BYTES);
    writer->chunks[0] = (struct segment_chunk){mapping, 0, first_chunk_bytes(), 0};
    writer->chunk_count = 1;
    if (!back_up_to(writer, writer->used)) {
        segment_detach(writer);
        return -ENOSPC;
    }

    writer->header = (struct segment_header *)mapping;
    writer->header->used = (int64_t)writer->used;
    return 0;
}

int segment_create(struct segment_writer *writer, const char *path)
{
    size_t size = first_chunk_bytes();
    size_t limit = min64(path ? mapping_file_limit() : INT64_MAX, SEGMENT_LIMIT_BYTES);
    limit -= limit % page_bytes();
    if (limit < size)
        return -EFBIG;

    char *mapping = path ? mapping_of_file(path, limit, 0, size) : map_private(size);
    if (!mapping)
        return -errno;
    int result = begin(writer, mapping, limit, path);
    if (result < 0 && path)
        unlink(path);
    text_copy(writer->path, sizeof(writer->path), path && result == 0 ? path : "");
    return result;
}

int segment_create_in_commons(struct segment_writer *writer)
{
    char *mapping = commons_take_slot(writer->commons, first_chunk_bytes());
    *writer->path = '\0';
    return mapping ? begin(writer, mapping, COMMONS_SLOT_BYTES, true) : -ENOSPC;
}

void segment_publish(struct segment_writer *writer)
{
    RELEASE(writer->header->magic, SEGMENT_MAGIC);
}

static bool add_chunk(struct segment_writer *writer, size_t end)
{
    if (writer->chunk_count == SEGMENT_CHUNK_LIMIT)
        return false;
    const struct segment_chunk *last = &writer->chunks[writer->chunk_count - 1];
    struct segment_chunk chunk = {.start = (writer->used - 1) / page_bytes() * page_bytes(),
                                  .first = writer->used};
    chunk.size = round_up(end - chunk.start, page_bytes()) +
                 min64((int64_t)last->size * 2, LARGEST_CHUNK_BYTES);
    chunk.size = min64((int64_t)chunk.size, (int64_t)(writer->limit - chunk.start));

    chunk.mapping = writer->shared
                        ? mapping_from(last->mapping + (chunk.start - last->start), chunk.size)
                        : map_private(chunk.size);
    if (!chunk.mapping && *writer->path) /* Emulators have no such mremap. */
        chunk.mapping = mapping_of_file(writer->path, 0, chunk.start, chunk.size);
    if (!chunk.mapping)
        return false;

    writer->chunks[writer->chunk_count] = chunk;
    writer->chunk_count++;
    return true;
}

static bool make_room(struct segment_writer *writer, size_t end)
{
    const struct segment_chunk *chunk = &writer->chunks[writer->chunk_count - 1];
    return end <= writer->limit && (end <= chunk->start + chunk->size || add_chunk(writer, end)) &&
           back_up_to(writer, end);
}

void *segment_append(struct segment_writer *writer, size_t size)
{
    size = round_up(size, SEGMENT_LINE_BYTES);
    if (size > RECORD_LIMIT_BYTES || !make_room(writer, writer->used + size)) {
        __atomic_fetch_add(&writer->header->drops[DROP_NO_SPACE], 1, __ATOMIC_RELAXED);
        return NULL;
    }

    const struct segment_chunk *chunk = &writer->chunks[writer->chunk_count - 1];
    DEBUG_ASSERT(!writer->shared || writer->used + size <= writer->backed);
    struct record *record = (struct record *)(chunk->mapping + (writer->used - chunk->start));
    record->lines = (uint16_t)(size / SEGMENT_LINE_BYTES);
    record->offset = (uint32_t)writer->used;
    writer->used += size;
    RELEASE(writer->header->used, (int64_t)writer->used);
    return record;
}

bool segment_map_annex(struct segment_writer *writer)
{
    if (!writer->shared || writer->limit < writer->used + 2 * (size_t)SEGMENT_ANNEX_BYTES)
        return false;

    /* Without a descriptor, the only way there is through all that lies before it. */
    size_t offset = writer->limit - SEGMENT_ANNEX_BYTES;
    char *all = mapping_from(writer->header, writer->limit);
    if (all) {
        munmap(all, offset);
        writer->annex = all + offset;
    } else if (*writer->path) {
        writer->annex = mapping_of_file(writer->path, 0, offset, SEGMENT_ANNEX_BYTES);
    }
    if (!writer->annex)
        return false;

    writer->limit = offset;
    RELEASE(writer->header->annex, (uint32_t)offset);
    return true;
}

uint32_t segment_append_text(struct segment_writer *writer, const void *bytes, size_t size)
{
    struct text_record *text = segment_append(writer, sizeof(*text) + size + 1);
    if (!text)
        return 0;
    text->size = (int64_t)size;
    memcpy(text->bytes, bytes, size);
    record_commit(&text->head, RECORD_TEXT);
    return text->head.offset;
}

/* Readers accept any mix of old and new words, so the race is by design. */
__attribute__((no_sanitize("thread"))) void copy_words(void *to, const void *from, size_t size)
{
    typedef int64_t __attribute__((may_alias)) word;
    for (size_t i = 0; i < size / sizeof(word); i++)
        ((word *)to)[i] = ((const volatile word *)from)[i];
}

void segment_copy_out(const struct segment_writer *writer, void *to, size_t size)
{
    for (size_t i = 0; i < writer->chunk_count && writer->chunks[i].first < size; i++) {
        const struct segment_chunk *chunk = &writer->chunks[i];
        size_t end = i + 1 < writer->chunk_count && chunk[1].first < size ? chunk[1].first : size;
        copy_words((char *)to + chunk->first, chunk->mapping + (chunk->first - chunk->start),
                   end - chunk->first);
    }
}

void segment_detach(struct segment_writer *writer)
{
    for (size_t i = 0; i < writer->chunk_count; i++)
        munmap(writer->chunks[i].mapping, writer->chunks[i].size);
    if (writer->annex)
        munmap(writer->annex, SEGMENT_ANNEX_BYTES);
    writer->annex = NULL;
    writer->chunk_count = 0;
    writer->header = NULL;
}
