/* lockstat's choice of events, from a run or from the recordings of --read. */
#include "instruments/locks/lockstat_options.h"

#include "base/text.h"
#include "render/text/lockstat.h"
#include "session/recordings.h"
#include "session/session.h"

#include <errno.h>
#include <unistd.h>

static void apply_filter(const struct lock_filter *filter, struct profile *profile)
{
    if (lock_filter_apply(filter, profile) && (filter->locks.count || filter->functions.count))
        profile_warn(profile, "there were events, but none matches %s.",
                     !filter->functions.count ? "-l"
                     : filter->locks.count    ? "both -l and -f"
                                              : "-f");
}

static void filter_run(void *context, struct session *session)
{
    const struct lockstat_settings *settings = context;
    struct profile *profile = &session->profile;
    uint32_t unwatched = lock_events_of(LOCK_HOLD) | lock_events_of(LOCK_ERROR);
    if ((settings->kernel || settings->pid) && (settings->events & unwatched))
        profile_warn(profile,
                     "the kernel has no tracepoints for holds or errors, so those are n/a.");
    apply_filter(&settings->filter, profile);
}

struct instrument lockstat_filter_instrument(struct lockstat_settings *settings)
{
    return (struct instrument){.context = settings, .collect = filter_run};
}

/* So that what was never watched does not pass for having had no events. */
static int check_watched(const struct lockstat_settings *settings, struct profile *profile,
                         struct error *error)
{
    const char *path = settings->recordings.items[0];
    const char *space = settings->filter.space;
    uint32_t watched = profile->samples.count ? PROFILE_EVENTS : 0;
    FOR_EACH(watch, &profile->lock_watches) {
        if (!space || same_text(watch->space, space))
            watched |= lock_watch_events(watch);
    }

    if (!watched)
        return FAIL(error, ENODATA, "no %s%slocks were watched in %s", space ? space : "",
                    space ? " " : "", path);

    uint32_t missing = settings->events == UINT32_MAX ? 0 : settings->events & ~watched;
    if (watched & lock_events_of(LOCK_CONTENTION))
        missing &= ~lock_events_of(LOCK_IMBALANCE); /* The kernel has no barriers. */

    char names[256] = "";
    for (int event = 0, length = 0; event <= EVENT_PROFILE; event++) {
        if (missing >> event & 1)
            length += snprintf(names + length, sizeof(names) - length, "%s%s", length ? ", " : "",
                               event == EVENT_PROFILE ? "samples" : lock_event_types[event].name);
    }
    if (!(settings->events & watched))
        return FAIL(error, ENODATA, "%s was recorded without %s", path,
                    missing ? names : "those events");

    if (missing)
        profile_warn(profile, "%s was recorded without %s.", path, names);
    if (settings->view.traces && profile->locks.count && !profile->lock_traces.count)
        return FAIL(error, ENODATA, "%s was recorded without -T", path);
    return 0;
}

int lockstat_read(struct lockstat_settings *settings, struct error *error)
{
    struct profile profile = {0};
    struct output *output = &settings->output;
    if (!ARRAY_PUSH(&settings->recordings))
        return FAIL(error, ENOMEM, "out of memory");

    output->inputs = (char *const *)settings->recordings.items;
    int result = output_open(output, stdout, getpid(), error);
    if (result == 0)
        result = recordings_load(&profile, output->inputs, output, error);
    settings->filter.unwanted_events = ~settings->events;
    settings->filter.space = settings->user ? SPACE_USER : settings->kernel ? SPACE_KERNEL : NULL;
    if (result == 0)
        result = check_watched(settings, &profile, error);
    if (result == 0)
        apply_filter(&settings->filter, &profile);

    result = output_conclude(output, &profile, render_lockstat, result, error);
    profile_free(&profile);
    return result;
}
