/* Small helpers that every folder uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

/*
 * Linked last, so that the small variables, which every measured process writes, share a page.
 * Keep these few: a conservative collector scans them, and paces itself by their size. A larger
 * table is mapped when it is first needed.
 */
#define LARGE_TABLE __attribute__((section(".bss.zz_large")))

/* For words with one writer and other readers: no ordering, no tearing, no cost. */
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define STORE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELAXED)
#define BUMP(place, amount) STORE(place, LOAD(place) + (amount))
#define ACQUIRE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define RELEASE(place, value) __atomic_store_n(&(place), (value), __ATOMIC_RELEASE)

/* For code inside measured programs, which only a debug build may stop. */
#ifdef SOJOURN_DEBUG
#define DEBUG_ASSERT(condition) (LIKELY(condition) ? (void)0 : __builtin_trap())
#else
#define DEBUG_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* A figure that was not measured, or a reference to nothing: n/a in text, null in JSON and SQL. */
#define UNKNOWN INT64_MIN

static inline bool known(int64_t value)
{
    return value != UNKNOWN;
}

static inline int64_t known_or(int64_t value, int64_t otherwise)
{
    return known(value) ? value : otherwise;
}

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t clamp64(int64_t value, int64_t low, int64_t high)
{
    return max64(low, min64(value, high));
}

/* The sum of what is known, which sticks at the limit where it would overflow. */
static inline int64_t add_known(int64_t a, int64_t b)
{
    int64_t sum;
    if (!known(a) || !known(b))
        return known_or(a, b);
    if (__builtin_add_overflow(a, b, &sum))
        return a < 0 ? -INT64_MAX : INT64_MAX;
    return sum;
}

/* Without its fraction, and likewise stuck at the limit. `value` is not far below zero. */
static inline int64_t to_int64(double value)
{
    return value < 1e18 ? (int64_t)value : INT64_MAX;
}

/* For qsort. */
static inline int compare64(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}
