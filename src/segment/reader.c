#include "segment/reader.h"

/* Below this span the writer's own anchors are too close to give the clock's rate. */
#define SHORTEST_BASELINE_NS (10 * NS_PER_MS)

static void read_locks(struct segment_reader *reader)
{
    if (reader->frame->read_locks)
        reader->frame->read_locks(reader);
}

/* In order: later parts refer to the threads and regions. */
static void (*const part_readers[])(struct segment_reader *) = {
    read_threads,     read_regions,  read_locks, read_counters,
    read_collections, read_timeline, /* Last: its events refer to the locks and collections. */
};

#define DROP_TEXTS(identifier, what, remedy) {what, 0, remedy},
static const struct drop drop_texts[DROP_COUNT] = {SEGMENT_DROPS(DROP_TEXTS)};

/* The writer's own anchors stay right if the machine is suspended before the segment is read. */
static struct timescale find_timescale(const struct segment_image *image)
{
    struct clock_anchor first = image->header->anchor;
    struct clock_anchor latest = image->header->last_anchor;
    bool enough = sane(latest.ns) - sane(first.ns) >= SHORTEST_BASELINE_NS;
    return timescale_between(first, enough || !first.ticks ? latest : clock_anchor_now());
}

void reader_set_index(struct segment_reader *reader, const struct record *record, size_t index)
{
    reader->profile->out_of_memory |=
        !map_put(&reader->indices, record->kind, record->offset, (int64_t)index);
    if (reader->frame->regions && record->kind == RECORD_REGION)
        map_put(reader->frame->regions, reader->process, record->offset, (int64_t)index);
}

static void describe_process(const struct segment_reader *reader, struct process *process)
{
    const struct segment_header *header = reader->image->header;
    const struct segment_frame *frame = reader->frame;
    char *command = segment_command(reader->image, header->command);
    int64_t start_ns = frame->birth.at_ns ? frame->birth.at_ns : sane(header->started_ns);
    process->pid = frame->pid ? frame->pid : header->pid;
    process->name = profile_text_cut(reader->profile, header->name, sizeof(header->name));
    process->command = profile_text(reader->profile, command);
    process->rank = header->rank;
    process->start_ns = start_ns - frame->epoch_ns;
    process->elapsed_ns = max64(frame->end_ns + frame->teardown_cpu_ns - start_ns, 0);
    process->entered = true;
    free(command);
}

static void read_notices(const struct segment_reader *reader)
{
    const struct segment_header *header = reader->image->header;
    for (int drop = 0; drop < DROP_COUNT; drop++)
        profile_drop(reader->profile, drop_texts[drop].what, sane(header->drops[drop]),
                     drop_texts[drop].remedy);
    if (header->locks_bypassed)
        profile_warn(reader->profile,
                     "%s opened a library with RTLD_DEEPBIND, whose locks cannot be seen, so "
                     "its time in spin and lock was not measured directly.",
                     reader->profile->processes.items[reader->process].name);
    if (header->silenced)
        profile_warn(
            reader->profile,
            "%s confined itself with seccomp; from then on it was watched only through /proc.",
            reader->profile->processes.items[reader->process].name);
    profile_drop(reader->profile, "bytes of measurements that the program overwrote",
                 (int64_t)segment_damaged_bytes(reader->image),
                 "look for a stray write in the program; its other figures may be wrong too");
}

int64_t segment_read(const struct segment_image *image, const struct segment_frame *frame,
                     struct profile *profile)
{
    struct segment_reader reader = {
        .image = image,
        .frame = frame,
        .profile = profile,
        .process = (int64_t)profile->processes.count,
        .scale = find_timescale(image),
        .first_thread = profile->threads.count,
    };
    struct process *process = PROFILE_ADD(profile, processes);
    if (!process)
        return UNKNOWN;

    describe_process(&reader, process);
    for (size_t i = 0; i < COUNT_OF(part_readers) && !profile->out_of_memory; i++)
        part_readers[i](&reader);
    frame_add_observed(frame, profile, reader.process, reader.first_thread);
    read_notices(&reader);
    map_free(&reader.indices);
    ARRAY_FREE(&reader.contexts);
    return reader.process;
}
