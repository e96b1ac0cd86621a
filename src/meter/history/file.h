/* What history's writer and reader share. */
#pragma once

#include "meter/history/history.h"

#include <sqlite3.h>

enum {
    HISTORY_APPLICATION_ID = 0x534a4d48, /* "SJMH" */
    HISTORY_VERSION = 1,
    HISTORY_TIER_COUNT = 3,
    HISTORY_BUSY_MS = 2000,
};

/* Tier 0 is what the daemon wrote. Each later one has longer and older samples. */
struct history_tier {
    int64_t sample_ms;
    int64_t kept_ms;     /* Then it is thinned into the next tier; */
    int64_t squeezed_ms; /* or after this, if the file is full. */
};

extern const struct history_tier history_tiers[HISTORY_TIER_COUNT];

struct history_figure {
    int64_t entry;
    struct meter_tally tally;
};

struct history_figures {
    struct history_figure *items;
    size_t count;
    size_t capacity;
};

/* Adds a blob's figures to those of the same entries. Gives an SQLite result. */
int history_figures_add(struct history_figures *figures, sqlite3_stmt *row, int column);

/* Runs statements. Gives an SQLite result. */
int history_run(sqlite3 *database, const char *format, ...) PRINTF_LIKE(2, 3);

/* The first column of a query's first row; UNKNOWN for null or no row. Gives an SQLite result. */
int history_query(sqlite3 *database, const char *query, int64_t *value);

/* Checks the file's kind and version. Gives 1 for a file with nothing in it yet. */
int history_identify(sqlite3 *database, const char *path, struct error *error);

/* Explains an SQLite result. `verb` is "read" or "write". */
int history_fail(int code, const char *verb, const char *path, struct error *error);

struct history_sample {
    int tier;
    int64_t start_ms;
    int64_t end_ms;
    int64_t cpu;
    int64_t ticks;
    const struct history_figure *figures;
    size_t figure_count;
};

#define HISTORY_INSERT "INSERT OR REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?)"

/* Runs HISTORY_INSERT. Gives an SQLite result. */
int history_insert(sqlite3_stmt *insert, const struct history_sample *sample);

/*
 * Within a transaction, does a bounded share of the thinning and dropping that is due. Gives an
 * SQLite result.
 */
int history_thin(sqlite3 *database, int64_t now_ms, int64_t page_limit);
