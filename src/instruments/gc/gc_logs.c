#include "instruments/gc/gc_logs.h"

#include "instruments/gc/gc_hooks.h"

/* Without a listener, logs are read only so that their space can be given back. */
#define LISTENED_READ_NS (10 * NS_PER_MS)
#define USUAL_READ_NS (250 * NS_PER_MS)

static bool is_due(int64_t *next_ns, const struct gc_findings *findings)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < *next_ns)
        return false;
    *next_ns = now_ns + (findings->listener.heard ? LISTENED_READ_NS : USUAL_READ_NS);
    return true;
}

static int64_t next_wake_ns(const struct gc_findings *findings)
{
    return findings->listener.heard ? clock_now_ns() + GC_LISTENING_PERIOD_NS : NEVER;
}

static int prepare_jvm(void *context, struct session *session, struct error *error)
{
    (void)error;
    struct gc_jvm *jvm = context;
    if (*session->folder.path)
        live_jvms_open(&jvm->live, &session->folder, &jvm->handicap);
    return 0;
}

static int64_t poll_jvm(void *context, struct session *session)
{
    (void)session;
    struct gc_jvm *jvm = context;
    if (is_due(&jvm->next_read_ns, &jvm->live.findings))
        live_jvms_read(&jvm->live);
    return next_wake_ns(&jvm->live.findings);
}

static void collect_jvm(void *context, struct session *session)
{
    struct gc_jvm *jvm = context;
    live_jvms_finish(&jvm->live, &session->profile, session_epoch_ns(session));
    if (*jvm->handicap.message)
        profile_warn(&session->profile, "JVMs were not traced: %s.", jvm->handicap.message);
}

static void release_jvm(void *context)
{
    live_jvms_close(&((struct gc_jvm *)context)->live);
}

struct instrument gc_jvm_instrument(struct gc_jvm *jvm)
{
    return (struct instrument){.context = jvm,
                               .prepare = prepare_jvm,
                               .poll = poll_jvm,
                               .collect = collect_jvm,
                               .release = release_jvm};
}

static int prepare_go(void *context, struct session *session, struct error *error)
{
    (void)error;
    struct gc_go *go = context;
    if (*session->folder.path)
        live_go_open(&go->live, &session->folder, &session->launch, &go->handicap);
    else
        go->handicap = session->folder_error;
    return 0;
}

static int attach_go(void *context, struct session *session, struct error *error)
{
    (void)session;
    (void)error;
    live_go_started(&((struct gc_go *)context)->live);
    return 0;
}

static int64_t poll_go(void *context, struct session *session)
{
    struct gc_go *go = context;
    return live_go_read(&go->live, &session->watcher);
}

static void collect_go(void *context, struct session *session)
{
    struct gc_go *go = context;
    live_go_finish(&go->live, &session->profile, session_epoch_ns(session));
    if (*go->handicap.message)
        profile_warn(&session->profile, "Go programs were not traced: %s.", go->handicap.message);
}

static void release_go(void *context)
{
    live_go_close(&((struct gc_go *)context)->live);
}

struct instrument gc_go_instrument(struct gc_go *go)
{
    return (struct instrument){.context = go,
                               .prepare = prepare_go,
                               .attach = attach_go,
                               .poll = poll_go,
                               .collect = collect_go,
                               .release = release_go};
}
