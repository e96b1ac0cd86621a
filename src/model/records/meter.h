/*
 * The background meter's table for each CPU. An entry is watched only during its turns, so its
 * value means something only against its own elapsed time.
 */
#pragma once

#include "base/number.h"

struct profile;

#define METER_DURATION "duration" /* The value is nanoseconds for which a condition held. */
#define METER_EVENT "event"       /* The value is how often something happened. */

struct meter_cpu {
    int64_t cpu;
    int64_t enabled;
    int64_t yielded; /* Null for a window of history. */
    int64_t ticks;
    int64_t online; /* The same. */
};

/* A CPU's entries are adjacent, in the table's order. */
struct meter_entry {
    int64_t meter;
    const char *name;
    const char *mode;
    int64_t value; /* UNKNOWN if it was never watched. */
    int64_t elapsed_ns;
    int64_t span_ns; /* How long it was in the rotation, watched or not. */
    int64_t shared;  /* It belongs to a device or cluster, and this CPU only carries it. */
    double scale;    /* What one event is worth in `unit`; NaN for plain events. */
    const char *unit;
};

/* One entry during one step of a window of history. An entry's steps are adjacent, in order. */
struct meter_step {
    int64_t entry;
    int64_t start_ns;
    int64_t end_ns;
    int64_t value;
    int64_t elapsed_ns;
};

/* What an entry gathers, while it is being added up. */
struct meter_tally {
    int64_t value;
    int64_t elapsed_ns;
    int64_t span_ns;
};

static inline void meter_tally_add(struct meter_tally *sum, struct meter_tally more)
{
    sum->value = add_known(sum->value, more.value);
    sum->elapsed_ns = add_known(sum->elapsed_ns, more.elapsed_ns);
    sum->span_ns = add_known(sum->span_ns, more.span_ns);
}

static inline void meter_entry_set(struct meter_entry *entry, struct meter_tally tally)
{
    entry->value = tally.elapsed_ns > 0 ? tally.value : UNKNOWN;
    entry->elapsed_ns = tally.elapsed_ns;
    entry->span_ns = tally.span_ns;
}

struct meter_reading {
    bool is_share;
    double level;    /* A share of the time (1 is always), or units a second. NaN if unwatched. */
    double coverage; /* The share of its span for which it was watched, or NaN. */
};

struct meter_reading meter_read(const struct meter_entry *entry);

/* The level of `entry` during one of its steps. */
double meter_step_level(const struct meter_entry *entry, const struct meter_step *step);

/* "3.21%", "12.4k/s", "812 MiB/s" or "n/a". */
struct figure meter_format_level(const struct meter_entry *entry, double level);

/* What a column of its levels takes under its name, with the gap before it. */
int meter_column_width(const struct meter_entry *entry);

/* A CPU's entry of that name, or NULL. */
const struct meter_entry *meter_find(const struct profile *profile, int64_t cpu, const char *name);

/* From the entries cache-references and cache-misses of a CPU, or of all for UNKNOWN. Or NaN. */
double meter_hit_ratio(const struct profile *profile, int64_t cpu);

/* Leaves in `later` what was added since `earlier`. A CPU that was cleared keeps its totals. */
void meter_subtract(struct profile *later, const struct profile *earlier);
