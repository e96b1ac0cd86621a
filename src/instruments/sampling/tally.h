/* Counts CPU samples in the journal, by thread and stack, and reads them into a profile. */
#pragma once

#include "base/map.h"
#include "session/assemble.h"
#include "stacks/stacks.h"

/* One for the run. */
struct sampler_record {
    struct record head;
    int64_t period_ns;
    int64_t depth; /* How many frames are wanted of a stack; 0 for no stack. */
    int64_t lost;
    int64_t throttles;
    int64_t cut; /* Samples kept without their stack. */
    int64_t dropped;
    int64_t missed_processes;
    int64_t rings_were_full;
    int64_t lacks_kernel;
};

struct samples_record {
    struct record head;
    int64_t pid; /* 0, as is the next, where processes are not told apart. */
    int64_t tid;
    int64_t cpu;
    int64_t first_ns;
    int64_t count;
    uint32_t stack;
    uint32_t in_kernel;
};

/* Set the first four, and zero the rest. */
struct tally {
    struct segment_writer *journal;
    struct stacks *stacks;
    struct sampler_record *sampler;
    size_t limit;
    ARRAY(struct samples_record *) records;
    struct map index_of_key;
};

/* Counts one sample. `born_ns` tells its process from others with that pid. May shorten the walk.
 */
void tally_add(struct tally *tally, struct samples_record sample, int64_t born_ns,
               struct walk *walk);

void tally_free(struct tally *tally);

void read_cpu_samples(const struct assembly *assembly);
