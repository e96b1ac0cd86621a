#include "segment/reader.h"

/* A thread's totals at its end, from the best witness that there is. */
struct ending {
    struct task_sample sample;
    const char *name;
    bool estimated;
};

static struct observed_thread *claim_observed(const struct segment_frame *frame,
                                              const struct map *by_tid, int64_t tid)
{
    int64_t index = map_get(by_tid, tid, 0);
    if (!known(index))
        return NULL;
    frame->observed[index].claimed = true;
    return &frame->observed[index];
}

/* Nobody saw it end: it is taken to have gone on as it had so far. */
static struct task_sample extrapolate(const struct thread_record *record, int64_t end_ns)
{
    struct task_sample sample = sane_sample(
        record->settled.at_ns > record->first.at_ns ? &record->settled : &record->first);
    struct task_sample spent = sample_since(&sample, &record->first);
    __int128 tail_ns = max64(end_ns - sample.at_ns, 0);
    if (!spent.at_ns)
        return (struct task_sample){sample.at_ns + (int64_t)tail_ns, UNKNOWN, UNKNOWN};
    if (known(sample.cpu_ns))
        sample.cpu_ns += (int64_t)(tail_ns * min64(spent.cpu_ns, spent.at_ns) / spent.at_ns);
    if (known(sample.ready_ns))
        sample.ready_ns += (int64_t)(tail_ns * min64(spent.ready_ns, spent.at_ns) / spent.at_ns);
    sample.at_ns += (int64_t)tail_ns;
    return sample;
}

static struct ending find_ending(const struct segment_reader *reader,
                                 const struct thread_record *record,
                                 const struct observed_thread *observed)
{
    const struct segment_header *header = reader->image->header;
    struct ending ending = {sane_sample(&record->last), record->name, false};
    if (record->ended)
        return ending;

    bool is_main = record->tid == header->pid;
    if (header->sampled_ns && record->last.at_ns >= header->sampled_ns) {
        if (is_main && observed && !observed->estimated &&
            observed->sample.at_ns > ending.sample.at_ns) {
            ending.sample = observed->sample;
        } else if (is_main && known(ending.sample.cpu_ns)) {
            ending.sample.at_ns += reader->frame->teardown_cpu_ns;
            ending.sample.cpu_ns += reader->frame->teardown_cpu_ns;
        }
        return ending;
    }

    if (!observed)
        return (struct ending){extrapolate(record, reader->frame->end_ns), record->name, true};
    ending = (struct ending){observed->sample, observed->name, observed->estimated};
    struct task_sample settled = sane_sample(&record->settled);
    ending.sample.at_ns = max64(ending.sample.at_ns, settled.at_ns);
    ending.sample.cpu_ns = max64(ending.sample.cpu_ns, settled.cpu_ns);
    return ending;
}

