#include "segment/commons.h"

#include "segment/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#define SMALLEST_STRIDE_BYTES ((size_t)1 << 20)

struct commons *commons_create(const char *path)
{
    int64_t slots = clamp64(mapping_file_limit() / COMMONS_SLOT_BYTES - 1, 0, COMMONS_SLOTS);
    size_t page = getpagesize();
    if (mapping_file_limit() < (int64_t)page) {
        errno = EFBIG;
        return NULL;
    }

    void *mapping = slots ? mapping_of_file(path, commons_slot_offset(slots), 0, page) : NULL;
    if (!mapping) { /* Some file systems have no such large files. */
        slots = 0;
        mapping = mapping_of_file(path, page, 0, page);
    }
    if (!mapping)
        return NULL;
    if (!mapping_back(mapping, page)) {
        munmap(mapping, page);
        errno = ENOSPC;
        return NULL;
    }

    struct commons *commons = mapping;
    commons->slot_count = slots;
    return commons;
}

struct commons *commons_map(const char *path)
{
    return mapping_of_file(path, 0, 0, getpagesize());
}

void commons_unmap(struct commons *commons)
{
    munmap(commons, getpagesize());
}

/* Maps all that lies before `offset` and keeps the last page, in strides if addresses are short. */
static char *reach(char *first_page, size_t offset)
{
    size_t page_bytes = getpagesize();
    char *page = first_page;
    for (size_t stride = offset; offset && stride;) {
        stride = min64((int64_t)stride, (int64_t)offset);
        char *span = mapping_from(page, stride + page_bytes);
        if (!span) {
            stride = stride / 2 / SMALLEST_STRIDE_BYTES * SMALLEST_STRIDE_BYTES;
            continue;
        }
        munmap(span, stride);
        if (page != first_page)
            munmap(page, page_bytes);
        page = span + stride;
        offset -= stride;
    }

    if (offset && page != first_page)
        munmap(page, page_bytes);
    return offset ? NULL : page;
}

char *commons_take_slot(struct commons *commons, size_t size)
{
    int64_t slot = __atomic_fetch_add(&commons->slots_taken, 1, __ATOMIC_RELAXED);
    if (slot < 0 || slot >= min64(LOAD(commons->slot_count), COMMONS_SLOTS))
        return NULL;

    char *page = reach((char *)commons, commons_slot_offset(slot));
    if (!page)
        return NULL;
    char *mapping = mapping_from(page, size);
    munmap(page, getpagesize());
    return mapping;
}
