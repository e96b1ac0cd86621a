/* --format, -o and --save, alike for every command. */
#pragma once

#include "base/destination.h"
#include "base/error.h"
#include "base/option.h"
#include "render/formats/formats.h"

#include <limits.h>

struct output {
    /* As typed; NULL if not given. */
    const char *format_name;
    const char *path;
    const char *save_pattern;

    /* What a command may set before output_open. */
    const char *default_save; /* Where to save without --save, keeping the old file. */
    char *const *inputs;      /* Words that may name files to be read; NULL ends them. */
    bool append;
    bool shareable; /* The profile holds no command line. */

    const struct format *format;
    FILE *stream;
    struct view view;
    char save_path[PATH_MAX]; /* Empty if nothing is to be saved. */
    char file_path[PATH_MAX]; /* The report's; empty for a descriptor that we inherited. */

    struct destination report;
    struct destination recording;
    char working_folder[PATH_MAX];
    bool is_file; /* Not a pipe, a device or a descriptor. */
    bool begun;
    bool has_failed; /* And has said so. */
    int failure;     /* Of output_begin, which cannot say so itself. */
    struct error failure_error;
};

/* Rows for the option table of a command whose settings have a `struct output output`. */
#define OUTPUT_OPTIONS(settings, default_stream)                                                   \
    {"format",    0,                                                                               \
     "FORMAT",    "The report's format: " FORMAT_NAMES ". By default text, or by -o's extension.", \
     OPTION_TEXT, offsetof(struct settings, output.format_name)},                                  \
    {                                                                                              \
        "output", 'o', "FILE",                                                                     \
            "Write the report to FILE instead of " default_stream "; - is stdout.", OPTION_TEXT,   \
            offsetof(struct settings, output.path)                                                 \
    }

#define SAVE_OPTION(settings)                                                            \
    {                                                                                    \
        "save", 0, "FILE", "Write a recording to FILE. %p is the pid, %r the MPI rank.", \
            OPTION_TEXT, offsetof(struct settings, output.save_pattern)                  \
    }

/*
 * Checks the format and both paths, so that a mistake shows before a program starts. No file
 * changes yet. `usual` is stdout or stderr. `pid` is what %p stands for.
 */
int output_open(struct output *output, FILE *usual, int64_t pid, struct error *error);

/* The format that the options ask for, even before output_open. NULL if there is no such. */
const struct format *output_format(const struct output *output);

/* Starts the report's file and returns its stream, for a command that prints as it goes. */
FILE *output_begin(struct output *output);

/* Writes the report in the chosen format. `text`, if given, replaces the usual text. */
int output_render(struct output *output, const struct profile *profile, render_function *text,
                  struct error *error);

/* Writes the recording, if one was asked for. It may change `save_path`. */
int output_save(struct output *output, const struct profile *profile, struct error *error);

/*
 * How a command that reads its profile from files ends: saves, renders and closes. If `result` is
 * a failure already, or without a profile, it only closes. Gives the first failure.
 */
int output_conclude(struct output *output, const struct profile *profile, render_function *text,
                    int result, struct error *error);

/* Fails if a write did, unless output_render has said so. Safe without output_open. */
int output_close(struct output *output, struct error *error);
