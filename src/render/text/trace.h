/* The trace: one line for each garbage collection, in the form of Poplog's popgctrace. */
#pragma once

#include "model/records/collection.h"

enum {
    TRACE_TEXT_BYTES = 512,
    TRACE_LEVEL_LIMIT = 2
};

struct trace_form {
    int64_t level;      /* 0 gives nothing, 1 the line, 2 the stack and Prolog lines too. */
    bool classic;       /* CPU seconds and words, and never a pid. */
    int64_t word_bytes; /* For the classic form; 0 for 8. */
};

/*
 * Writes a collection's lines, each with its newline, and returns their length. `pid` is shown
 * unless it is UNKNOWN. Uses no heap, so a collector may call it.
 */
size_t trace_format(char text[TRACE_TEXT_BYTES], const struct collection *collection,
                    const struct trace_form *form, int64_t pid);
