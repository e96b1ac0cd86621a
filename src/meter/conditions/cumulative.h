/* Conditions for which the system keeps a running total anyway, read at both ends of a turn. */
#pragma once

#include "meter/conditions/conditions.h"

struct reading {
    int64_t total;
    int64_t at_ns;
};

struct cumulative;

typedef int cumulative_reader(struct cumulative *cumulative, struct turn turn,
                              struct reading *point, struct error *error);

struct cumulative {
    struct condition condition;
    cumulative_reader *read;
    void *source; /* This and the next are the reader's. */
    uint32_t choices;
    int descriptor; /* The same, but closed with the condition; -1 at first. */
    struct reading starts[];
};

/* A shared one is carried by the lowest running CPU. `source_bytes` are zeroed and go with it. */
struct cumulative *cumulative_new(const struct machine *machine, cumulative_reader *read,
                                  bool shared, size_t source_bytes);
