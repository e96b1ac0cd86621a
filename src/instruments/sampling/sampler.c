#include "instruments/sampling/sampler.h"

#include "base/clock.h"
#include "instruments/sampling/rings.h"
#include "instruments/sampling/tally.h"
#include "stacks/unwind.h"

#include <errno.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define SMALLER_STREAM "lower the rate, or raise `ulimit -l` for larger buffers"

struct pending {
    int64_t time_ns;
    struct perf_event_header *record;
};

struct sampler {
    struct sampler_options options;
    struct rings rings;
    /* A mapping made on one CPU can be sampled on another, so records wait to be put in order. */
    ARRAY(struct pending) pending;
    struct images images;
    struct unwinder unwinder;
    struct tally tally;
    int timer;
    int64_t lost;
    int64_t throttles;
    bool stopped;
};

struct sample_record {
    struct perf_event_header header;
    uint64_t address;
    struct record_origin origin;
    uint64_t rest[]; /* With stacks: the kernel's chain; the user's registers; the user's stack. */
};

struct mmap_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t tid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    char path[];
};

/* Of a fork or an exit. A record of an exec begins with the same pid. */
struct task_record {
    struct perf_event_header header;
    uint32_t pid;
    uint32_t parent_pid;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t identifier;
    uint64_t count;
};

static int start_timer(struct sampler *sampler, struct error *error)
{
    struct timespec period = {0, rings_patience_ns(&sampler->rings)};
    sampler->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (sampler->timer < 0 ||
        timerfd_settime(sampler->timer, 0, &(struct itimerspec){period, period}, NULL) != 0)
        return FAIL(error, errno, "cannot set a timer: %s", strerror(errno));
    return 0;
}

int sampler_open(struct sampler **opened, const struct sampler_options *options,
                 struct error *error)
{
    struct sampler *sampler = *opened = calloc(1, sizeof(*sampler));
    if (!sampler)
        return FAIL(error, ENOMEM, "out of memory");
    sampler->options = *options;
    sampler->options.rate_hz = options->rate_hz ? options->rate_hz : SAMPLER_USUAL_HZ;
    sampler->options.records = options->records ? options->records : SAMPLER_RECORDS;
    sampler->options.depth = min64(options->depth, SAMPLER_DEPTH_LIMIT);
    sampler->tally.options = &sampler->options;
    sampler->timer = -1;
    int result = rings_open(&sampler->rings, &sampler->options, error);
    if (result == 0)
        result = start_timer(sampler, error);
    if (result < 0) {
        sampler_close(sampler);
        *opened = NULL;
    } else if (options->target == SAMPLE_PROCESS) {
        images_adopt(&sampler->images, options->pid, sampler->rings.threads);
    }
    return result;
}

int sampler_descriptor(const struct sampler *sampler)
{
    return sampler->timer;
}

bool sampler_sees_kernel(const struct sampler *sampler)
{
    return !sampler->rings.attributes.exclude_kernel;
}

/* False if the sample has no user half, as in a kernel thread or a process that is exiting. */
static bool find_stack_copy(const uint64_t *words, struct stack_copy *copy)
{
    if (*words++ != PERF_SAMPLE_REGS_ABI_64)
        return false;
    memcpy(&copy->registers, words, sizeof(copy->registers));
    words += sizeof(copy->registers) / sizeof(*words);
    uint64_t reserved = *words++;
    copy->bytes = (const char *)words;
    copy->size = reserved ? words[reserved / sizeof(*words)] : 0;
    return true;
}

