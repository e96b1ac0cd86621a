#include "instruments/locks/kernel_records.h"

#include "instruments/locks/read_locks.h"
#include "model/records/call_site.h"
#include "session/assemble.h"

#include <string.h>

#define MORE_RECORDS "raise -n"

struct reader {
    const struct assembly *assembly;
    struct profile *profile;
    const struct kernel_watch_record *watch;
    struct map merged; /* Sites differ in frames past the caller; their records need not. */
};

static const char *text_at(const struct reader *reader, uint32_t offset)
{
    return profile_text(reader->profile, segment_text(reader->assembly->journal, offset, NULL));
}

static void read_stack(const struct reader *reader, const struct kernel_lock_record *record,
                       struct lock *lock)
{
    size_t size = 0;
    const char *sites = segment_text(reader->assembly->journal, record->call_sites, &size);
    for (size_t end = sites ? size : 0; end > 0;) {
        const char *newline = memrchr(sites, '\n', end);
        size_t start = newline ? newline + 1 - sites : 0;
        lock->caller = profile_text_cut(reader->profile, sites + start, end - start);
        end = newline ? start - 1 : 0;
        if (!record->has_stack || !lock->caller)
            continue;

        struct frame frame = call_site_parse(&reader->profile->pool, lock->caller);
        frame.kind = FRAME_KERNEL;
        lock->stack =
            profile_stack(reader->profile, profile_frame(reader->profile, &frame), lock->stack);
    }
}

/* A row with no figures. */
static struct lock describe(const struct reader *reader, const struct kernel_lock_record *record,
                            uint64_t at_ns)
{
    struct profile *profile = reader->profile;
    const struct site *site = &record->site;
    struct lock lock;
    record_clear(LIST_locks, &lock);
    lock.process = assembly_locate(reader->assembly, site->pid, 0, (int64_t)at_ns, 0).process;
    lock.space = profile_text(profile, SPACE_KERNEL);
    lock.event = profile_text(profile, lock_event_types[site->kind].name);
    lock.address = site->lock ? profile_format(profile, "0x%llx", site->lock) : NULL;
    lock.lock = record->name ? text_at(reader, record->name) : lock.address;
    lock.total_ns = lock.spin_ns = lock.block_ns = 0;
    read_stack(reader, record, &lock);
    return lock;
}

/* The row like `model`, made if it is the first. Or NULL. */
static struct lock *row_like(struct reader *reader, const struct lock *model, enum lock_event event)
{
    uint64_t kind = (uint64_t)known_or(model->process, -1) << 8 | event << 2 |
                    (model->access ? 1 + (*model->access == *ACCESS_READ) : 0);
    /* Texts are interned, so a pointer stands for each. The first pair gets a number. */
    int64_t *pair =
        map_at(&reader->merged, (uintptr_t)model->lock,
               known(model->stack) ? ~(uint64_t)model->stack : (uintptr_t)model->caller);
    if (pair && !known(*pair))
        *pair = (int64_t)reader->merged.count;

    int64_t *index = pair ? map_at(&reader->merged, *pair * 2 + known(model->count), kind) : NULL;
    if (index && known(*index))
        return &reader->profile->locks.items[*index];

    struct lock *lock = index ? PROFILE_ADD(reader->profile, locks) : NULL;
    reader->profile->out_of_memory |= !lock;
    if (!lock)
        return NULL;
    *index = lock - reader->profile->locks.items;
    *lock = *model;
    return lock;
}

static void add_totals(struct reader *reader, const struct kernel_lock_record *record,
                       bool has_histogram)
{
    const struct totals *totals = &record->figures.totals;
    const struct site *site = &record->site;
    struct lock model = describe(reader, record, totals->first_ns);
    model.count = model.ready_ns = 0;
    if (site->flags & (WAIT_READ | WAIT_WRITE))
        model.access =
            profile_text(reader->profile, site->flags & WAIT_READ ? ACCESS_READ : ACCESS_WRITE);

    struct lock *lock = totals->count ? row_like(reader, &model, site->kind) : NULL;
    if (!lock)
        return;

    lock->count += sane((int64_t)totals->count);
    lock->spin_ns += sane((int64_t)totals->spin_ns);
    lock->block_ns += sane((int64_t)totals->block_ns);
    lock->ready_ns += sane((int64_t)totals->ready_ns);
    lock->total_ns = lock->spin_ns + lock->block_ns;
    lock->max_ns = max64(lock->max_ns, (int64_t)totals->max_ns);
    if (totals->readers)
        lock->readers = add_known(lock->readers, (int64_t)totals->readers);

    for (int power = 0; has_histogram && power < POWER_LIMIT; power++)
        reader->profile->out_of_memory |=
            !histogram_add(&lock->histogram, &reader->profile->pool, INT64_C(3) << power >> 1,
                           (int64_t)totals->powers[power]);
}

static void add_sampled(struct reader *reader, const struct kernel_lock_record *record)
{
    const struct sampled *sampled = &record->figures.sampled;
    struct lock model = describe(reader, record, sampled->first_ns);
    model.estimated = profile_text(reader->profile, "total_ns\nspin_ns");
    struct lock *lock = row_like(reader, &model, record->site.kind);
    if (lock)
        lock->total_ns = lock->spin_ns += (int64_t)(sampled->count * SPIN_SAMPLE_PERIOD_NS);
}

