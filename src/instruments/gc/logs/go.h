/* One line of Go's gctrace, for readers that know better than the line whose it is. */
#pragma once

#include "instruments/gc/logs/formats.h"

enum {
    GO_PHASES = 3,
    GO_CPU_PARTS = 5,
    GO_SIZES = 3
};

struct go_line {
    int64_t number;
    int64_t start_ns;
    int64_t phase_ns[GO_PHASES];
    int64_t cpu_ns[GO_CPU_PARTS];
    int64_t bytes[GO_SIZES];
    int64_t stack_bytes;
    bool forced;
};

bool go_line_parse(const char *text, struct go_line *line);
int64_t go_line_end_ns(const struct go_line *line);
void go_add_line(struct gc_log *log, struct gc_source *source, const struct go_line *line);

/* A collection of Go's without figures. `cause` may be NULL. */
struct collection go_collection(struct gc_log *log, const char *cause);
