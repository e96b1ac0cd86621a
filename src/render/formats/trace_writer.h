/*
 * The records of Chrome's trace event JSON. Its readers require that the slices of one track nest,
 * so a slice that crosses another goes to a further track of the same thread.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "render/formats/json_writer.h"

/* Set the stream and zero the rest. Records go into an array that the caller has opened. */
struct trace_writer {
    struct json_writer json;
    int64_t made_up_ids;
};

struct track {
    int64_t tid;
    ARRAY(int64_t) ends; /* Of the slices that are open. */
};

/* The tracks of one thread, or of one process's collector. Set all but `list`. */
struct tracks {
    int64_t pid;
    int64_t first_tid; /* That of a track which has its name already, or UNKNOWN. */
    const char *name;
    ARRAY(struct track) list;
};

struct slice {
    const char *name;
    const char *category;
    int64_t start_ns;
    int64_t duration_ns;
    bool aside; /* It stays off the first track. */
};

/* A pid or tid as it is, unless that is UNKNOWN or `taken` has it: readers would join the two. */
int64_t trace_unique_id(struct trace_writer *trace, struct map *taken, int64_t id);

/* Names a thread, or with a `tid` of 0 its process. */
void trace_name(struct trace_writer *trace, int64_t pid, int64_t tid, const char *format, ...)
    PRINTF_LIKE(4, 5);

/* Slices must come in order of their start. Arguments may follow, and then trace_end_slice. */
void trace_begin_slice(struct trace_writer *trace, struct tracks *tracks, struct slice slice);
void trace_end_slice(struct trace_writer *trace);

/* A point of a counter's graph, if it is known. */
void trace_level(struct trace_writer *trace, const char *name, int64_t pid, int64_t at_ns,
                 int64_t value);

void tracks_free(struct tracks *tracks);