static void add_trace(const struct reader *reader, const struct kernel_lock_record *record)
{
    const struct single_wait *wait = &record->figures.wait;
    struct lock lock = describe(reader, record, wait->start_ns);
    struct lock_trace *trace = PROFILE_ADD(reader->profile, lock_traces);
    if (!trace)
        return;

    *trace = (struct lock_trace){
        SAME_EVENT_AS(lock),
        .tid = wait->tid ? (int64_t)wait->tid : UNKNOWN,
        .start_ns = max64(sane((int64_t)wait->start_ns) - reader->assembly->epoch_ns, 0),
        .duration_ns = (int64_t)(wait->spin_ns + wait->block_ns),
        .spin_ns = (int64_t)wait->spin_ns,
    };
}

static void add_open_wait(const struct reader *reader, const struct kernel_lock_record *record)
{
    const struct single_wait *wait = &record->figures.wait;
    struct lock lock = describe(reader, record, wait->start_ns);
    struct lock_wait *open = PROFILE_ADD(reader->profile, lock_waits);
    if (!open)
        return;

    *open = (struct lock_wait){
        SAME_EVENT_AS(lock),
        .tid = wait->tid ? (int64_t)wait->tid : UNKNOWN,
        .holder_tid = wait->holder_tid ? (int64_t)wait->holder_tid : UNKNOWN,
        .waited_ns = sane(reader->watch->saved_ns) - sane((int64_t)wait->start_ns),
        .deadlocked = UNKNOWN,
    };
}

static void add_notices(const struct reader *reader)
{
    const struct kernel_watch_record *watch = reader->watch;
    const struct tallies *tallies = &watch->tallies;
    struct profile *profile = reader->profile;
    profile_drop(profile, "traced kernel lock events", watch->dropped_traces, MORE_RECORDS);
    profile_drop(profile, "kernel lock events", (int64_t)tallies->dropped, MORE_RECORDS);
    profile_drop(profile, "the locks and processes of kernel lock events", (int64_t)tallies->merged,
                 MORE_RECORDS);
    profile_drop(profile, "the callers of kernel lock events", (int64_t)tallies->stackless,
                 MORE_RECORDS);
    profile_drop(profile, "the callers of kernel spin samples", (int64_t)tallies->samples_dropped,
                 "lower -s, or measure for a shorter time");
    profile_drop(profile, "kernel lock waits or threads that could not be tracked",
                 (int64_t)tallies->untracked, "the kernel was short of memory; try again");
    profile_drop(profile, "kernel lock events that interrupted the tracer", watch->nested_events,
                 "no option helps, since BPF programs cannot nest");
    profile_drop(
        profile, "context switches of waiters for kernel locks", (int64_t)tallies->unseen_switches,
        "the kernel did not announce them, so spinning next to them counts as time off a CPU");

    const char *unnamed = text_at(reader, watch->unnamed);
    const char *unsampled = text_at(reader, watch->unsampled);
    if (unnamed)
        profile_warn(profile, "kernel locks have no callers: %s.", unnamed);
    if (unsampled)
        profile_warn(profile, "spinning outside the kernel's tracepoints was not estimated: %s.",
                     unsampled);
}

static void add_watch(const struct reader *reader)
{
    const struct kernel_watch_record *record = reader->watch;
    struct profile *profile = reader->profile;
    struct lock_watch *watch = PROFILE_ADD(profile, lock_watches);
    if (!watch)
        return;

    watch->run = reader->assembly->run;
    watch->space = profile_text(profile, SPACE_KERNEL);
    watch->scope = text_at(reader, record->scope);
    watch->events = lock_event_names(profile, record->events);
    watch->system_cpu_ns = record->system_cpu_ns;
    watch->spin_ns = (int64_t)record->tallies.spin_ns;
    if (record->unsampled)
        return;

    watch->untraced_samples = (int64_t)(record->samples + record->tallies.samples_dropped);
    watch->untraced_spin_ns = (int64_t)((uint64_t)watch->untraced_samples * SPIN_SAMPLE_PERIOD_NS);
    watch->estimated = profile_text(profile, "untraced_spin_ns");
}

void read_kernel_locks(const struct assembly *assembly)
{
    const struct segment_image *journal = assembly->journal;
    struct reader reader = {assembly, assembly->profile};
    reader.watch = segment_next(journal, NULL, RECORD_KERNEL_WATCH, sizeof(*reader.watch));
    if (!reader.watch)
        return;

    size_t least = offsetof(struct kernel_lock_record, figures);
    for (const struct record *at = NULL;
         (at = segment_next(journal, at, RECORD_KERNEL_LOCK, least));) {
        struct kernel_lock_record record = {0};
        size_t size = min64((int64_t)record_bytes(at), sizeof(record));
        memcpy(&record, at, size);
        if (record.site.kind > KIND_RW_BLOCK)
            continue;

        if (record.part == KERNEL_TOTALS)
            add_totals(&reader, &record, size == sizeof(record));
        else if (record.part == KERNEL_SAMPLED)
            add_sampled(&reader, &record);
        else if (record.part == KERNEL_TRACE)
            add_trace(&reader, &record);
        else
            add_open_wait(&reader, &record);
    }

    add_watch(&reader);
    add_notices(&reader);
    map_free(&reader.merged);
}
