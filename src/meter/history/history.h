/*
 * The meter's history: an SQLite file in WAL mode, with one writer and any number of readers, who
 * need no right to write. A sample holds what one CPU's entries gained between two timestamps, so
 * neither CLEAR nor a restart disturbs it, and thinning is adding. docs/schema.md has the tables.
 */
#pragma once

#include "model/profile.h"

struct history;

/* What an entry is. Entries that differ in any of this have different ids. */
struct history_entry {
    const char *name;
    const char *mode;
    const char *condition;
    bool shared;
    double scale; /* 0 for none. */
    const char *unit;
};

struct history_batch {
    int64_t start_ms; /* Unix time. */
    int64_t end_ms;
    int cpu_count;
    int *ticks;                  /* For each CPU. */
    struct meter_tally *tallies; /* Every entry of CPU 0, then of CPU 1... No span, no record. */
};

/*
 * Opens or creates the file. `entries` must outlive it. Fails with -EINVAL if the file is something
 * else, or damaged, or too new; other failures may pass.
 */
int history_open(struct history **history, const char *path, int64_t limit_bytes,
                 const struct history_entry *entries, size_t entry_count, struct error *error);

/* Stores all of the batch or none, after thinning what is old and dropping what does not fit. */
int history_append(struct history *history, const struct history_batch *batch, struct error *error);

void history_close(struct history *history);

enum {
    HISTORY_NO_STEPS = -1,
    HISTORY_ANY_STEP = 0,
};

struct history_window {
    int64_t since_ms;
    int64_t until_ms;
    int64_t step_ms; /* Or one of the above. */
};

/* Fills an empty profile from the samples that overlap the window. Its run says what they cover. */
int history_read(const char *path, struct history_window window, struct profile *profile,
                 struct error *error);
