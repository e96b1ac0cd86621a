/*
 * Parts Go's gctrace lines from everything else on a stderr. The runtime writes a line in some 38
 * pieces, and other threads and processes write between them. A pipe in packet mode keeps writes
 * apart, so a piece is the runtime's if it is exactly what an unfinished line needs next.
 *
 * A line's first pieces could be anyone's. They stay in `output`, holding back what follows, until
 * the line is certain or given up. Lines that interrupt each other form a stack. If two advance at
 * once they are tangled: their pieces are still removed, but their figures cannot be told apart.
 */
#pragma once

#include "base/macros.h"

#define GO_TIMER_LINE "GC forced"

enum {
    GO_LINE_BYTES = 400,
    GO_OPEN_LINES = 16,
    GO_DOUBTFUL_PIECES = 2,
    GO_OUTPUT_BYTES = 256 << 10,
    GO_PACKET_BYTES = 64 << 10, /* What a read must have room for. */
};

struct go_open_line {
    char text[GO_LINE_BYTES];
    char shape[GO_LINE_BYTES]; /* The text with # for each number. */
    size_t text_length;
    size_t shape_length;
    size_t pieces;
    size_t doubtful_at[GO_DOUBTFUL_PIECES]; /* Where those are in `output`. */
};

/* Set the first three fields and zero the rest. */
struct go_filter {
    /* Gets each line, without its newline. NULL stands for one whose figures were lost. */
    void (*on_line)(void *context, const char *text);
    void *context;
    bool keep_lines; /* They stay in `output` too. */

    struct go_open_line open[GO_OPEN_LINES];
    size_t open_count;
    bool tangled;
    bool expects_lines; /* Some process has its trace on. */
    size_t output_size;
    char output[GO_OUTPUT_BYTES];
};

/* There must be room in `output` for `size` more bytes. */
void go_filter_feed(struct go_filter *filter, const char *packet, size_t size);

/* How many bytes at the start of `output` are surely the program's. */
size_t go_filter_ready(const struct go_filter *filter);
void go_filter_consume(struct go_filter *filter, size_t size);

/* No more is coming for the open lines: their writers have ended, or they were never Go's. */
void go_filter_give_up(struct go_filter *filter);
