/* `lockstat --read`. */
#include "instruments/locks/lockstat_options.h"

#include "base/text.h"
#include "render/text/lockstat.h"
#include "session/recordings.h"

#include <errno.h>
#include <unistd.h>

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
        lock_filter_apply(&settings->filter, &profile);

    result = output_conclude(output, &profile, render_lockstat, result, error);
    profile_free(&profile);
    return result;
}
