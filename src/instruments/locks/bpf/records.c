#include "instruments/locks/bpf/tracer.h"

#include <bpf/bpf.h>
#include <string.h>

#define MORE_RECORDS "raise -n"

/* A wait that was open for less at the end is ordinary traffic, not a thread that is stuck. */
#define STUCK_NS (100 * NS_PER_MS)

struct reader {
    const struct lock_tracer *tracer;
    const struct process_finder *finder;
    struct profile *profile;
    struct map merged; /* Sites differ in frames past the caller; their records need not. */
};

/* A site's texts, each belonging to the profile or NULL, and its stack. */
struct names {
    const char *lock;
    const char *address;
    const char *caller;
    int64_t stack;
};

static struct frames read_frames(const struct reader *reader, __u64 key,
                                 __u64 addresses[FRAME_LIMIT])
{
    memset(addresses, 0, FRAME_LIMIT * sizeof(*addresses));
    bpf_map_lookup_elem(bpf_map__fd(reader->tracer->programs->maps.stacks), &key, addresses);
    struct frames frames = {addresses, 0};
    while (frames.count < FRAME_LIMIT && addresses[frames.count])
        frames.count++;
    return frames;
}

static void name_frames(const struct reader *reader, struct frames frames, bool spinning_lock,
                        struct names *names)
{
    const struct kernel_symbols *symbols = &reader->tracer->symbols;
    size_t caller = frames_find_caller(symbols, frames, spinning_lock);
    if (caller == frames.count)
        return;
    names->caller = profile_text(reader->profile,
                                 kernel_place_of(symbols, frames.addresses[caller], true).text);

    size_t end = min64(frames.count, caller + reader->tracer->options.depth);
    for (size_t i = end; i-- > caller;) {
        struct frame frame = call_site_parse(
            &reader->profile->pool, kernel_place_of(symbols, frames.addresses[i], true).text);
        frame.kind = FRAME_KERNEL;
        names->stack =
            profile_stack(reader->profile, profile_frame(reader->profile, &frame), names->stack);
    }
}

static struct names name_site(const struct reader *reader, const struct site *site,
                              const char *container)
{
    const struct kernel_symbols *symbols = &reader->tracer->symbols;
    __u64 addresses[FRAME_LIMIT];
    struct frames frames = read_frames(reader, site->stack, addresses);
    struct names names = {.stack = UNKNOWN};
    name_frames(reader, frames, site->flags & WAIT_SPIN, &names);
    if (!site->lock)
        return names;
    names.lock = names.address = profile_format(reader->profile, "0x%llx", site->lock);
    const struct kernel_symbol *symbol = kernel_symbol_at(symbols, site->lock);
    if (bpf_map_lookup_elem(bpf_map__fd(reader->tracer->programs->maps.run_queues), &site->lock,
                            &(bool){false}) == 0)
        container = "rq_lock";
    if (*container)
        names.lock =
            profile_format(reader->profile, "%.*s[%s]", CONTAINER_BYTES, container, names.address);
    else if (symbol && !symbol->is_code)
        names.lock =
            profile_text(reader->profile, kernel_place_of(symbols, site->lock, false).text);
    return names;
}

/* The record like `model`, made if it is the first. Or NULL. */
static struct lock *record_like(struct reader *reader, const struct lock *model,
                                enum lock_event event)
{
    uint64_t kind = (uint64_t)known_or(model->process, -1) << 8 | event << 2 |
                    (model->access ? 1 + (*model->access == *ACCESS_READ) : 0);
    /* Texts are interned, so a pointer stands for each. The first pair gets a number. */
    int64_t *place =
        map_at(&reader->merged, (uintptr_t)model->lock,
               known(model->stack) ? ~(uint64_t)model->stack : (uintptr_t)model->caller);
    if (place && !known(*place))
        *place = (int64_t)reader->merged.count;
    int64_t *index = place ? map_at(&reader->merged, *place * 2 + known(model->count), kind) : NULL;
    if (index && known(*index))
        return &reader->profile->locks.items[*index];
    struct lock *lock = index ? PROFILE_ADD(reader->profile, locks) : NULL;
    reader->profile->out_of_memory |= !lock;
    if (!lock)
        return NULL;
    *index = lock - reader->profile->locks.items;
    *lock = *model;
    lock->space = profile_text(reader->profile, SPACE_KERNEL);
    lock->event = profile_text(reader->profile, lock_event_types[event].name);
    lock->access = profile_text(reader->profile, model->access);
    return lock;
}

static struct lock empty_record(const struct reader *reader, const struct site *site,
                                const struct names *names, __u64 at_ns)
{
    struct lock lock;
    record_clear(LIST_locks, &lock);
    lock.process = process_finder_at(reader->finder, site->pid, (int64_t)at_ns);
    lock.lock = names->lock;
    lock.address = names->address;
    lock.caller = names->caller;
    lock.stack = names->stack;
    lock.total_ns = lock.spin_ns = lock.block_ns = 0;
    return lock;
}

