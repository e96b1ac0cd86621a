/* What the log formats share. Each has a file of its own. */
#pragma once

#include "instruments/gc/logs/log.h"
#include "instruments/gc/logs/scan.h"

enum verdict {
    LINE_FOREIGN,
    LINE_TAKEN,
    LINE_UNREADABLE
};

/* Lines with a collection's number are most of a JVM's log, so they are tried first and alone. */
enum verdict jvm_read_numbered(struct gc_log *log, char *line);
enum verdict jvm_read_other(struct gc_log *log, char *line);
enum verdict jvm8_read(struct gc_log *log, char *line);
enum verdict go_read(struct gc_log *log, char *line);
enum verdict v8_read(struct gc_log *log, char *line);
enum verdict poplog_read(struct gc_log *log, char *line);

/* Each is false for a line that is not one of its collections. */
bool jvm_position(const char *line, struct gc_position *position);
bool jvm8_position(const char *line, struct gc_position *position);
bool go_position(const char *line, struct gc_position *position);
bool v8_position(const char *line, struct gc_position *position);

/* Ends the line before `next`, a record that has lost its newline. That one is read afterwards. */
void log_split_line(struct gc_log *log, char *line, const char *next);

/* Whether a text has sizes before and after, and a time. */
bool looks_like_collection(const char *text);

void jvm_finish(struct gc_log *log, struct gc_source *source);
void jvm8_finish(struct gc_log *log);
void poplog_finish(struct gc_log *log);

/* A new source, which becomes its format's current one. NULL without memory. */
struct gc_source *source_add(struct gc_log *log, enum gc_format format, int64_t pid);

/* Sources can be filed under a key that means something to their format. */
void source_file(struct gc_log *log, enum gc_format format, uint64_t key, struct gc_source *source);
struct gc_source *source_find(const struct gc_log *log, enum gc_format format, uint64_t key);

/* Widens the source's span. */
static inline void source_saw(struct gc_source *source, int64_t ns)
{
    if (!known(ns))
        return;
    source->first_ns = min64(known_or(source->first_ns, ns), ns);
    source->last_ns = max64(source->last_ns, ns);
}

/* Adds a finished collection, whose texts are the profile's. */
void source_emit(struct gc_log *log, struct gc_source *source, const struct collection *collection);

/* The source's latest collection, or NULL. */
struct collection *source_latest(const struct gc_log *log, const struct gc_source *source);

void log_add_pause(struct gc_log *log, struct collection *collection, int64_t ns);
void log_note_unreadable(struct gc_log *log, const char *line, int64_t line_number);

/* The present line cannot follow the earlier ones of its source. */
void log_note_disorder(struct gc_log *log);

/* A table of these ends with the cause for all other wordings, whose `words` is "". */
struct cause_rule {
    const char *words;
    const char *cause;
};

const char *cause_of(struct gc_log *log, const struct cause_rule *rules, const char *wording);
