/* Growing arrays. A zeroed one is empty. */
#pragma once

#include "base/macros.h"

#include <stdlib.h>

#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

/* A new zeroed element, or NULL without memory. Pointers to earlier elements become invalid. */
#define ARRAY_PUSH(array) ((__typeof__((array)->items))array_push(array, sizeof(*(array)->items)))

#define ARRAY_FREE(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

#define ARRAY_SORT(array, compare)                                                            \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof(*(array)->items), compare) \
                    : (void)0)

/* Appends the last argument. False without memory. */
#define ARRAY_APPEND(array, ...) \
    array_append(array, (__typeof__(*(array)->items)[]){__VA_ARGS__}, sizeof(*(array)->items))

/* The elements' indices in sorted order, with equal ones as they were. To free; or NULL. */
#define ARRAY_ORDER(array, compare) array_order(array, sizeof(*(array)->items), compare)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH(element, array)                                \
    for (__typeof__(*(array)->items) *element = (array)->items; \
         element && element < (array)->items + (array)->count; element++)

/* Removes each `element` for which `condition` is false. Indices change. */
#define ARRAY_KEEP(element, array, condition)       \
    do {                                            \
        size_t kept_ = 0;                           \
        FOR_EACH(element, array) {                  \
            if (condition)                          \
                (array)->items[kept_++] = *element; \
        }                                           \
        (array)->count = kept_;                     \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Any ARRAY, for code that knows only the size of its elements. */
struct __attribute__((may_alias)) any_array {
    char *items;
    size_t count;
    size_t capacity;
};

void *array_push(void *array, size_t element_size);
bool array_append(void *array, const void *element, size_t element_size);
size_t *array_order(const void *array, size_t element_size, comparison_fn_t compare);
