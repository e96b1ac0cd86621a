/*
 * Each kind of record is described once, by a table of its fields. Merging, recordings, JSON and
 * CSV all work from these tables, so a new field needs one line. A field's name is its JSON key and
 * SQL column, and so is public for good.
 */
#pragma once

#include "base/macros.h"

/* The profile's lists and their records. A list comes after those that it refers to. */
#define PROFILE_LISTS(X)                 \
    X(runs, run)                         \
    X(processes, process)                \
    X(threads, thread)                   \
    X(regions, region)                   \
    X(frames, frame)                     \
    X(stacks, stack)                     \
    X(region_counters, region_counter)   \
    X(rank_regions, rank_region)         \
    X(imbalance, imbalance)              \
    X(step_imbalance, step_imbalance)    \
    X(locks, lock)                       \
    X(lock_traces, lock_trace)           \
    X(lock_waits, lock_wait)             \
    X(lock_watches, lock_watch)          \
    X(mpi_calls, mpi_call)               \
    X(allocation, allocation_part)       \
    X(samples, sample)                   \
    X(wall_samples, wall_sample)         \
    X(unselected_times, unselected_time) \
    X(bottlenecks, bottleneck)           \
    X(intervals, interval)               \
    X(collections, collection)           \
    X(events, event)                     \
    X(counters, counter)                 \
    X(meter, meter_cpu)                  \
    X(meter_entries, meter_entry)        \
    X(meter_steps, meter_step)           \
    X(drops, drop)                       \
    X(warnings, warning)

#define LIST_IDENTIFIER(list, record) LIST_##list,
enum list {
    PROFILE_LISTS(LIST_IDENTIFIER) LIST_COUNT
};
#undef LIST_IDENTIFIER

enum field_type {
    FIELD_INTEGER,   /* int64_t, or UNKNOWN */
    FIELD_INSTANT,   /* the same: nanoseconds from the profile's start */
    FIELD_BOOLEAN,   /* the same: 0 or 1 */
    FIELD_REFERENCE, /* the same: an index into the list `target` */
    FIELD_REAL,      /* double, or NaN */
    FIELD_TEXT,      /* const char * from profile_text, or NULL */
    FIELD_LINES,     /* the same, holding a list with one item a line */
    FIELD_BREAKDOWN, /* struct breakdown */
    FIELD_HISTOGRAM, /* struct histogram */
};

enum field_flags {
    FIELD_OWNER = 1,       /* A reference that is always set. JSON nests the record in its owner. */
    FIELD_REQUIRED = 2,    /* Never null. */
    FIELD_OPTIONAL = 4,    /* Left out of JSON when null. */
    FIELD_UNLISTED = 8,    /* In recordings, but not in JSON or CSV. */
    FIELD_CALL_SITES = 16, /* A stack that is written with offsets and lines, not as bare names. */
};

struct field {
    /* Empty at a table's end. A pointer would have to be relocated in every measured process. */
    char name[32];
    size_t offset;
    enum field_type type;
    unsigned flags;
    enum list target;
};

#define FIELD(record, member, type, ...)                                    \
    {                                                                       \
#member, offsetof(struct record, member), FIELD_##type, __VA_ARGS__ \
    }

#define FIELDS_DECLARATION(list, record) extern const struct field record##_fields[];
PROFILE_LISTS(FIELDS_DECLARATION)
#undef FIELDS_DECLARATION

struct list_type {
    const char *name; /* Also the SQL table. */
    size_t record_size;
    size_t offset;              /* In struct profile. */
    const struct field *fields; /* An owner comes first. */
};

extern const struct list_type list_types[LIST_COUNT];

/* LIST_COUNT if there is none of that name. */
enum list list_named(const char *name);

bool field_is_null(const void *record, const struct field *field);

/* Sets every field of a record to null. */
void record_clear(enum list list, void *record);

/* A field's place in a record. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FIELD_IN(record, field, type) (*(type *)((char *)(record) + (field)->offset))
