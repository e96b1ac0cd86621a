/* A command is one table, which drives its parsing and its help. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdio.h>

enum {
    EXIT_CHECK_FAILED = 1,
    EXIT_BAD_INPUT = 2
};

enum option_type {
    OPTION_FLAG,    /* bool */
    OPTION_COUNT,   /* int64_t: how often it is given */
    OPTION_TEXT,    /* const char * */
    OPTION_TEXTS,   /* struct texts: one for each time it is given */
    OPTION_INTEGER, /* int64_t, from `low` to `high` */
    OPTION_MAYBE,   /* const char *: "" for a bare --name, else what follows --name= */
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

struct command {
    const char *name;
    const char *summary;
    const char *usage;       /* What follows the name; one form a line. */
    const char *description; /* One paragraph a line. */
    const struct option_spec *options;
    const char *examples; /* One a line. */
    /* Its options end at the first other word, and its own failures exit with 125, not 2. */
    bool runs_program;
    int (*main)(int argc, char **argv); /* argv[0] is the command's name. */
};

/* NULL ends it. */
extern const struct command *const commands[];

/*
 * Fills `settings`, which holds the defaults, and returns the other words, ended by NULL. After
 * --help or a mistake it has said all there is to say, and exits.
 */
char **command_parse(const struct command *command, int argc, char **argv, void *settings);

void command_print_help(const struct command *command, FILE *stream);

/* Prints one line, "sojourn: ...", on stderr. Users' text in it is escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, and returns the status with which `command` exits on a failure of its own. */
int command_fail(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
