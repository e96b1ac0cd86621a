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

bool array_append(void *array, const void *element, size_t element_size)
{
    void *added = array_push(array, element_size);
    return added && memcpy(added, element, element_size);
}

struct ordering {
    const char *items;
    size_t size;
    comparison_fn_t compare;
};

static int compare_indices(const void *left, const void *right, void *context)
{
    const struct ordering *by = context;
    size_t a = *(const size_t *)left;
    size_t b = *(const size_t *)right;
    int order = by->compare(by->items + a * by->size, by->items + b * by->size);
    return order ? order : (a > b) - (a < b);
}

size_t *array_order(const void *array, size_t element_size, comparison_fn_t compare)
{
    const struct any_array *any = array;
    struct ordering by = {any->items, element_size, compare};
    size_t *order = calloc(any->count + 1, sizeof(*order));
    bool sorted = true;
    for (size_t i = 0; order && i < any->count; i++) {
        order[i] = i;
        sorted = sorted && (!i || compare_indices(&order[i - 1], &order[i], &by) < 0);
    }

    if (!sorted)
        qsort_r(order, any->count, sizeof(*order), compare_indices, &by);
    return order;
}
