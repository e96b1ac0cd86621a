/* The parts of one line of a JVM's unified log: "[decorations] GC(id) phrase". */
#pragma once

#include "instruments/gc/logs/log.h"

struct jvm_decorations {
    enum gc_clock clock; /* The best of those on the line. */
    int64_t at_ns;
    int64_t date_ns; /* Beside an uptime, a date is left as text: see jvm_date_of. */
    int64_t pid;
    int64_t lone_id; /* A pid or a thread's id: one number alone does not say which. */
    bool certain;    /* It has a level or tags, so it is the JVM's and not the program's. */
    bool detailed;   /* Its level is debug or trace. */
    bool summary;    /* Its only tag is gc. */
    bool subtagged;  /* It has more tags than that. */
    const char *date;
};

/* Reads backwards from `message`, so that whatever came before the JVM's own text is ignored. */
void jvm_read_decorations(const char *line, const char *message,
                          struct jvm_decorations *decorations);

/* UNKNOWN if the line has none. */
int64_t jvm_date_of(const struct jvm_decorations *decorations);

/* "2022-11-10T03:37:32.146-0800" as Unix time, or UNKNOWN. */
int64_t jvm_scan_date(const char *at);

/* Finds "GC(id) ". Returns where that begins, or NULL; `rest` is what follows. */
const char *jvm_find_id(const char *line, int64_t *id, const char **rest);

/* "Young (Normal) (G1 Evacuation Pause) 14M->12M(128M) 6.529ms". Figures may be UNKNOWN. */
struct jvm_phrase {
    const char *title; /* All before the figures. */
    size_t title_length;
    int64_t before_bytes;
    int64_t after_bytes;
    int64_t heap_bytes;
    int64_t duration_ns;
};

/* False if it is cut or garbled. */
bool jvm_read_phrase(const char *text, struct jvm_phrase *phrase);

/* "48M", or UNKNOWN. */
int64_t jvm_scan_size(const char **cursor);

enum jvm_family {
    JVM_UNKNOWN,
    JVM_ALONE,   /* A pause that is a whole collection. */
    JVM_MARKING, /* Part of a concurrent cycle of G1 or CMS. */
    JVM_Z,
    JVM_SHENANDOAH,
};

/* What a title means. Its texts are the profile's. */
struct jvm_label {
    enum jvm_family family;
    const char *kind;
    const char *cause;
    const char *runtime_cause;
    const char *algorithm;
    bool full;
    bool starts_marking;
};

/* Valid until the next call. NULL without memory. */
const struct jvm_label *jvm_label_of(struct gc_log *log, const struct jvm_phrase *phrase);

/* The cause for what follows Shenandoah's "Trigger:". */
const char *jvm_cause_of_trigger(struct gc_log *log, const char *trigger);
