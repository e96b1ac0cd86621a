/* Counts samples by thread and stack as they come, and names their frames at the end. */
#pragma once

#include "instruments/sampling/sampler.h"
#include "stacks/images.h"

struct tally_entry {
    int64_t pid; /* 0, as is the next, where processes are not told apart. */
    int64_t tid;
    int64_t cpu;
    int64_t image;
    int64_t first_ns;
    int64_t count;
    const struct raw_frame
        *frames; /* Innermost first. One with no file and no label is the kernel's. */
    size_t depth;
};

/* Set the options and zero the rest. */
struct tally {
    const struct sampler_options *options;
    ARRAY(struct tally_entry) entries;
    struct map index_of_hash;
    struct pool frames;
    int64_t cut; /* Samples kept without their stack. */
    int64_t dropped;
};

/* Counts one sample. The frames are copied. */
void tally_add(struct tally *tally, struct tally_entry sample);

void tally_collect(const struct tally *tally, const struct process_finder *finder);
void tally_free(struct tally *tally);
