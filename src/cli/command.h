/* A command is one table, which drives its parsing and its help. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/option.h"

#include <stdio.h>

enum {
    EXIT_CHECK_FAILED = 1,
    EXIT_BAD_INPUT = 2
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
 * --help or a mistake it has said all there is to say, and exits. Two values for an option that
 * holds one are a mistake. `settings` is static, as the lists that it gets are never freed.
 */
char **command_parse(const struct command *command, int argc, char **argv, void *settings);

/* For a --format of text or json: which it is. After any other it complains, and exits. */
bool command_wants_json(const struct command *command, const char *format);

/* The status after work that runs no program. Complains if `result` is a failure. */
int command_status(int result, const struct error *error);

/* The status to exit with: `status`, unless stdout could not be written. */
int command_finish(int status);

void command_print_help(const struct command *command, FILE *stream);

/* Complains, and returns the status with which `command` exits on a failure of its own. */
int command_fail(const struct command *command, const char *format, ...) PRINTF_LIKE(2, 3);
