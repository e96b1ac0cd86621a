/* A table is described once, by its columns, and drawn to fit the place that it goes to. */
#pragma once

#include "base/array.h"
#include "base/pool.h"
#include "render/text/style.h"

enum column_kind {
    COLUMN_TEXT,     /* Users' text: left-aligned, escaped, shortened if it must be. */
    COLUMN_FIGURE,   /* Text that is a figure: right-aligned, never shortened. */
    COLUMN_COUNT,    /* .number */
    COLUMN_DURATION, /* .number, in nanoseconds */
    COLUMN_BYTES,    /* .number */
    COLUMN_STATES,   /* .time: a bar on a terminal, then the share of each measured state */
};

struct column {
    const char *title;
    enum column_kind kind;
    /* In a narrow terminal the columns with the highest number go first. Those with 0 stay. */
    int expendable;
    bool hide_if_empty; /* Goes if no cell has a value. */
    bool whole;         /* Text that people copy: never shortened, even if lines must wrap. */
};

struct cell {
    const char *text; /* Copied. In a column of numbers, it stands in for the number. */
    int64_t number;
    const struct breakdown *time; /* Copied. */
    int indent;
};

/* Set the columns and zero the rest: `struct table table = TABLE_OF(columns);`. */
struct table {
    const struct column *columns;
    size_t column_count;
    bool narrow_gaps; /* One blank between columns, not two. */
    ARRAY(struct cell) cells;
    struct pool pool;
    bool out_of_memory;
};

enum {
    TABLE_COLUMN_LIMIT = 64
};

#define TABLE_OF(column_array)                                            \
    {                                                                     \
        .columns = (column_array), .column_count = COUNT_OF(column_array) \
    }

/* `cells` has one for each column. */
void table_add_row(struct table *table, const struct cell *cells);

static inline size_t table_rows(const struct table *table)
{
    return table->cells.count / table->column_count;
}

void table_print(const struct table *table, FILE *stream, const struct style *style);
void table_free(struct table *table);