static size_t find_frames(struct sampler *sampler, const struct sample_record *sample,
                          struct image *image, struct raw_frame *frames)
{
    size_t limit = sampler->options.depth;
    size_t count = 0;
    bool in_kernel =
        (sample->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    uint64_t chain_length = limit ? sample->rest[0] : 0;
    for (uint64_t i = 1; i <= chain_length && count < limit; i++) {
        if (sample->rest[i] < (uint64_t)PERF_CONTEXT_MAX) {
            frames[count] = (struct raw_frame){.address = sample->rest[i], .is_return = count > 0};
            count++;
        }
    }
    if (in_kernel && !count)
        frames[count++] = (struct raw_frame){.address = sample->address};
    struct stack_copy copy;
    if (image && limit && find_stack_copy(sample->rest + 1 + chain_length, &copy))
        count += unwind(&sampler->unwinder, image, &copy, frames + count, limit - count);
    if (!count)
        frames[count++] = image ? image_frame(image, sample->address, false)
                                : (struct raw_frame){.label = "(usermode)"};
    return count;
}

static void count_sample(struct sampler *sampler, const struct sample_record *sample)
{
    const struct sampler_options *options = &sampler->options;
    struct image *image =
        options->target == SAMPLE_SYSTEM ? NULL : images_of(&sampler->images, sample->origin.pid);
    struct raw_frame frames[SAMPLER_DEPTH_LIMIT];
    tally_add(&sampler->tally, (struct tally_entry){
                                   .pid = image ? sample->origin.pid : 0,
                                   .tid = image ? sample->origin.tid : 0,
                                   .cpu = options->each_cpu ? (int64_t)sample->origin.cpu : UNKNOWN,
                                   .image = image ? image->number : 0,
                                   .first_ns = (int64_t)sample->origin.time_ns,
                                   .frames = frames,
                                   .depth = find_frames(sampler, sample, image, frames),
                               });
}

static void apply(struct sampler *sampler, const struct perf_event_header *record)
{
    const struct task_record *task = (const void *)record;
    const struct mmap_record *mapped = (const void *)record;
    if (record->type == PERF_RECORD_SAMPLE)
        count_sample(sampler, (const void *)record);
    else if (record->type == PERF_RECORD_MMAP)
        images_map(&sampler->images, mapped->pid,
                   (struct mapping){mapped->start, mapped->start + mapped->size, mapped->offset,
                                    mapped->path});
    else if (record->type == PERF_RECORD_FORK)
        images_fork(&sampler->images, task->parent_pid, task->pid);
    else if (record->type == PERF_RECORD_EXIT)
        images_exit(&sampler->images, task->pid);
    else if (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC))
        images_exec(&sampler->images, task->pid);
    else if (record->type == PERF_RECORD_LOST)
        sampler->lost += (int64_t)((const struct lost_record *)record)->count;
    else if (record->type == PERF_RECORD_THROTTLE)
        sampler->throttles++;
}

static void hold_back(const struct perf_event_header *record, void *context)
{
    struct sampler *sampler = context;
    const struct record_origin *origin =
        record->type == PERF_RECORD_SAMPLE
            ? &((const struct sample_record *)record)->origin
            : (const struct record_origin *)((const char *)record + record->size) - 1;
    void *copy = malloc(record->size);
    struct pending *pending = copy ? ARRAY_PUSH(&sampler->pending) : NULL;
    if (pending) {
        *pending = (struct pending){(int64_t)origin->time_ns, memcpy(copy, record, record->size)};
    } else {
        free(copy);
        sampler->lost++;
    }
}

static int compare_pending(const void *left, const void *right)
{
    return compare64(((const struct pending *)left)->time_ns,
                     ((const struct pending *)right)->time_ns);
}

/* Whatever caused a record that is older than this pass has been read by the end of the pass. */
void sampler_drain(struct sampler *sampler)
{
    uint64_t expiries;
    if (read(sampler->timer, &expiries, sizeof(expiries)) < 0 && !sampler->stopped)
        return;
    /* In a time namespace our clock can be behind perf's; records then wait for one pass. */
    int64_t earlier_ns = 0;
    FOR_EACH(pending, &sampler->pending)
        earlier_ns = max64(earlier_ns, pending->time_ns);
    int64_t settled_ns = sampler->stopped ? INT64_MAX : max64(clock_now_ns(), earlier_ns);
    rings_read(&sampler->rings, hold_back, sampler);
    ARRAY_SORT(&sampler->pending, compare_pending);
    size_t kept = 0;
    FOR_EACH(pending, &sampler->pending) {
        if (pending->time_ns > settled_ns) {
            sampler->pending.items[kept++] = *pending;
            continue;
        }
        apply(sampler, pending->record);
        free(pending->record);
    }
    sampler->pending.count = kept;
}

void sampler_stop(struct sampler *sampler)
{
    if (sampler->stopped)
        return;
    rings_stop(&sampler->rings);
    sampler->stopped = true;
    sampler_drain(sampler);
}

void sampler_collect(struct sampler *sampler, const struct process_finder *finder)
{
    struct profile *profile = finder->profile;
    sampler_stop(sampler);
    tally_collect(&sampler->tally, finder);
    profile->out_of_memory |= sampler->images.out_of_memory;
    profile_drop(profile, "records of the CPU sampler", sampler->lost, SMALLER_STREAM);
    FOR_EACH(ring, &sampler->rings.each) {
        if (ring->was_full)
            profile_warn(profile, "the last CPU samples may be lost: " SMALLER_STREAM ".");
    }
    if (sampler->throttles)
        profile_warn(profile, "the kernel held back CPU samples; lower the rate, or raise "
                              "kernel.perf_event_max_sample_rate.");
    if (!sampler_sees_kernel(sampler) && !sampler->options.user_only)
        profile_warn(profile, "CPU samples leave out kernel mode, which needs root, CAP_PERFMON or "
                              "kernel.perf_event_paranoid=1.");
}

void sampler_close(struct sampler *sampler)
{
    if (!sampler)
        return;
    rings_close(&sampler->rings);
    if (sampler->timer >= 0)
        close(sampler->timer);
    FOR_EACH(pending, &sampler->pending)
        free(pending->record);
    ARRAY_FREE(&sampler->pending);
    images_free(&sampler->images);
    unwinder_free(&sampler->unwinder);
    tally_free(&sampler->tally);
    free(sampler);
}
