/* Adds one segment's process, threads, regions and instruments to a profile. */
#pragma once

#include "base/map.h"
#include "model/profile.h"
#include "segment/decode.h"
#include "segment/image.h"

#define ESTIMATED_STATES "run_ns\nready_ns\nsleep_ns"

/* A thread as seen from outside its process, up to its end. */
struct observed_thread {
    int64_t tid;
    int64_t own_tid; /* As in the segment; see task_own_id. */
    int64_t start_ns;
    char name[TASK_NAME_BYTES + 1];
    struct task_sample sample;
    bool estimated;
    bool claimed; /* Set by the reader: the segment knows this thread too. */
};

struct segment_reader;

/* What only an onlooker knows of a process. Instants are monotonic. */
struct segment_frame {
    int64_t epoch_ns;
    struct task_sample birth; /* Where the main thread's account begins; at_ns 0 for its own. */
    int64_t end_ns;
    int64_t teardown_cpu_ns; /* Spent after the process last sampled itself. */
    int64_t pid;             /* In the onlooker's pid namespace, or 0. */
    struct observed_thread *observed;
    size_t observed_count;
    void (*read_locks)(struct segment_reader *reader); /* Optional: naming them takes symbols. */
    struct map *regions; /* Optional: gets each region, by its process and its record's offset. */
};

struct segment_reader {
    const struct segment_image *image;
    const struct segment_frame *frame;
    struct profile *profile;
    int64_t process;
    struct timescale scale;
    struct map indices; /* Of threads and regions in the profile, by their records' offsets. */
    size_t first_thread;
    ARRAY(struct region_context) contexts; /* For each thread from `first_thread` on. */
};

/* Returns the process's index, or UNKNOWN. How it ended, and its parent, are the caller's to set.
 */
int64_t segment_read(const struct segment_image *image, const struct segment_frame *frame,
                     struct profile *profile);

/* The index in the profile of the thread or region at `offset`, or UNKNOWN. */
static inline int64_t reader_index(const struct segment_reader *reader, enum record_kind kind,
                                   uint32_t offset)
{
    return map_get(&reader->indices, kind, offset);
}

/* Ticks as an instant of the profile. */
static inline int64_t reader_instant(const struct segment_reader *reader, int64_t ticks)
{
    return timescale_instant_ns(&reader->scale, ticks) - reader->frame->epoch_ns;
}

void reader_set_index(struct segment_reader *reader, const struct record *record, size_t index);

/* Adds the threads of `frame` that no segment claimed, then sums the process's time. */
void frame_add_observed(const struct segment_frame *frame, struct profile *profile, int64_t process,
                        size_t first_thread);

/* The parts of a segment, each read by the file of its name. */
void read_threads(struct segment_reader *reader);
void read_regions(struct segment_reader *reader);
void read_counters(struct segment_reader *reader);
void read_collections(struct segment_reader *reader);
void read_timeline(struct segment_reader *reader);