static void add_totals(struct reader *reader, const struct site *site, const struct totals *totals)
{
    struct names names = name_site(reader, site, totals->container);
    struct lock model = empty_record(reader, site, &names, totals->first_ns);
    model.count = model.ready_ns = 0;
    if (site->flags & (WAIT_READ | WAIT_WRITE))
        model.access = site->flags & WAIT_READ ? ACCESS_READ : ACCESS_WRITE;
    struct lock *lock = totals->count ? record_like(reader, &model, site->kind) : NULL;
    if (!lock)
        return;
    lock->count += (int64_t)totals->count;
    lock->spin_ns += (int64_t)totals->spin_ns;
    lock->block_ns += (int64_t)totals->block_ns;
    lock->ready_ns += (int64_t)totals->ready_ns;
    lock->total_ns = lock->spin_ns + lock->block_ns;
    lock->max_ns = max64(lock->max_ns, (int64_t)totals->max_ns);
    if (totals->readers)
        lock->readers = add_known(lock->readers, (int64_t)totals->readers);
    for (int power = 0; reader->tracer->options.histograms && power < POWER_LIMIT; power++)
        reader->profile->out_of_memory |=
            !histogram_add(&lock->histogram, &reader->profile->pool, INT64_C(3) << power >> 1,
                           (int64_t)totals->powers[power]);
}

static void add_sampled(struct reader *reader, const struct site *site,
                        const struct sampled *sampled)
{
    const struct lock_tracer *tracer = reader->tracer;
    __u64 addresses[FRAME_LIMIT];
    struct frames frames = read_frames(reader, site->stack, addresses);
    enum wait_kind kind = frames_spin_kind(&tracer->symbols, frames);
    /* A sample does not tell how long its wait was. */
    if (!(tracer->options.events >> kind & 1) || tracer->options.shortest_ns)
        return;
    struct names names = {.stack = UNKNOWN};
    name_frames(reader, frames, frames_begin_in_spinlock(&tracer->symbols, frames), &names);
    struct lock model = empty_record(reader, site, &names, sampled->first_ns);
    model.estimated = profile_text(reader->profile, "total_ns\nspin_ns");
    struct lock *lock = record_like(reader, &model, (enum lock_event)kind);
    if (lock)
        lock->total_ns = lock->spin_ns += (int64_t)sampled->count * SPIN_SAMPLE_PERIOD_NS;
}

static void read_sites(struct reader *reader)
{
    int map = bpf_map__fd(reader->tracer->programs->maps.sites);
    struct site site;
    struct totals totals;
    for (void *last = NULL; bpf_map_get_next_key(map, last, &site) == 0; last = &site) {
        if (bpf_map_lookup_elem(map, &site, &totals) == 0)
            add_totals(reader, &site, &totals);
    }
}

static int64_t read_samples(struct reader *reader)
{
    int map = bpf_map__fd(reader->tracer->programs->maps.samples);
    struct site site;
    struct sampled sampled;
    int64_t count = 0;
    for (void *last = NULL; bpf_map_get_next_key(map, last, &site) == 0; last = &site) {
        if (bpf_map_lookup_elem(map, &site, &sampled) == 0) {
            add_sampled(reader, &site, &sampled);
            count += (int64_t)sampled.count;
        }
    }
    return count;
}

static void read_traces(const struct reader *reader)
{
    const struct contention_bpf *programs = reader->tracer->programs;
    struct profile *profile = reader->profile;
    int64_t count = (int64_t)programs->bss->trace_count;
    int64_t kept = min64(count, programs->rodata->trace_limit);
    for (__u32 i = 0; i < kept; i++) {
        struct single_wait wait;
        if (bpf_map_lookup_elem(bpf_map__fd(programs->maps.traces), &i, &wait) < 0 ||
            !wait.start_ns)
            continue;
        struct names names = name_site(reader, &wait.site, wait.container);
        struct lock_trace *trace = PROFILE_ADD(profile, lock_traces);
        if (!trace)
            return;
        *trace = (struct lock_trace){
            .process = process_finder_at(reader->finder, wait.site.pid, (int64_t)wait.start_ns),
            .tid = wait.tid ? (int64_t)wait.tid : UNKNOWN,
            .space = profile_text(profile, SPACE_KERNEL),
            .event = profile_text(profile, lock_event_types[wait.site.kind].name),
            .lock = names.lock,
            .address = names.address,
            .caller = names.caller,
            .stack = names.stack,
            .start_ns = max64((int64_t)wait.start_ns - reader->finder->epoch_ns, 0),
            .duration_ns = (int64_t)(wait.spin_ns + wait.block_ns),
            .spin_ns = (int64_t)wait.spin_ns,
        };
    }
    profile_drop(profile, "traced kernel lock events", count - kept, MORE_RECORDS);
}

