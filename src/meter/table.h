/*
 * The command table, as text: "NAME MODE KIND DETAIL" on each line. A line that begins with "+"
 * shares the turn of the line before it.
 */
#pragma once

#include "base/error.h"
#include "base/pool.h"

enum {
    TABLE_ENTRY_LIMIT = 64, /* A set of entries is one word. */
    TABLE_NAME_BYTES = 64,
};

enum condition_kind {
    CONDITION_COUNTER,
    CONDITION_MODE,
    CONDITION_INTERRUPT,
    CONDITION_SOFTIRQ,
    CONDITION_DISK,
    CONDITION_FUNCTION,
    CONDITION_KIND_COUNT
};

extern const char *const condition_kind_names[CONDITION_KIND_COUNT];

struct table_line {
    int number;
    const char *name;
    bool is_duration;
    bool joined;
    enum condition_kind kind;
    const char *detail;
};

/* A zeroed one is empty. */
struct command_table {
    struct table_line lines[TABLE_ENTRY_LIMIT];
    size_t count;
    struct pool pool;
};

/* Adds one line of text, which may be empty or a comment. */
int command_table_add(struct command_table *table, int number, const char *text,
                      struct error *error);

/* A message names the file and the line. */
int command_table_load(struct command_table *table, const char *path, struct error *error);

void command_table_free(struct command_table *table);

/* Turns "a,b" into a set of indices into `names`, which NULL ends. `what` is for the message. */
int command_table_choose(const char *detail, const char *const *names, const char *what,
                         uint32_t *chosen, struct error *error);