static void read_thread(struct segment_reader *reader, const struct thread_record *record,
                        const struct observed_thread *observed)
{
    static const char *const switch_checks[] = {
        [SWITCH_CHECK_GAP] = "gap", [SWITCH_CHECK_PERF] = "perf"};
    const struct segment_header *header = reader->image->header;
    const struct segment_frame *frame = reader->frame;
    struct profile *profile = reader->profile;
    struct region_context *context = ARRAY_PUSH(&reader->contexts);
    struct thread *thread = context ? PROFILE_ADD(profile, threads) : NULL;
    if (!thread) {
        profile->out_of_memory = true;
        return;
    }
    reader_set_index(reader, &record->head, profile->threads.count - 1);
    bool reborn = record->tid == header->pid && frame->birth.at_ns;
    struct ending ending = find_ending(reader, record, observed);
    int64_t last_edge_ns =
        record->last_edge ? timescale_instant_ns(&reader->scale, record->last_edge) : 0;
    ending.sample.at_ns = max64(ending.sample.at_ns, last_edge_ns);
    struct task_sample spent =
        sample_since(&ending.sample, reborn ? &frame->birth : &record->first);
    if (record->count > 1) {
        struct task_sample earlier = sane_sample(&record->earlier);
        spent = (struct task_sample){spent.at_ns + earlier.at_ns,
                                     add_known(spent.cpu_ns, earlier.cpu_ns),
                                     add_known(spent.ready_ns, earlier.ready_ns)};
    }
    thread->process = reader->process;
    thread->count = max64(sane(record->count), 1);
    int64_t tid =
        record->tid == header->pid ? profile->processes.items[reader->process].pid : record->tid;
    thread->tid = thread->count > 1 ? UNKNOWN : (observed ? observed->tid : tid);
    thread->name = profile_text_cut(profile, ending.name, TASK_NAME_BYTES);
    thread->start_ns =
        (reborn ? frame->birth.at_ns : sane(record->first_start_ns)) - frame->epoch_ns;
    struct claims claims = record->claims;
    claims.state_ns[STATE_GC] = sane(claims.state_ns[STATE_GC]) + sane(record->stopped_ns);
    claims.cpu_ns = sane(claims.cpu_ns) + sane(record->stopped_cpu_ns);
    thread->time = thread_breakdown(&spent, &claims, header->measured_states);
    if ((unsigned)record->switch_check < COUNT_OF(switch_checks))
        thread->switch_check = profile_text(profile, switch_checks[record->switch_check]);
    if (ending.estimated)
        thread->estimated = profile_text(profile, ESTIMATED_STATES);

    *context = (struct region_context){
        .scale = &reader->scale,
        .epoch_ns = frame->epoch_ns,
        .measured_states = thread_measured_states(&record->settled, header->measured_states),
        .last_edge_ns = last_edge_ns,
        .end_ns = ending.sample.at_ns,
    };
    region_context_add_tail(context, record, &ending.sample);
}

void read_threads(struct segment_reader *reader)
{
    const struct segment_frame *frame = reader->frame;
    struct map by_tid = {0};
    for (size_t i = 0; i < frame->observed_count; i++)
        map_put(&by_tid, frame->observed[i].own_tid, 0, (int64_t)i);

    bool shared_records = false;
    SEGMENT_FOR_EACH(thread_record, record, reader->image, RECORD_THREAD) {
        read_thread(reader, record, claim_observed(frame, &by_tid, record->tid));
        shared_records |= record->count > 1;
    }

    /* A record that threads used in turn keeps only the last one's tid, but counts them all. */
    for (size_t i = 0; shared_records && i < frame->observed_count; i++)
        frame->observed[i].claimed = true;
    map_free(&by_tid);
}

void frame_add_observed(const struct segment_frame *frame, struct profile *profile, int64_t process,
                        size_t first_thread)
{
    struct process *owner = &profile->processes.items[process];
    for (size_t i = 0; i < frame->observed_count; i++) {
        const struct observed_thread *observed = &frame->observed[i];
        struct thread *thread = observed->claimed ? NULL : PROFILE_ADD(profile, threads);
        if (!thread)
            continue;
        struct task_sample first = {observed->start_ns, 0, 0};
        if (observed->tid == owner->pid && frame->birth.at_ns)
            first = frame->birth;
        struct task_sample spent = sample_since(&observed->sample, &first);
        thread->process = process;
        thread->tid = observed->tid;
        thread->name = profile_text(profile, observed->name);
        thread->count = 1;
        thread->start_ns = first.at_ns - frame->epoch_ns;
        thread->time = thread_breakdown(&spent, NULL, 0);
        thread->estimated = observed->estimated ? profile_text(profile, ESTIMATED_STATES) : NULL;
    }

    for (size_t i = first_thread; i < profile->threads.count; i++) {
        breakdown_add(&owner->time, &profile->threads.items[i].time);
        if (profile->threads.items[i].estimated)
            owner->estimated = profile->threads.items[i].estimated;
    }
}
