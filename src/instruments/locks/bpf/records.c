/* Copies the BPF programs' maps into the journal. See instruments/locks/kernel_records.h. */
#include "instruments/locks/bpf/tracer.h"

#include "base/clock.h"
#include "base/hash.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>

/* A wait that was open for less at the end is ordinary traffic, not a thread that is stuck. */
#define STUCK_NS (100 * NS_PER_MS)

/* Many records name one lock or stack, so each text is kept once. */
static uint32_t save_text(struct lock_tracer *tracer, const char *text)
{
    size_t size = strlen(text);
    int64_t *offset = size ? map_at(&tracer->texts, hash_bytes(text, size), size) : NULL;
    if (offset && !known(*offset))
        *offset = segment_append_text(tracer->journal, text, size);
    return offset ? (uint32_t)*offset : 0;
}

static struct frames read_frames(const struct lock_tracer *tracer, __u64 key,
                                 __u64 addresses[FRAME_LIMIT])
{
    memset(addresses, 0, FRAME_LIMIT * sizeof(*addresses));
    bpf_map_lookup_elem(bpf_map__fd(tracer->programs->maps.stacks), &key, addresses);
    struct frames frames = {addresses, 0};
    while (frames.count < FRAME_LIMIT && addresses[frames.count])
        frames.count++;
    return frames;
}

static uint32_t save_call_sites(struct lock_tracer *tracer, struct frames frames,
                                bool spinning_lock)
{
    size_t caller = frames_find_caller(&tracer->symbols, frames, spinning_lock);
    size_t count = min64((int64_t)(frames.count - caller), max64(tracer->options.depth, 1));
    char lines[FRAME_LIMIT * sizeof(struct kernel_location)] = "";
    char *end = lines;
    for (size_t i = 0; i < count; i++)
        end = stpcpy(stpcpy(end, i ? "\n" : ""),
                     kernel_location_of(&tracer->symbols, frames.addresses[caller + i], true).text);
    return save_text(tracer, lines);
}

static uint32_t save_lock_name(struct lock_tracer *tracer, __u64 lock, const char *container)
{
    if (!lock)
        return 0;
    if (bpf_map_lookup_elem(bpf_map__fd(tracer->programs->maps.run_queues), &lock,
                            &(bool){false}) == 0)
        container = "rq_lock";

    struct kernel_location name = {""};
    const struct kernel_symbol *symbol = kernel_symbol_at(&tracer->symbols, lock);
    if (*container)
        snprintf(name.text, sizeof(name.text), "%.*s[0x%llx]", CONTAINER_BYTES, container, lock);
    else if (symbol && !symbol->is_code)
        name = kernel_location_of(&tracer->symbols, lock, false);
    return save_text(tracer, name.text);
}

/* NULL without room, or for samples that were not asked for. */
static struct kernel_lock_record *add_record(struct lock_tracer *tracer, enum kernel_part part,
                                             struct site site, const char *container,
                                             const void *figures, size_t size)
{
    __u64 addresses[FRAME_LIMIT];
    struct frames frames = read_frames(tracer, site.stack, addresses);
    bool spinning_lock = site.flags & WAIT_SPIN;
    if (part == KERNEL_SAMPLED) {
        site.kind = frames_spin_kind(&tracer->symbols, frames);
        spinning_lock = frames_begin_in_spinlock(&tracer->symbols, frames);
        /* A sample does not tell how long its wait was. */
        if (!(tracer->options.events >> site.kind & 1) || tracer->options.shortest_ns)
            return NULL;
    }

    uint32_t name = save_lock_name(tracer, site.lock, container);
    uint32_t call_sites = save_call_sites(tracer, frames, spinning_lock);
    struct kernel_lock_record *record =
        segment_append(tracer->journal, offsetof(struct kernel_lock_record, figures) + size);
    if (!record)
        return NULL;

    record->part = part;
    record->name = name;
    record->call_sites = call_sites;
    record->has_stack = tracer->options.depth > 0;
    record->site = site;
    memcpy(&record->figures, figures, size);
    record_commit(&record->head, RECORD_KERNEL_LOCK);
    return record;
}

