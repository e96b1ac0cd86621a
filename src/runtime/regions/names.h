/* The process's timers: each name once, with its handle. Lookups take no lock. */
#pragma once

#include "segment/layout.h"

#include <sojourn.h>
#include <string.h>

enum {
    TIMER_LIMIT = 1 << 20
};

struct timer {
    sj_timer handle;
    uint32_t length;
    uint64_t hash;
    struct name_record *record; /* NULL until this process's segment needs it. */
    struct node *nodes;         /* Of every thread and call path. */
    int64_t reset_at;
    const struct metric_set *metrics; /* Its own events, or NULL. */
    uint32_t binding;                 /* Its options as an MFM timer. */
    char name[];
};

static ALWAYS_INLINE bool same_bytes_at(const char *a, const char *b, size_t at, size_t size)
{
    return memcmp(a + at, b + at, size) == 0;
}

/* Inline, since a call of memcmp would cost more than the comparison. */
static ALWAYS_INLINE bool timer_has_name(const struct timer *timer, const char *name, size_t length)
{
    if (!timer || timer->length != length)
        return false;
    const char *own = timer->name;
    if (length < 4)
        return own[0] == name[0] && own[length / 2] == name[length / 2] &&
               own[length - 1] == name[length - 1];
    if (length < 8)
        return same_bytes_at(own, name, 0, 4) && same_bytes_at(own, name, length - 4, 4);

    for (size_t at = 0; at + 8 < length; at += 8) {
        if (!same_bytes_at(own, name, at, 8))
            return false;
    }
    return same_bytes_at(own, name, length - 8, 8);
}

/* Each gives NULL if there is no such timer. */
struct timer *timer_find(const char *name);
struct timer *timer_find_counted(const char *name, size_t length);
struct timer *timer_of_handle(sj_timer handle);

/* Inside the runtime: finds or adds one. A failure is counted as a drop. */
int timer_get(const char *name, struct timer **timer);

/* Inside the runtime: the timer's record, or NULL. */
struct name_record *timer_record(struct timer *timer);

/* In a forked child: handles stay valid, but what they pointed to was the parent's. */
void timers_after_fork(void);
