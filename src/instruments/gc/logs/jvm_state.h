/*
 * What is remembered of one JVM between lines. Each GC(id) is one collection. Serial, Parallel and
 * G1's evacuations are one pause and one line. A concurrent cycle is spread over many lines, with
 * other collections among them, and stays open until its end is seen.
 */
#pragma once

#include "instruments/gc/logs/formats.h"
#include "instruments/gc/logs/jvm_line.h"

enum {
    JVM_OPEN_CYCLES = 4
};

struct jvm_cycle {
    int64_t id;
    enum jvm_family family;
    int64_t heap_bytes;
    int64_t reclaimed_bytes;
    struct collection collection;
};

struct jvm {
    enum jvm_family family; /* Of its cycles, once one has been seen. */
    size_t open_count;
    struct jvm_cycle *open; /* Oldest first. */
    int64_t closed_id;
    int64_t lone_id; /* Of its latest pause that was a whole collection, and that one's index. */
    int64_t lone_index;
    const char *cause; /* For the next cycle, whose own lines may give none. */
    const char *runtime_cause;
    int64_t stalls; /* Those that came before any cycle. */
    int64_t stall_ns;
};

/* The JVM that wrote a line: a new one if `starting`, or if time ran backwards. Or NULL. */
struct gc_source *jvm_source(struct gc_log *log, struct jvm_decorations *decorations,
                             bool starting);

/* The log covers it from its start. */
void jvm_note_start(struct gc_source *source);

/* Adds a pause that ended at `at_ns`, to its cycle or as a collection. Gives the cycle, if any. */
struct jvm_cycle *jvm_add_pause(struct gc_log *log, struct gc_source *source, int64_t id,
                                const struct jvm_phrase *phrase, int64_t at_ns);

/* Each gives NULL if there is none. A cycle that has ended is not opened again. */
struct jvm_cycle *jvm_find_cycle(const struct gc_source *source, int64_t id);
struct jvm_cycle *jvm_open_cycle(struct gc_log *log, struct gc_source *source, int64_t id,
                                 enum jvm_family family);

void jvm_close_cycle(struct gc_log *log, struct gc_source *source, struct jvm_cycle *cycle);

void jvm_take_label(struct collection *collection, const struct jvm_label *label);

/* Takes in a phrase's times and sizes, for a line written at `at_ns`. */
void jvm_absorb(struct gc_source *source, struct collection *collection,
                const struct jvm_phrase *phrase, int64_t at_ns);
