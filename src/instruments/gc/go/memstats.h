/*
 * Reads a Go program's collections out of its memory, which it cannot notice. The runtime keeps its
 * last 256 pauses for runtime.MemStats, and the phases and sizes of the last cycle. Both are found
 * by what they hold, so they need no symbols and no table of versions, and each reading is checked
 * against the other figures in it: what does not add up is left unknown.
 */
#pragma once

#include "instruments/gc/go/log.h"

struct go_memory_range {
    uint64_t start;
    uint64_t size;
};

struct go_memstats {
    struct go_identity who;
    int memory; /* It stays with the program, not the pid. */
    struct go_memory_range statistics_range;
    struct go_memory_range phases_range;
    uint64_t statistics; /* Addresses, or 0 until they are found. */
    uint64_t phases;
    int64_t opened_ns;
    int64_t next_search_ns;
    uint32_t count;
    uint32_t forced_count;
};

/* `program` is the process's open file. False if its memory may not be read. */
bool go_memstats_open(struct go_memstats *memstats, struct go_identity who, int program);

/* Logs the collections since the last call, and gives their number. */
int64_t go_memstats_poll(struct go_memstats *memstats, struct go_log *log);

/* Whether the program has gone, as when it has exec'd its own file again. */
bool go_memstats_is_stale(const struct go_memstats *memstats);

void go_memstats_close(struct go_memstats *memstats);
