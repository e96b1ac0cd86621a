/*
 * Turns the lines of GC logs into a profile's collections. Each line is offered to every format,
 * and may have anything before it, so nothing needs detecting and other output does no harm. One
 * that looks like a collection and that no format takes is counted as unreadable.
 *
 * A stream is one writer's lines, as far as a wrapper such as a pod's name tells writers apart.
 *
 * A source is one heap: a JVM from its start to its end, a Go process, a V8 isolate. It becomes a
 * process of the profile with its first collection. Collections are added as they end, and their
 * instants stay on their source's own clock until gc_log_settle.
 */
#pragma once

#include "base/map.h"
#include "instruments/gc/logs/lines.h"
#include "model/profile.h"

enum gc_format {
    FORMAT_JVM,
    FORMAT_GO,
    FORMAT_V8,
    FORMAT_POPLOG,
    FORMAT_COUNT
};

enum gc_clock {
    GC_CLOCK_NONE,
    GC_CLOCK_UPTIME,
    GC_CLOCK_MONOTONIC,
    GC_CLOCK_UNIX
};

struct gc_source {
    const char *runtime;
    const char *stream; /* Its name, or NULL. */
    int64_t process;
    int64_t pid;
    enum gc_clock clock;
    int64_t first_ns; /* The span that the log covers. */
    int64_t last_ns;
    int64_t number;     /* The runtime's own, of the latest collection. */
    int64_t latest;     /* Its index in the profile. */
    int64_t used_bytes; /* At the last word on memory. */
    const char *path;   /* The file of its latest collection. */
    struct jvm *jvm;
};

enum {
    GC_EXCERPT_BYTES = 200,
    GC_WRAPPED_BYTES = 512
};

/* What the formats carry from line to line. */
struct gc_stream {
    int64_t index;
    const char *name; /* NULL for the unnamed one. */
    struct gc_source *current[FORMAT_COUNT];
    struct jvm8_pause *jvm8;
    bool go_timer_fired;
    bool v8_repeats;
    struct {
        char text[GC_WRAPPED_BYTES];
        size_t margin;
        int64_t line_number;
    } wrapped;
};

/* Set `profile` and perhaps the next three, and zero the rest. */
struct gc_log {
    struct profile *profile;
    int64_t word_bytes;
    int64_t pid;      /* Of the one process that writes it, or 0. */
    const char *path; /* Where lines now come from. It must outlast the log. */
    int64_t line_number;
    int64_t lines_taken; /* Those that some format knew. */

    ARRAY(struct gc_source *) sources;
    struct gc_stream stream; /* The present one. Its place among the others is out of date. */
    ARRAY(struct gc_stream) streams;
    struct map stream_of_name;
    struct map by_key;
    struct pool pool;
    struct collection blank;

    struct {
        int64_t count;
        const char *path;
        int64_t line_number;
        char text[GC_EXCERPT_BYTES];
    } unreadable;            /* GC lines; and the first of them. */
    const char *unsupported; /* A format that was recognised, and what to do about it. */
    struct {
        const char *path;
        int64_t line_number;
    } disorder; /* The first line that cannot follow those before it. */

    struct jvm_labels *jvm_labels;
    char *rest; /* Of the present line, where its first character was `rest_first`. */
    char rest_first;
};

/* Where a line stands among those of its heap. The number or the time may be UNKNOWN. */
struct gc_position {
    uint64_t heap; /* 0 if the line does not tell. */
    int64_t number;
    int64_t at_ns;
};

/* False if the line is no collection's. */
bool gc_line_position(const char *line, struct gc_position *position);

/* Says whose the lines are from now on. The stream at the start is "". */
void gc_log_select_stream(struct gc_log *log, const char *name);

/* Takes a line for the `struct gc_log` that is the context. False without memory. */
line_visitor gc_log_line;

/* No more lines will come: adds the collections that were under way. */
void gc_log_finish(struct gc_log *log);

/* Gives each process its span, and makes instants count from the start. Returns that, if dated. */
int64_t gc_log_settle(struct gc_log *log);

/* Tells `profile` of lines that were unreadable or out of order. */
void gc_log_add_notices(const struct gc_log *log, struct profile *profile);

void gc_log_free(struct gc_log *log);
