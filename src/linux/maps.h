/* /proc/PID/maps. */
#pragma once

#include "base/macros.h"

#include <limits.h>
#include <stdio.h>

/* Executable memory. */
struct code_range {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint64_t inode; /* 0 if it is not known. */
    const char *path;
};

struct maps {
    FILE *file; /* NULL, with errno set, if it cannot be read. */
    char line[PATH_MAX + 128];
};

/* A tid of 0 is the main thread, which has none once it has ended. */
void maps_open(struct maps *maps, int64_t pid, int64_t tid);

/* Its path lasts until the next call. False at the end, which closes the file. */
bool maps_next(struct maps *maps, struct code_range *range);
