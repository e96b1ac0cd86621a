/*
 * A file's lines, however it was saved: gzipped or not, as base/decode.h reads it, with any line
 * ends. Memory does not depend on the file's size.
 */
#pragma once

#include "base/error.h"

/* The line is terminated, and may be changed. False stops the reading. */
typedef bool line_visitor(void *context, char *line, size_t length);

struct lines_facts {
    const char *foreign; /* What the file is, if its first bytes show that it is not text. */
    bool cut_short;      /* Its compressed data is damaged or incomplete. */
    bool has_zeros;      /* Near its start. */
};

/* "-" is standard input. */
int lines_read(const char *path, line_visitor *visit, void *context, struct lines_facts *facts,
               struct error *error);
