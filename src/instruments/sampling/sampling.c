#include "instruments/sampling/sampling.h"

static bool drain(void *sampler)
{
    sampler_drain(sampler);
    return true;
}

static int attach(void *context, struct session *session, struct error *error)
{
    struct sampling *sampling = context;
    if (sampling->options.target == SAMPLE_COMMAND)
        sampling->options.pid = session->target.pid;
    int result = sampler_open(&sampling->sampler, &sampling->options, &sampling->refusal);
    if (result < 0 && !sampling->optional)
        return FAIL(error, -result, "cannot sample CPUs: %s", sampling->refusal.message);
    if (result == 0)
        session_watch(session, sampler_descriptor(sampling->sampler), drain, sampling->sampler);
    return 0;
}

static void stop(void *context, struct session *session)
{
    (void)session;
    struct sampling *sampling = context;
    if (sampling->sampler)
        sampler_stop(sampling->sampler);
}

static void collect(void *context, struct session *session)
{
    struct sampling *sampling = context;
    if (!sampling->sampler) {
        profile_warn(&session->profile, "CPUs were not sampled: %s.", sampling->refusal.message);
        return;
    }
    struct process_finder finder;
    process_finder_init(&finder, &session->profile, session_epoch_ns(session));
    sampler_collect(sampling->sampler, &finder);
    process_finder_free(&finder);
}

static void release(void *context)
{
    struct sampling *sampling = context;
    sampler_close(sampling->sampler);
    sampling->sampler = NULL;
}

struct instrument sampling_instrument(struct sampling *sampling)
{
    if (!sampling->wanted)
        return (struct instrument){0};
    return (struct instrument){.context = sampling,
                               .attach = attach,
                               .stop = stop,
                               .collect = collect,
                               .release = release};
}
