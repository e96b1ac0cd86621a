#include "instruments/gc/hooks/instrument.h"

#include "base/number.h"
#include "instruments/gc/hooks/feed.h"
#include "segment/collections.h"

#include <errno.h>

#define SHORTEST_REST_NS (10 * NS_PER_MS)

struct hooks {
    struct collection_feed feed;
    int64_t next_poll_ns;
};

static int prepare(void *context, struct session *session, struct error *error)
{
    const struct hooks *hooks = context;
    struct launch *launch = &session->launch;
    if (!hooks)
        return FAIL(error, ENOMEM, "cannot trace collections: out of memory");
    const char *limit = launch_getenv(launch, GC_LIMIT_VARIABLE);
    int64_t count;
    if (limit && *limit && !number_parse(limit, 0, INT64_MAX, &count))
        return FAIL(error, EINVAL, GC_LIMIT_VARIABLE " must be a number of collections, not \"%s\"",
                    limit);
    launch_setenv(launch, GC_MODE_VARIABLE,
                  hooks->feed.listener.heard ? GC_MODE_LIVE : GC_MODE_RECORD);
    session->agents |= AGENT_GC;
    return 0;
}

static int64_t poll_feed(void *context, struct session *session)
{
    struct hooks *hooks = context;
    bool last = session->ended;
    int64_t now_ns = clock_now_ns();
    if (!last && now_ns < hooks->next_poll_ns)
        return now_ns + GC_LISTENING_PERIOD_NS;
    hooks->next_poll_ns = now_ns + SHORTEST_REST_NS;
    collection_feed_poll(&hooks->feed, &session->folder, session_epoch_ns(session), last);
    return now_ns + GC_LISTENING_PERIOD_NS;
}

static void release(void *context)
{
    struct hooks *hooks = context;
    if (hooks)
        collection_feed_free(&hooks->feed);
    free(hooks);
}

struct instrument gc_hooks_instrument(const struct collection_listener *listener)
{
    struct hooks *hooks = calloc(1, sizeof(*hooks));
    struct instrument instrument = {.context = hooks, .prepare = prepare, .release = release};
    if (hooks && listener && listener->heard) {
        hooks->feed.listener = *listener;
        instrument.poll = poll_feed;
    }
    return instrument;
}

static int note_command(void *context, struct session *session, struct error *error)
{
    (void)error;
    unhooked_note_command(context, session->target.pid, session->launch.argv[0]);
    return 0;
}

static int64_t note_programs(void *context, struct session *session)
{
    unhooked_note(context, &session->watcher);
    return NEVER;
}

static void warn_of_unhooked(void *context, struct session *session)
{
    unhooked_warn(context, &session->profile);
}

static void release_unhooked(void *context)
{
    unhooked_free(context);
}

struct instrument gc_unhooked_instrument(struct unhooked *unhooked)
{
    return (struct instrument){.context = unhooked,
                               .attach = note_command,
                               .poll = note_programs,
                               .collect = warn_of_unhooked,
                               .release = release_unhooked};
}

static int prepare_off(void *context, struct session *session, struct error *error)
{
    (void)context;
    (void)error;
    launch_setenv(&session->launch, GC_MODE_VARIABLE, GC_MODE_OFF);
    return 0;
}

struct instrument gc_hooks_off_instrument(void)
{
    return (struct instrument){.prepare = prepare_off};
}
