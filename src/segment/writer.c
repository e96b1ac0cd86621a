#include "segment/writer.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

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

/* Raw system calls, since libc's are cancellation points and other tools interpose on them. */
static void *map_file(const char *path, int flags, size_t file_size, size_t start, size_t size)
{
    long descriptor =
        syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
    if (descriptor < 0)
        return MAP_FAILED;
    void *mapping = MAP_FAILED;
    if (!file_size || (syscall(SYS_flock, descriptor, LOCK_SH | LOCK_NB) == 0 &&
                       syscall(SYS_ftruncate, descriptor, file_size) == 0))
        mapping =
            mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, (int)descriptor, (off_t)start);
    int code = errno;
    syscall(SYS_close, descriptor);
    if (mapping == MAP_FAILED && file_size)
        unlink(path);
    errno = code;
    return mapping;
}

static void *map_private(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The file is sparse. Have the kernel touch its pages first: it gets an error where we get SIGBUS.
 */
static bool back_pages(char *pages, size_t size)
{
    if (madvise(pages, size, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno == EFAULT || errno == ENOMEM)
        return false;
    for (size_t at = 0; at < size; at += page_bytes()) { /* Before Linux 5.14. */
        if (syscall(SYS_clock_gettime, CLOCK_MONOTONIC, pages + at) != 0)
            return false;
        memset(pages + at, 0, sizeof(struct timespec));
    }
    return true;
}

static bool back_up_to(struct segment_writer *writer, size_t end)
{
    if (end <= writer->backed || !*writer->path)
        return true;
    const struct segment_chunk *chunk = &writer->chunks[writer->chunk_count - 1];
    size_t ahead = min64((int64_t)writer->backed / 4, LARGEST_BACKING_STEP_BYTES);
    end =
        min64((int64_t)round_up(end + ahead, page_bytes()), (int64_t)(chunk->start + chunk->size));
    if (!back_pages(chunk->mapping + (writer->backed - chunk->start), end - writer->backed))
        return false;
    writer->backed = end;
    return true;
}

int segment_create(struct segment_writer *writer, const char *path)
{
    writer->header = NULL;
    writer->chunk_count = 0;
    writer->backed = 0;
    writer->limit = SEGMENT_LIMIT_BYTES;
    writer->used = round_up(sizeof(struct segment_header), SEGMENT_LINE_BYTES);
    text_copy(writer->path, sizeof(writer->path), path ? path : "");
    size_t size = round_up(FIRST_CHUNK_BYTES, page_bytes());
    /* Passing the limit on file sizes would raise SIGXFSZ in the program. */
    struct rlimit file_limit;
    if (path && getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && file_limit.rlim_cur < writer->limit)
        writer->limit = file_limit.rlim_cur / page_bytes() * page_bytes();
    if (writer->limit < size)
        return -EFBIG;
    char *mapping =
        path ? map_file(path, O_CREAT | O_EXCL, writer->limit, 0, size) : map_private(size);
    if (mapping == MAP_FAILED)
        return -errno;
    writer->chunks[writer->chunk_count++] = (struct segment_chunk){mapping, 0, size, 0};
    if (!back_up_to(writer, writer->used)) {
        segment_detach(writer);
        unlink(writer->path);
        return -ENOSPC;
    }
    writer->header = (struct segment_header *)mapping;
    writer->header->used = (int64_t)writer->used;
    return 0;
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
    if (*writer->path) {
        /* With an old size of 0, mremap maps more of the same file. Emulators lack this. */
        chunk.mapping =
            mremap(last->mapping + (chunk.start - last->start), 0, chunk.size, MREMAP_MAYMOVE);
        if (chunk.mapping == MAP_FAILED)
            chunk.mapping = map_file(writer->path, 0, 0, chunk.start, chunk.size);
    } else {
        chunk.mapping = map_private(chunk.size);
    }
    if (chunk.mapping == MAP_FAILED)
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
    struct record *record = (struct record *)(chunk->mapping + (writer->used - chunk->start));
    record->lines = (uint16_t)(size / SEGMENT_LINE_BYTES);
    record->offset = (uint32_t)writer->used;
    writer->used += size;
    RELEASE(writer->header->used, (int64_t)writer->used);
    return record;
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
    writer->chunk_count = 0;
    writer->header = NULL;
}
