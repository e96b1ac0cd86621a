#include "instruments/sampling/stream.h"

#include "base/clock.h"
#include "linux/task.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#define RECHECK_NS (20 * NS_PER_MS)

struct pending_record {
    int64_t time_ns;
    struct perf_event_header *record;
    size_t stack_bytes; /* Of a sample, which is kept without the unused rest of its copy. */
};

/* The frames of a thread's last stack that was deeper than perf's copy. */
struct deep_stack {
    int64_t tid;
    size_t count;
    struct {
        uint64_t sp;
        uint64_t address;
    } frames[WALK_DEPTH_LIMIT];
};

struct sample_record {
    struct perf_event_header header;
    uint64_t address;
    struct record_origin origin;
    uint64_t rest[]; /* As asked for: the kernel's chain; the user's registers; the user's stack. */
};

struct mmap_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    uint64_t device;
    uint64_t inode;
    uint64_t generation;
    uint32_t protection;
    uint32_t flags;
    char path[];
};

/* Of a fork or an exit. A record of an exec begins with the same pid. */
struct task_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t tid;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t identifier;
    uint64_t count;
};

/* The size that it gives the copy is the room that was reserved. The true one follows that room. */
static struct stream_sample parse_sample(const struct stream *stream,
                                         const struct sample_record *record)
{
    uint64_t parts = stream->rings.attributes.sample_type;
    const uint64_t *words = record->rest;
    struct stream_sample sample = {
        .user = {record->origin.pid, record->origin.tid, (int64_t)record->origin.time_ns,
                 .replayed = true},
        .cpu = record->origin.cpu,
        .address = record->address,
        .in_kernel =
            (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL,
    };
    if (parts & PERF_SAMPLE_CALLCHAIN) {
        sample.chain_length = *words++;
        sample.chain = words;
        words += sample.chain_length;
    }
    if ((parts & PERF_SAMPLE_REGS_USER) && *words++ == PERF_SAMPLE_REGS_ABI_64) {
        sample.user.registers = registers_from_perf(words);
        words += PERF_REGISTER_COUNT;
        sample.user.size = *words++;
        sample.user.bytes = (const char *)words;
    }
    return sample;
}

static void cover(struct map *covered, int64_t id, int64_t since_ns)
{
    int64_t *place = map_at(covered, id, 0);
    if (place)
        *place = since_ns;
}

bool stream_covers(const struct stream *stream, int64_t pid)
{
    return known(map_get(&stream->covered, pid, 0));
}

static void hold_back(const struct perf_event_header *record, void *context)
{
    struct stream *stream = context;
    struct pending_record held = {0};
    size_t size = record->size;
    if (record->type == PERF_RECORD_SAMPLE) {
        struct thread_snapshot user = parse_sample(stream, (const void *)record).user;
        held.time_ns = user.at_ns;
        if (user.size) {
            held.stack_bytes = *(const uint64_t *)(user.bytes + user.size);
            size = (size_t)(user.bytes - (const char *)record) + held.stack_bytes;
        }
    } else {
        held.time_ns =
            (int64_t)((const struct record_origin *)((const char *)record + size) - 1)->time_ns;
    }

    const struct task_record *task = (const void *)record;
    if (record->type == PERF_RECORD_FORK && task->pid != task->parent_pid)
        cover(&stream->covered, task->pid, held.time_ns);
    if (record->type == PERF_RECORD_FORK && stream->newly_followed.count)
        cover(&stream->covered_threads, task->tid, held.time_ns);

    held.record = malloc(size);
    struct pending_record *pending = held.record ? ARRAY_PUSH(&stream->pending) : NULL;
    if (pending) {
        memcpy(held.record, record, size);
        *pending = held;
    } else {
        free(held.record);
        stream->lost++;
    }
}

/* The list is read first, so that the records tell of every thread in it that has inherited. */
static int attach_threads(struct stream *stream, int64_t pid, struct error *error)
{
    ARRAY(int64_t) tids = {0};
    DIR *tasks = opendir(task_path(pid, 0, "task").text);
    for (int64_t tid; known(tid = task_next_number(tasks));) {
        int64_t *kept = ARRAY_PUSH(&tids);
        if (kept)
            *kept = tid;
    }
    rings_read(&stream->rings, hold_back, stream);

    int result = FAIL(error, ESRCH, "it has ended");
    FOR_EACH(tid, &tids) {
        bool has_events = known(map_get(&stream->covered_threads, *tid, 0));
        int attached = has_events ? 0 : rings_attach(&stream->rings, *tid, error);
        if (attached == -ESRCH)
            continue;
        if ((result = attached) < 0)
            break;
        cover(&stream->covered_threads, *tid, 0);
    }
    ARRAY_FREE(&tids);
    return result;
}

int stream_follow(struct stream *stream, int64_t pid, struct error *error)
{
    if (!stream_covers(stream, pid))
        rings_read(&stream->rings, hold_back, stream);
    if (stream_covers(stream, pid))
        return 0;

    int64_t *followed = NULL;
    if (stream->rings.target == SAMPLE_PROCESS && !(followed = ARRAY_PUSH(&stream->newly_followed)))
        return FAIL(error, ENOMEM, "out of memory");
    int result = followed ? attach_threads(stream, *followed = pid, error)
                          : rings_attach(&stream->rings, pid, error);
    if (result == 0)
        cover(&stream->covered, pid, clock_now_ns());
    stream->recheck_ns = clock_now_ns() + RECHECK_NS;
    return result;
}

static void attach_latecomers(struct stream *stream)
{
    struct error error;
    FOR_EACH(pid, &stream->newly_followed) {
        if (stream_covers(stream, *pid))
            attach_threads(stream, *pid, &error);
    }
    stream->newly_followed.count = 0;
    map_free(&stream->covered_threads);
}

static void apply(struct stream *stream, const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    const struct mmap_record *mapped = (const void *)record;
    if (record->type == PERF_RECORD_MMAP2)
        stacks_map(stream->stacks, mapped->pid,
                   &(struct code_range){mapped->start, mapped->start + mapped->size, mapped->offset,
                                        mapped->inode, mapped->path});
    else if (record->type == PERF_RECORD_FORK)
        stacks_fork(stream->stacks, task->parent_pid, task->pid);
    else if (record->type == PERF_RECORD_EXIT)
        stacks_exit(stream->stacks, task->pid);
    else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        stacks_exec(stream->stacks, task->pid);
    else if (record->type == PERF_RECORD_LOST)
        stream->lost += (int64_t)((const struct lost_record *)record)->count;
    else if (record->type == PERF_RECORD_THROTTLE)
        stream->throttles++;
}

static int compare_pending(const void *left, const void *right)
{
    return compare64(((const struct pending_record *)left)->time_ns,
                     ((const struct pending_record *)right)->time_ns);
}

/* Whatever caused a record that is older than this pass has been read by the end of the pass. */
void stream_drain(struct stream *stream, stream_taker *take, void *context)
{
    if (stream->newly_followed.count && !stream->stopped && clock_now_ns() >= stream->recheck_ns)
        attach_latecomers(stream);

    /* In a time namespace our clock can be behind perf's; records then wait for one pass. */
    int64_t settled_ns = stream->stopped ? INT64_MAX : clock_now_ns();
    FOR_EACH(pending, &stream->pending)
        settled_ns = max64(settled_ns, pending->time_ns);
    rings_read(&stream->rings, hold_back, stream);
    ARRAY_SORT(&stream->pending, compare_pending);

    size_t kept = 0;
    FOR_EACH(pending, &stream->pending) {
        if (pending->time_ns > settled_ns) {
            stream->pending.items[kept++] = *pending;
            continue;
        }
        if (pending->record->type == PERF_RECORD_SAMPLE) {
            struct stream_sample sample = parse_sample(stream, (const void *)pending->record);
            sample.user.size = pending->stack_bytes;
            sample.born_ns = map_get(&stream->covered, sample.user.pid, 0);
            take(context, &sample);
        } else {
            apply(stream, pending->record);
        }
        free(pending->record);
    }
    stream->pending.count = kept;
}

/* Whether the thread's previous stack ended in the same `count` frames. Remembers this one. */
static bool outer_frames_stayed(struct stream *stream, int64_t tid, const struct walk *walk,
                                size_t count)
{
    struct deep_stack **place = &stream->deep_stacks[tid % STREAM_DEEP_THREADS];
    if (!*place && !(*place = calloc(1, sizeof(**place))))
        return false;

    struct deep_stack *earlier = *place;
    bool stayed = earlier->tid == tid && earlier->count >= count;
    for (size_t outward = 0; outward < walk->count; outward++) {
        const struct raw_frame *frame = &walk->frames[walk->count - 1 - outward];
        if (outward < count)
            stayed &= earlier->frames[outward].sp == frame->sp &&
                      earlier->frames[outward].address == frame->address;
        earlier->frames[outward].sp = frame->sp;
        earlier->frames[outward].address = frame->address;
    }
    earlier->tid = tid;
    earlier->count = walk->count;
    return stayed;
}

/*
 * What lies beyond the copy is read from the process, which has run on meanwhile. Those frames are
 * kept only if they were the same before the sample, too.
 */
void stream_walk(struct stream *stream, const struct stream_sample *sample, struct walk *walk)
{
    struct thread_snapshot user = sample->user;
    walk->count = 0;
    walk->whole = true;
    if (!user.registers.known)
        return;
    user.stopped = user.size > 0;
    stacks_walk(stream->stacks, &user, walk);

    uint64_t sp = user.registers.values[REGISTER_SP];
    size_t copied = 1;
    while (copied < walk->count &&
           (!walk->frames[copied].sp || walk->frames[copied].sp - sp <= user.size))
        copied++;
    if (copied < walk->count && !outer_frames_stayed(stream, user.tid, walk, walk->count - copied))
        stacks_cut(walk, copied);
}

void stream_stop(struct stream *stream)
{
    rings_stop(&stream->rings);
    stream->stopped = true;
}

void stream_close(struct stream *stream)
{
    rings_close(&stream->rings);
    FOR_EACH(pending, &stream->pending)
        free(pending->record);
    ARRAY_FREE(&stream->pending);
    map_free(&stream->covered);
    ARRAY_FREE(&stream->newly_followed);
    map_free(&stream->covered_threads);
    for (size_t i = 0; i < STREAM_DEEP_THREADS; i++) {
        free(stream->deep_stacks[i]);
        stream->deep_stacks[i] = NULL;
    }
}
