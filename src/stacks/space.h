/* The code that one process has mapped, and its memory. */
#pragma once

#include "linux/blocked.h"
#include "stacks/module.h"
#include "stacks/stacks.h"

struct mapping {
    struct extent extent;
    uint64_t offset;
    uint64_t inode;
    const char *path;      /* NULL for generated code. */
    struct module *module; /* NULL until its file has been found. */
    bool placed;           /* The module is loaded and `bias` is known. */
    uint64_t bias;
    bool is_stale;      /* The process has something else there by now. */
    int64_t checked_ns; /* When that was last asked. */
};

/* Zero all but the pid. */
struct space {
    int64_t pid;
    int64_t threads;
    ARRAY(struct mapping) mappings; /* By address. None overlaps another. */
    int64_t read_ns;                /* When /proc/PID/maps was last read, or 0. */
    int64_t cost_ns;                /* Of that reading. */
    bool has_own_unwinder; /* A runtime walks through its generated code, so we stop there. */
    bool was_futile;       /* It told nothing new. */
};

/* Takes the place of what it overlaps. False if it was there already, unless it `is_news`. */
bool space_map(struct space *space, const struct code_range *range, bool is_news);

/* Reads /proc, through a thread unless `tid` is 0. False if that told nothing new. */
bool space_read(struct space *space, int64_t tid);

void space_copy(struct space *to, const struct space *from);
void space_clear(struct space *space);

/* The mapping at an address, placed if it has a path. Valid until the space changes. Or NULL. */
struct mapping *space_find(struct space *space, uint64_t address);

enum {
    CONFIRMED_LIMIT = 16
};

/* Whether modules with build ids are still where they were. One that is not is marked as stale. */
bool space_confirm(struct space *space, int64_t tid, struct mapping **mappings, size_t count);

const char *space_variable(struct space *space, uint64_t address);
