#include "instruments/counters/region_events.h"

#include "pmu/open.h"
#include "segment/tallies.h"

#include <errno.h>

static int check(struct event_list *list, struct error *error)
{
    FOR_EACH(event, list) {
        if (event->index >= REGION_EVENT_LIMIT)
            return FAIL(error, E2BIG, "a region counts at most %d events", REGION_EVENT_LIMIT);
        if (event_check_for_tasks(event, error) < 0)
            return FAIL(error, EOPNOTSUPP, "regions cannot count %s: %s", event->name,
                        error->message);
    }
    return 0;
}

static int prepare(void *context, struct session *session, struct error *error)
{
    struct event_list list = {0};
    int result = 0;
    if (!((const struct texts *)context)->count)
        return 0;

    launch_setenv(&session->launch, EVENTS_VARIABLE, "");
    FOR_EACH(text, (const struct texts *)context) {
        result = result < 0 ? result : event_list_add(&list, *text, error);
        launch_append_env(&session->launch, EVENTS_VARIABLE, ",", *text);
    }
    result = result < 0 ? result : check(&list, error);
    ARRAY_FREE(&list);
    return result;
}

static void collect(void *context, struct session *session)
{
    if (((const struct texts *)context)->count && !session->profile.regions.count)
        profile_warn(&session->profile, "-e counts events in regions, and the program has "
                                        "none; `sojourn stat -e` counts a whole program");
}

static void release(void *context)
{
    ARRAY_FREE((struct texts *)context);
}

struct instrument region_events_instrument(struct texts *events)
{
    return (struct instrument){events, .prepare = prepare, .collect = collect, .release = release};
}
