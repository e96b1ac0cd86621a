/*
 * Makes a profile of a session's folder, the same way for `run`, `recover` and `top`.
 *
 * The processes come first. Where one speaks for itself, its word comes before /proc's. Then each
 * instrument's reader adds what its records in the journal say.
 */
#pragma once

#include "segment/reader.h"
#include "session/process_table.h"

struct assembly {
    struct profile *profile;
    const struct segment_image *journal;
    const struct folder *folder; /* NULL if there is none. */
    int64_t run;                 /* Its index in the profile. */
    int64_t epoch_ns; /* The monotonic instant from which the profile's instants count. */
    bool abandoned;   /* Its `sojourn` is gone, so no instrument's `collect` follows. */

    /* The rest is the session's own. */
    const struct readers *readers;
    struct process_table *table;
    int64_t now_ns;
    int64_t running;    /* Processes that are. */
    struct map regions; /* By process, and the offset of the region's record. */
    struct map threads; /* The latest, by process and tid. A tid of 0 has the folded ones. */
    int64_t *earlier;   /* For each thread, the one that had its tid before. */
};

/* Called for every session, so it does nothing where it finds no record of its instrument. */
typedef void journal_reader(const struct assembly *assembly);

/* The one value of this type is in instruments/readers.c. */
struct readers {
    void (*locks)(struct segment_reader *reader); /* For each process's segment. */
    journal_reader *const *journal;               /* NULL ends it. */
};

/* Indices in the profile. Each may be UNKNOWN. */
struct location {
    int64_t process;
    int64_t thread; /* Perhaps a record that stands for several. */
    int64_t region;
};

/*
 * Where a thread was at a monotonic instant. `pid` and `tid` are those of our pid namespace.
 * `region` is the offset of a region's record in the process's segment, or 0.
 */
struct location assembly_locate(const struct assembly *assembly, int64_t pid, int64_t tid,
                                int64_t at_ns, uint32_t region);

/* Set `profile`, `folder`, `abandoned`, `readers` and `table`, and zero the rest. */
void assemble_profile(struct assembly *assembly);

/* Prepares assembly_locate, once the profile has the threads. */
void assembly_index_threads(struct assembly *assembly);