/* Adds a site's record the first time, and then updates it. */
static void save_site(struct lock_tracer *tracer, enum kernel_part part, const struct site *site,
                      const char *container, const void *figures, size_t size)
{
    int64_t *saved = map_at(&tracer->saved, hash_bytes(site, sizeof(*site)), site->lock + part);
    if (saved && !known(*saved))
        *saved = (intptr_t)add_record(tracer, part, *site, container, figures, size);
    else if (saved && *saved)
        memcpy(&((struct kernel_lock_record *)(intptr_t)*saved)->figures, figures, size);
}

static void save_totals(struct lock_tracer *tracer)
{
    int map = bpf_map__fd(tracer->programs->maps.sites);
    struct site site;
    struct totals totals;
    size_t size = tracer->options.histograms ? sizeof(totals) : offsetof(struct totals, powers);
    for (void *last = NULL; bpf_map_get_next_key(map, last, &site) == 0; last = &site) {
        if (bpf_map_lookup_elem(map, &site, &totals) == 0 && totals.count)
            save_site(tracer, KERNEL_TOTALS, &site, totals.container, &totals, size);
    }
}

static int64_t save_samples(struct lock_tracer *tracer)
{
    int map = bpf_map__fd(tracer->programs->maps.samples);
    struct site site;
    struct sampled sampled;
    int64_t count = 0;
    for (void *last = NULL; bpf_map_get_next_key(map, last, &site) == 0; last = &site) {
        if (bpf_map_lookup_elem(map, &site, &sampled) == 0) {
            save_site(tracer, KERNEL_SAMPLED, &site, "", &sampled, sizeof(sampled));
            count += (int64_t)sampled.count;
        }
    }
    return count;
}

/* Returns how many found no slot. Until the end, the slots taken since last time may be unfilled.
 */
static int64_t save_traces(struct lock_tracer *tracer)
{
    const struct contention_bpf *programs = tracer->programs;
    int64_t count = (int64_t)LOAD(programs->bss->trace_count);
    int64_t taken = min64(count, programs->rodata->trace_limit);
    int64_t filled = tracer->stopped_ns ? taken : tracer->taken_traces;
    tracer->taken_traces = taken;

    for (; tracer->saved_traces < filled; tracer->saved_traces++) {
        struct single_wait wait;
        if (bpf_map_lookup_elem(bpf_map__fd(programs->maps.traces), &tracer->saved_traces, &wait) ==
                0 &&
            wait.start_ns)
            add_record(tracer, KERNEL_TRACE, wait.site, wait.container, &wait, sizeof(wait));
    }
    return count - taken;
}

static struct tallies read_tallies(const struct lock_tracer *tracer)
{
    struct tallies sum = {0};
    int cpus = libbpf_num_possible_cpus();
    struct tallies *each = calloc(cpus, sizeof(*each));
    if (each)
        bpf_map_lookup_elem(bpf_map__fd(tracer->programs->maps.tallies), &(__u32){0}, each);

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

void records_save(struct lock_tracer *tracer, struct segment_writer *journal,
                  struct kernel_watch_record *watch)
{
    tracer->journal = journal;
    watch->saved_ns = tracer->stopped_ns ? tracer->stopped_ns : clock_now_ns();
    watch->unnamed = save_text(tracer, tracer->unnamed.message);
    watch->unsampled = save_text(tracer, tracer->unsampled.message);
    watch->tallies = read_tallies(tracer);
    watch->nested_events = missed_calls(tracer->programs->progs.wait_begins) +
                           missed_calls(tracer->programs->progs.wait_ends);

    save_totals(tracer);
    watch->samples = save_samples(tracer);
    watch->dropped_traces = save_traces(tracer);
    FOR_EACH(wait, &tracer->open_waits) {
        if (tracer->stopped_ns - (int64_t)wait->start_ns >= STUCK_NS)
            add_record(tracer, KERNEL_OPEN_WAIT, wait->site, wait->container, wait, sizeof(*wait));
    }
}
