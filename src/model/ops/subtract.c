#include "model/ops/subtract.h"

#include "base/hash.h"
#include "base/map.h"
#include "model/ops/arrange.h"

/* A record's identity: the same in both profiles, though its index and its texts' places are not.
 */
typedef uint64_t identify(const struct profile *profile, int64_t index);

static uint64_t with_text(uint64_t hash, const char *text)
{
    return hash_pair(hash, text ? hash_bytes(text, strlen(text)) : 0);
}

static uint64_t process_identity(const struct profile *profile, int64_t index)
{
    if (!known(index))
        return 0;
    const struct process *process = &profile->processes.items[index];
    bool replaces = process->parent < index && process_replaces(profile, process);
    return hash_pair(process->pid, replaces ? process_identity(profile, process->parent) : 0);
}

static uint64_t thread_identity(const struct profile *profile, int64_t index)
{
    const struct thread *thread = &profile->threads.items[index];
    return hash_pair(process_identity(profile, thread->process),
                     known_or(thread->tid, -thread->start_ns));
}

static uint64_t region_identity(const struct profile *profile, int64_t index)
{
    if (!known(index))
        return 0;
    const struct region *region = &profile->regions.items[index];
    return with_text(known(region->parent) ? region_identity(profile, region->parent)
                                           : thread_identity(profile, region->thread),
                     region->name);
}

static uint64_t with_stack(uint64_t hash, const struct profile *profile, int64_t stack)
{
    for (; known(stack); stack = stack_caller(profile, stack)) {
        const struct frame *frame = stack_frame(profile, stack);
        hash = with_text(with_text(with_text(hash, frame->function), frame->module), frame->file);
        hash = hash_pair(hash_pair(hash, frame->line), frame->offset);
    }
    return hash;
}

static uint64_t lock_identity(const struct profile *profile, int64_t index)
{
    const struct lock *lock = &profile->locks.items[index];
    uint64_t hash =
        hash_pair(process_identity(profile, lock->process), region_identity(profile, lock->region));
    const char *const texts[] = {lock->event, lock->access, lock->address, lock->caller,
                                 lock->holder};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = with_text(hash, texts[i]);
    return with_stack(hash, profile, lock->stack);
}

static uint64_t wall_sample_identity(const struct profile *profile, int64_t index)
{
    const struct wall_sample *sample = &profile->wall_samples.items[index];
    uint64_t hash = hash_pair(thread_identity(profile, sample->thread),
                              region_identity(profile, sample->region));
    hash = with_text(with_text(with_text(hash, sample->state), sample->cause), sample->object);
    return with_stack(hash_pair(hash, sample->idle), profile, sample->stack);
}

static int64_t less(int64_t later, int64_t earlier)
{
    return known(later) ? max64(later - known_or(earlier, 0), 0) : UNKNOWN;
}

/* Each takes away the earlier record, and says whether anything is left. */
typedef bool subtract(void *later, const void *earlier);

static bool subtract_process(void *later, const void *earlier)
{
    struct process *process = later;
    breakdown_subtract(&process->time, &((const struct process *)earlier)->time);
    process->elapsed_ns = less(process->elapsed_ns, ((const struct process *)earlier)->elapsed_ns);
    return process->elapsed_ns > 0;
}

static bool subtract_thread(void *later, const void *earlier)
{
    struct thread *thread = later;
    breakdown_subtract(&thread->time, &((const struct thread *)earlier)->time);
    return thread->time.wall_ns > 0;
}

/* The same bucket lies a little elsewhere in each profile, as the clock's rate is measured anew. */
static void subtract_histogram(struct histogram *later, const struct histogram *earlier)
{
    enum {
        SAME_BUCKET_SHARE = 64
    };
    uint32_t kept = 0;
    uint32_t old = 0;
    for (uint32_t i = 0; i < later->count; i++) {
        struct histogram_point point = later->points[i];
        for (; old < earlier->count &&
               earlier->points[old].ns <= point.ns + point.ns / SAME_BUCKET_SHARE;
             old++)
            point.count -= earlier->points[old].count;
        if (point.count > 0)
            later->points[kept++] = point;
    }
    later->count = kept;
}

