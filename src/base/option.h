/* A row of a command's table of options. Instruments bring rows of their own. */
#pragma once

#include "base/macros.h"

enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_COUNT,    /* int64_t: how often it is given */
    OPTION_TEXT,     /* const char * */
    OPTION_TEXTS,    /* struct texts: one for each time it is given */
    OPTION_LIST,     /* const char *: its values, joined by commas */
    OPTION_INTEGER,  /* int64_t, from `low` to `high` */
    OPTION_DURATION, /* int64_t: nanoseconds */
    OPTION_MAYBE,    /* const char *: "" for a bare --name, else what follows --name= */
};

struct texts {
    const char **items;
    size_t count;
    size_t capacity;
};

struct option_spec {
    const char *name; /* Without dashes; NULL if it has only a letter. */
    char letter;
    const char *value_name; /* FILE and DIR also guide shell completion. */
    const char *help;       /* NULL ends a table. */
    enum option_type type;
    size_t offset; /* In the settings given to command_parse. */
    int64_t low;
    int64_t high;
};
