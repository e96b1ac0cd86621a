/*
 * Takes a runtime's own lines out of what collected them: JSON, CSV, containerd's records, and the
 * prefixes of kubectl, Compose and journald, in any nesting. What names the writer becomes the
 * name of the message's stream. A prefix that is not known stays, and the readers look past it.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "instruments/gc/logs/lines.h"

enum {
    STREAM_NAME_BYTES = 400,
    CSV_COLUMN_LIMIT = 256
};

struct message {
    const char *stream; /* "" if nothing names one. */
    char *text;         /* Terminated; it may hold several lines, and may be changed. */
    size_t length;
    int64_t line_number;
    bool is_one_line; /* It is known to be, as nothing was unwrapped. */
};

/* False without memory. */
typedef bool message_visitor(void *context, const struct message *message);

struct text_buffer {
    char *text;
    size_t length;
    size_t capacity;
};

/* Appends, and keeps it terminated. False without memory. */
bool text_buffer_add(struct text_buffer *buffer, const char *text, size_t length);

/* Set the first two, and zero the rest. One for each file. */
struct unwrapper {
    message_visitor *visit;
    void *context;

    int64_t line_number;
    bool out_of_memory;
    char stream[STREAM_NAME_BYTES];
    ARRAY(struct partial_line) partials;
    struct map partial_of_stream;
    struct {
        char separator; /* 0 until a header has been seen. */
        size_t column_count;
        size_t message_column;
        bool names_writer[CSV_COLUMN_LIMIT];
        struct text_buffer row; /* One whose quotes span lines. */
    } csv;
};

/* Takes a line for the `struct unwrapper` that is the context. */
line_visitor unwrap_line;

/* Passes on what is unfinished, and frees it. False if memory ran out at any time. */
bool unwrap_finish(struct unwrapper *unwrapper);

/* What unwrap.c and unwrap_fields.c share. */

/* Takes any further wrappers off a text, and passes it on. */
void unwrap_text(struct unwrapper *unwrapper, char *text, size_t length, int depth);

/* The same for a piece of a line: it is kept until the `last` piece on its `channel`. */
void unwrap_piece(struct unwrapper *unwrapper, char *text, size_t length, int depth, char channel,
                  bool last);

void unwrap_name_stream(struct unwrapper *unwrapper, const char *name, size_t length);

/* Each is false, and has changed nothing, if the text is not of its form. */
bool unwrap_json(struct unwrapper *unwrapper, const char *text, size_t length, int depth);
bool unwrap_csv(struct unwrapper *unwrapper, const char *line, size_t length);