static bool subtract_region(void *later, const void *earlier)
{
    struct region *region = later;
    const struct region *old = earlier;
    if (region->calls < old->calls) /* It was reset. */
        return true;
    region->calls -= old->calls;
    region->recursive_calls = less(region->recursive_calls, old->recursive_calls);
    region->self_ns = less(region->self_ns, old->self_ns);
    breakdown_subtract(&region->time, &old->time);
    subtract_histogram(&region->histogram, &old->histogram);
    region->min_ns = region->mean_ns = region->max_ns = region->slowest_call =
        region->slowest_start_ns = UNKNOWN;
    region_finish(region);
    return true;
}

static bool subtract_lock(void *later, const void *earlier)
{
    struct lock *lock = later;
    const struct lock *old = earlier;
    lock->count = less(lock->count, old->count);
    lock->total_ns = less(lock->total_ns, old->total_ns);
    lock->spin_ns = less(lock->spin_ns, old->spin_ns);
    lock->block_ns = less(lock->block_ns, old->block_ns);
    lock->ready_ns = less(lock->ready_ns, old->ready_ns);
    lock->readers = less(lock->readers, old->readers);
    lock->max_ns = UNKNOWN;
    subtract_histogram(&lock->histogram, &old->histogram);
    return lock->count > 0;
}

static bool subtract_wall_sample(void *later, const void *earlier)
{
    struct wall_sample *sample = later;
    const struct wall_sample *old = earlier;
    sample->count = less(sample->count, old->count);
    sample->wall_ns = less(sample->wall_ns, old->wall_ns);
    return sample->wall_ns > 0;
}

static void subtract_list(struct profile *later, const struct profile *earlier, enum list list,
                          identify *identity, subtract *take_away)
{
    struct map indices = {0};
    bool *keep = profile_calloc(later, profile_count(later, list), sizeof(*keep));
    for (size_t i = 0; i < profile_count(earlier, list); i++)
        later->out_of_memory |= !map_put(&indices, identity(earlier, (int64_t)i), 0, (int64_t)i);
    for (size_t i = 0; keep && i < profile_count(later, list); i++) {
        int64_t old = map_get(&indices, identity(later, (int64_t)i), 0);
        keep[i] = !known(old) ||
                  take_away(profile_record(later, list, i), profile_record(earlier, list, old));
    }
    if (keep)
        profile_keep(later, list, keep);
    free(keep);
    map_free(&indices);
}

/* Says whether anything is left. */
static bool cut_interval(struct interval *interval, int64_t since_ns)
{
    int64_t end_ns = add_known(interval->start_ns, interval->duration_ns);
    interval->start_ns = max64(interval->start_ns, since_ns);
    interval->duration_ns = less(end_ns, interval->start_ns);
    return interval->duration_ns > 0;
}

void profile_subtract(struct profile *later, const struct profile *earlier)
{
    if (later->runs.count && earlier->runs.count) {
        int64_t since_ns = earlier->runs.items[0].elapsed_ns;
        ARRAY_KEEP(collection, &later->collections, collection_instant(collection) >= since_ns);
        ARRAY_KEEP(interval, &later->intervals, cut_interval(interval, since_ns));
        later->runs.items[0].elapsed_ns = less(later->runs.items[0].elapsed_ns, since_ns);
    }
    later->region_counters.count = later->bottlenecks.count = 0;
    /* Those that are referred to come last, as removing them would change the others' identities.
     */
    subtract_list(later, earlier, LIST_wall_samples, wall_sample_identity, subtract_wall_sample);
    subtract_list(later, earlier, LIST_locks, lock_identity, subtract_lock);
    subtract_list(later, earlier, LIST_regions, region_identity, subtract_region);
    subtract_list(later, earlier, LIST_threads, thread_identity, subtract_thread);
    subtract_list(later, earlier, LIST_processes, process_identity, subtract_process);
}