static void add_open_waits(const struct reader *reader)
{
    struct profile *profile = reader->profile;
    FOR_EACH(wait, &reader->tracer->open_waits) {
        int64_t waited_ns = reader->tracer->stopped_ns - (int64_t)wait->start_ns;
        struct lock_wait *open = waited_ns >= STUCK_NS ? PROFILE_ADD(profile, lock_waits) : NULL;
        if (!open)
            continue;
        struct names names = name_site(reader, &wait->site, wait->container);
        *open = (struct lock_wait){
            .process = process_finder_at(reader->finder, wait->site.pid, (int64_t)wait->start_ns),
            .tid = wait->tid ? (int64_t)wait->tid : UNKNOWN,
            .space = profile_text(profile, SPACE_KERNEL),
            .event = profile_text(profile, lock_event_types[wait->site.kind].name),
            .lock = names.lock,
            .address = names.address,
            .caller = names.caller,
            .stack = names.stack,
            .holder_tid = wait->holder_tid ? (int64_t)wait->holder_tid : UNKNOWN,
            .waited_ns = waited_ns,
            .deadlocked = UNKNOWN,
        };
    }
}

static struct tallies read_tallies(const struct reader *reader)
{
    struct tallies sum = {0};
    int cpus = libbpf_num_possible_cpus();
    struct tallies *each = calloc(cpus, sizeof(*each));
    reader->profile->out_of_memory |=
        !each || bpf_map_lookup_elem(bpf_map__fd(reader->tracer->programs->maps.tallies),
                                     &(__u32){0}, each) < 0;
    for (int cpu = 0; each && cpu < cpus; cpu++) {
        sum.spin_ns += each[cpu].spin_ns;
        sum.merged += each[cpu].merged;
        sum.dropped += each[cpu].dropped;
        sum.untracked += each[cpu].untracked;
        sum.stackless += each[cpu].stackless;
        sum.unseen_switches += each[cpu].unseen_switches;
        sum.samples_dropped += each[cpu].samples_dropped;
    }
    free(each);
    return sum;
}

static int64_t missed_calls(const struct bpf_program *program)
{
    struct bpf_prog_info info = {0};
    __u32 size = sizeof(info);
    bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
    return (int64_t)info.recursion_misses;
}

static void add_notices(const struct reader *reader, const struct tallies *tallies)
{
    const struct lock_tracer *tracer = reader->tracer;
    struct profile *profile = reader->profile;
    profile_drop(profile, "kernel lock events", (int64_t)tallies->dropped, MORE_RECORDS);
    profile_drop(profile, "the locks and processes of kernel lock events", (int64_t)tallies->merged,
                 MORE_RECORDS);
    profile_drop(profile, "the callers of kernel lock events", (int64_t)tallies->stackless,
                 MORE_RECORDS);
    profile_drop(profile, "the callers of kernel spin samples", (int64_t)tallies->samples_dropped,
                 "lower -s, or measure for a shorter time");
    profile_drop(profile, "kernel lock waits or threads that could not be tracked",
                 (int64_t)tallies->untracked, "the kernel was short of memory; try again");
    profile_drop(profile, "kernel lock events that interrupted the tracer",
                 missed_calls(tracer->programs->progs.wait_begins) +
                     missed_calls(tracer->programs->progs.wait_ends),
                 "no option helps, since BPF programs cannot nest");
    profile_drop(
        profile, "context switches of waiters for kernel locks", (int64_t)tallies->unseen_switches,
        "the kernel did not announce them, so spinning next to them counts as time off a CPU");
    if (*tracer->unnamed.message)
        profile_warn(profile, "kernel locks have no callers: %s.", tracer->unnamed.message);
    if (*tracer->unsampled.message)
        profile_warn(profile, "spinning outside the kernel's tracepoints was not estimated: %s.",
                     tracer->unsampled.message);
}

void records_collect(struct lock_tracer *tracer, const struct process_finder *finder,
                     struct lock_watch *watch)
{
    struct reader reader = {tracer, finder, finder->profile};
    read_sites(&reader);
    int64_t samples = read_samples(&reader);
    read_traces(&reader);
    add_open_waits(&reader);
    struct tallies tallies = read_tallies(&reader);
    add_notices(&reader, &tallies);
    map_free(&reader.merged);
    watch->spin_ns = (int64_t)tallies.spin_ns;
    if (*tracer->unsampled.message)
        return;
    watch->untraced_samples = samples + (int64_t)tallies.samples_dropped;
    watch->untraced_spin_ns = watch->untraced_samples * SPIN_SAMPLE_PERIOD_NS;
    watch->estimated = profile_text(reader.profile, "untraced_spin_ns");
}
