#include "instruments/sampling/sampling.h"

#include "session/session.h"

#include <errno.h>

enum {
    COPY_BYTES = 32 << 10
};

static struct rings_options plan_rings(const struct sampler_options *options,
                                       const struct target *target)
{
    return (struct rings_options){
        .target = target->attached        ? SAMPLE_PROCESS
                  : options->whole_system ? SAMPLE_SYSTEM
                                          : SAMPLE_COMMAND,
        .rate_hz = options->rate_hz ? options->rate_hz : SAMPLER_USUAL_HZ,
        .copy_bytes = options->depth ? COPY_BYTES : 0,
        .kernel_stacks = options->depth > 0,
        .user_only = options->user_only,
        .room_ns = NS_PER_S,
    };
}

static int begin(struct sampling *sampling, struct session *session, struct error *error)
{
    const struct sampler_options *options = &sampling->options;
    struct rings_options plan = plan_rings(options, &session->target);
    struct stream *stream = &sampling->stream;
    int result = rings_open(&stream->rings, &plan, error);
    if (result == 0)
        result = stream_follow(stream, session->target.pid, error);
    if (result < 0)
        return result;

    /* Not the session's own: the wall-clock sampler may be replaying the same mappings there. */
    stream->stacks = stacks_open(&session->journal);
    sampling->walk = malloc(sizeof(*sampling->walk));
    struct sampler_record *record = segment_append(&session->journal, sizeof(*record));
    if (!stream->stacks || !sampling->walk || !record)
        return FAIL(error, ENOMEM, "out of memory");

    record->period_ns = NS_PER_S / plan.rate_hz;
    record->depth = options->depth;
    record->lacks_kernel = !rings_see_kernel(&stream->rings) && !options->user_only;
    record_commit(&record->head, RECORD_CPU_SAMPLER);
    sampling->tally = (struct tally){&session->journal, stream->stacks, record,
                                     options->records ? options->records : SAMPLER_RECORDS};
    return 0;
}

/* Those that were there before us have inherited no event. */
static void follow_children(struct sampling *sampling, const struct session *session)
{
    FOR_EACH(process, &session->watcher.processes) {
        int64_t pid = process->record->pid;
        if (known(map_get(&sampling->missed, pid, 0)))
            continue;
        struct error error;
        int result = stream_follow(&sampling->stream, pid, &error);
        int64_t *missed = result < 0 ? map_at(&sampling->missed, pid, 0) : NULL;
        if (missed)
            *missed = true;
        sampling->tally.sampler->missed_processes += missed && result != -ESRCH;
    }
}

static int attach(void *context, struct session *session, struct error *error)
{
    struct sampling *sampling = context;
    int result = begin(sampling, session, &sampling->refusal);
    if (result < 0 && !sampling->optional)
        return FAIL(error, -result, "cannot sample CPUs: %s", sampling->refusal.message);
    if (result < 0)
        stream_close(&sampling->stream);
    else if (session->target.attached)
        follow_children(sampling, session);
    return 0;
}

static void add_kernel_frames(const struct stream_sample *sample, struct walk *walk)
{
    struct raw_frame frames[PERF_MAX_STACK_DEPTH];
    size_t count = 0;
    for (size_t i = 0; i < sample->chain_length && count < COUNT_OF(frames); i++) {
        if (sample->chain[i] >= (uint64_t)PERF_CONTEXT_MAX)
            continue;
        frames[count] = (struct raw_frame){.address = sample->chain[i], .is_return = count > 0};
        count++;
    }
    if (sample->in_kernel && !count)
        frames[count++] = (struct raw_frame){.address = sample->address};
    walk_splice(walk, 0, 0, frames, count);
}

static void count_sample(void *context, const struct stream_sample *sample)
{
    static const struct frame user_mode = {"(usermode)", .line = UNKNOWN, .offset = UNKNOWN,
                                           .kind = FRAME_MARKER};
    struct sampling *sampling = context;
    struct walk *walk = sampling->walk;
    stream_walk(&sampling->stream, sample, walk);
    add_kernel_frames(sample, walk);
    if (!walk->count)
        walk->frames[walk->count++] =
            (struct raw_frame){.text = stacks_text_frame(sampling->stream.stacks, &user_mode)};
    walk->count = min64((int64_t)walk->count, max64(sampling->options.depth, 1));

    bool follows = sampling->stream.rings.target != SAMPLE_SYSTEM;
    tally_add(&sampling->tally,
              (struct samples_record){.pid = follows ? sample->user.pid : 0,
                                      .tid = follows ? sample->user.tid : 0,
                                      .cpu = sampling->options.each_cpu ? sample->cpu : UNKNOWN,
                                      .first_ns = sample->user.at_ns,
                                      .in_kernel = sample->in_kernel},
              follows ? sample->born_ns : 0, walk);
}

static void drain(struct sampling *sampling)
{
    struct sampler_record *record = sampling->tally.sampler;
    stream_drain(&sampling->stream, count_sample, sampling);
    record->lost = sampling->stream.lost;
    record->throttles = sampling->stream.throttles;
    record->rings_were_full = false;
    FOR_EACH(ring, &sampling->stream.rings.each)
        record->rings_were_full |= ring->was_full;
}

static int64_t poll_rings(void *context, struct session *session)
{
    struct sampling *sampling = context;
    if (!sampling->tally.sampler)
        return NEVER;
    int64_t now_ns = clock_now_ns();
    if (now_ns < sampling->next_drain_ns)
        return sampling->next_drain_ns;

    if (session->target.attached)
        follow_children(sampling, session);
    drain(sampling);
    return sampling->next_drain_ns = now_ns + rings_patience_ns(&sampling->stream.rings);
}

static void stop(void *context, struct session *session)
{
    (void)session;
    struct sampling *sampling = context;
    if (!sampling->tally.sampler)
        return;
    stream_stop(&sampling->stream);
    drain(sampling);
}

static void collect(void *context, struct session *session)
{
    struct sampling *sampling = context;
    if (!sampling->tally.sampler)
        profile_warn(&session->profile, "CPUs were not sampled: %s.", sampling->refusal.message);
}

static void release(void *context)
{
    struct sampling *sampling = context;
    stream_close(&sampling->stream);
    stacks_close(sampling->stream.stacks);
    tally_free(&sampling->tally);
    map_free(&sampling->missed);
    free(sampling->walk);
}

struct instrument sampling_instrument(struct sampling *sampling)
{
    if (!sampling->wanted)
        return (struct instrument){0};
    return (struct instrument){.context = sampling,
                               .attach = attach,
                               .poll = poll_rings,
                               .stop = stop,
                               .collect = collect,
                               .release = release};
}
