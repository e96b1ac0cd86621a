#include "instruments/regions/timeline.h"

#include "base/number.h"

static int prepare(void *context, struct session *session, struct error *error)
{
    (void)error;
    struct timeline_settings *settings = context;
    const struct format *format = output_format(session->output);
    settings->wanted |= format && format->render == render_trace;
    if (settings->wanted || settings->events)
        launch_setenv(
            &session->launch, TIMELINE_VARIABLE,
            format_integer(settings->events ? settings->events : TIMELINE_DEFAULT_SLOTS).text);
    return 0;
}

static void collect(void *context, struct session *session)
{
    const struct timeline_settings *settings = context;
    struct profile *profile = &session->profile;
    bool has_several_processes = false; /* Their lives are a timeline too. */
    FOR_EACH(process, &profile->processes)
        has_several_processes |= process->pid != profile->processes.items[0].pid;
    if ((settings->wanted || settings->events) && !profile->events.count &&
        !profile->collections.count && !has_several_processes)
        profile_warn(profile,
                     "the timeline is empty: there were no regions, lock waits or collections.");
}

struct instrument timeline_instrument(struct timeline_settings *settings)
{
    return (struct instrument){.context = settings, .prepare = prepare, .collect = collect};
}
