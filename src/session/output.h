/* --format, -o and --save, alike for every command. */
#pragma once

#include "base/error.h"
#include "base/option.h"
#include "render/formats/formats.h"

#include <limits.h>

struct output {
    /* As typed; NULL if not given. */
    const char *format_name;
    const char *path;
    const char *save_pattern;

    const struct format *format;
    FILE *stream;
    struct view view;
    char save_path[PATH_MAX]; /* Empty if nothing is to be saved. */
    bool keep_old;
    char file_path[PATH_MAX]; /* The report's; empty for stdout or stderr. */
    bool created;
    bool begun;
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
 * Checks the format and both paths, and opens the report's file, so that a mistake shows before a
 * program starts. A file that is there keeps its contents until output_begin. `usual` is stdout or
 * stderr. `pid` is what %p stands for.
 */
int output_open(struct output *output, FILE *usual, int64_t pid, struct error *error);

/* Whether the report would overwrite `path`. */
bool output_is_file(const struct output *output, const char *path);

/* Empties the report's file and returns its stream, for a command that prints as it goes. */
FILE *output_begin(struct output *output);

/* Writes the report in the chosen format. `text`, if given, stands in for the usual text. */
int output_render(struct output *output, const struct profile *profile, render_function *text,
                  struct error *error);

/* Writes the recording, if one was asked for. */
int output_save(const struct output *output, const struct profile *profile, struct error *error);

/* Fails if any write to the stream did. Safe without output_open. */
int output_close(struct output *output, struct error *error);
