#include "base/array.h"

#include <string.h>

void *array_push(void *array, size_t element_size)
{
    struct any_array *any = array;
    if (any->count == any->capacity) {
        size_t capacity = any->capacity + any->capacity / 2 + 8;
        char *items = reallocarray(any->items, capacity, element_size);
        if (!items)
            return NULL;
        any->items = items;
        any->capacity = capacity;
    }
    return memset(any->items + any->count++ * element_size, 0, element_size);
}
