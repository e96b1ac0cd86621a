#include "instruments/sampling/sampling.h"

static bool drain(void *sampler)
{
    sampler_drain(sampler);
    return true;
}

static int attach(void *context, struct measurement *measurement, struct error *error)
{
    struct sampling *sampling = context;
    if (sampling->options.target == SAMPLE_COMMAND)
        sampling->options.pid = measurement->launch.pid;
    int result = sampler_open(&sampling->sampler, &sampling->options, &sampling->refusal);
    if (result < 0 && !sampling->optional)
        return FAIL(error, -result, "cannot sample CPUs: %s", sampling->refusal.message);
    if (result == 0)
        launch_watch(&measurement->launch, sampler_descriptor(sampling->sampler), drain,
                     sampling->sampler);
    return 0;
}

static void poll(void *context, struct measurement *measurement)
{
    struct sampling *sampling = context;
    if (sampling->sampler && measurement->launch.ended)
        sampler_stop(sampling->sampler);
}

static void collect(void *context, struct measurement *measurement)
{
    struct sampling *sampling = context;
    if (!sampling->sampler) {
        profile_warn(&measurement->profile, "CPUs were not sampled: %s.",
                     sampling->refusal.message);
        return;
    }
    struct process_finder finder;
    process_finder_init(&finder, &measurement->profile, measurement_epoch_ns(measurement));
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
                               .poll = poll,
                               .collect = collect,
                               .release = release};
}
