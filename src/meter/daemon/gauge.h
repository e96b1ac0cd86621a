/* Conditions for which the system keeps a running total anyway, read at both ends of a turn. */
#pragma once

#include "meter/daemon/conditions.h"

struct gauge_point {
    int64_t total;
    int64_t at_ns;
};

struct gauge;

typedef int gauge_reader(struct gauge *gauge, struct turn turn, struct gauge_point *point,
                         struct error *error);

struct gauge {
    struct condition condition;
    gauge_reader *read;
    void *source; /* This and the next are the reader's. */
    uint32_t choices;
    int descriptor; /* The same, but closed with the gauge; -1 at first. */
    struct gauge_point starts[];
};

/* A shared one is carried by the lowest running CPU. `source_bytes` are zeroed and go with it. */
struct gauge *gauge_new(const struct machine *machine, gauge_reader *read, bool shared,
                        size_t source_bytes);
