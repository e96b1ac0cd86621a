#include "base/array.h"

#include "base/guarded.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LARGE_BYTES = 8 << 20
};

/* Page faults are much of the time that a large array takes. A program's heap is left alone. */
static void prefer_huge_pages(char *items)
{
    size_t before = (uintptr_t)items % getpagesize();
    if (!sjp_may_call_kernel)
        madvise(items - before, before + malloc_usable_size(items), MADV_HUGEPAGE);
}

void *array_push(void *array, size_t element_size)
{
    struct any_array *any = array;
    if (any->count == any->capacity) {
        size_t capacity = any->capacity + any->capacity / 2 + 8;
        char *items = reallocarray(any->items, capacity, element_size);
        if (!items)
            return NULL;
        if (capacity * element_size >= LARGE_BYTES)
            prefer_huge_pages(items);
        any->items = items;
        any->capacity = capacity;
    }
    return memset(any->items + any->count++ * element_size, 0, element_size);
}
