/* lockstat's sections and rows: a profile's lock records and samples, grouped and sorted. */
#pragma once

#include "analysis/leaders.h"
#include "model/ops/lock_filter.h"

/* A zeroed one is lockstat's default. */
struct lock_view {
    bool sampled;         /* -I, so that having no samples is worth saying. */
    bool user_wanted;     /* Likewise for user locks, where no process could be entered. */
    bool counts_only;     /* -b */
    bool histograms;      /* -h */
    int64_t depth;        /* -s */
    bool traces;          /* -T */
    bool whole_arrays;    /* -c */
    bool whole_functions; /* -k */
    bool generated;       /* -g */
    bool any_caller;      /* -w */
    bool any_lock;        /* -W */
    bool rates;           /* -R */
    bool parsable;        /* -p */
    bool by_time;         /* -P */
    int64_t top;          /* -D; 0 for all. */
};

/* Of the texts that a row has merged, the one with the most weight. */
struct hottest {
    const char *text;
    int64_t weight;
};

struct lock_row {
    struct hottest lock;
    struct hottest caller;
    struct hottest holder; /* Weighed by time, as is the next. */
    struct hottest holder_stack;
    const char *stack;
    int64_t count;
    int64_t total_ns;
    int64_t readers;
    struct histogram histogram;
    int64_t tid; /* These two are of a traced event. */
    int64_t start_ns;
};

struct section_key {
    const char *space; /* NULL for samples. */
    enum lock_event event;
    const char *access;
    bool untraced; /* Only sampling found it: it has time, but no count; in the kernel, no lock. */
};

struct lock_section {
    struct section_key key;
    int64_t count;
    int64_t total_ns;
    ARRAY(struct lock_row) rows;
    struct map row_of_key;
    struct leaders leaders;
};

/* In the order of printing: user locks, kernel locks, samples. */
struct lock_sections {
    ARRAY(struct lock_section) each;
    struct pool pool;
    const struct profile *profile;
    const struct lock_view *view;
    bool out_of_memory;
};

/* Must be freed, even if it runs out of memory. Sections without events are left out. */
void lock_sections_build(struct lock_sections *sections, const struct profile *profile,
                         const struct lock_view *view);
void lock_sections_free(struct lock_sections *sections);

static inline bool is_rw_event(enum lock_event event)
{
    return event == EVENT_RW_SPIN || event == EVENT_RW_BLOCK || event == EVENT_RW_HOLD;
}

/* What a section's rows are sorted by, and their shares are of. */
static inline bool section_is_by_time(const struct lock_section *section,
                                      const struct lock_view *view)
{
    return section->key.untraced || (view->by_time && known(section->total_ns));
}
