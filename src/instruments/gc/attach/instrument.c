#include "instruments/gc/attach/instrument.h"

#include "base/text.h"
#include "instruments/gc/logs/scan.h"
#include "linux/maps.h"

#include <errno.h>
#include <limits.h>

#define READ_NS (20 * NS_PER_MS)

/* Known by the start of a mapped file's name. Libraries come before the programs that load them. */
static const struct runtime {
    const char *file;
    const char *name;
    const struct gc_attacher *attacher;
} runtimes[] = {
    {"libjvm.so", "jvm", &jvm_attacher}, {"libpython3", "python", &python_attacher},
    {"libruby", "ruby", &ruby_attacher}, {"python", "python", &python_attacher},
    {"ruby", "ruby", &ruby_attacher},
};

static int find_runtime(int64_t pid, const struct runtime **found, char binary[PATH_MAX],
                        struct error *error)
{
    struct maps maps;
    maps_open(&maps, pid, 0);
    if (!maps.file)
        return FAIL(error, errno, "cannot look into process %d: %s; attach as its user or as root",
                    (int)pid, strerror(errno));

    const struct runtime *best = runtimes + COUNT_OF(runtimes);
    for (struct code_range range; maps_next(&maps, &range);) {
        const char *path = *range.path == '/' ? range.path : NULL;
        for (const struct runtime *runtime = runtimes; path && runtime < best; runtime++) {
            if (begins_with(strrchr(path, '/') + 1, runtime->file)) {
                best = runtime;
                text_copy(binary, PATH_MAX, path);
            }
        }
    }

    if (best == runtimes + COUNT_OF(runtimes))
        return FAIL(error, ENOTSUP,
                    "process %d is no JVM, CPython or Ruby; start other runtimes with `sojourn gc "
                    "-- COMMAND`",
                    (int)pid);
    *found = best;
    return 0;
}

static int attach(void *context, struct session *session, struct error *error)
{
    struct gc_attachment *attachment = context;
    int64_t pid = session->target.pid;
    char binary[PATH_MAX];
    int result = find_runtime(pid, &attachment->runtime, binary, error);
    if (result < 0)
        return result;

    session_note_unjournaled(session, "the collections");
    attachment->state =
        attachment->runtime->attacher->start(pid, binary, &attachment->findings, error);
    return attachment->state ? 0 : -EIO;
}

static int64_t read_collections_so_far(void *context, struct session *session)
{
    (void)session;
    struct gc_attachment *attachment = context;
    if (!attachment->announced)
        attachment->on_attached(attachment->findings.listener.context, attachment->runtime->name);
    attachment->announced = true;

    attachment->runtime->attacher->read(attachment->state);
    gc_findings_tell(&attachment->findings, false);
    return clock_now_ns() + READ_NS;
}

static void detach(struct gc_attachment *attachment, struct profile *notices)
{
    if (attachment->state)
        attachment->runtime->attacher->stop(attachment->state, notices);
    attachment->state = NULL;
}

static void collect(void *context, struct session *session)
{
    struct gc_attachment *attachment = context;
    detach(attachment, &session->profile);
    gc_findings_tell(&attachment->findings, true);
    gc_findings_deliver(&attachment->findings, &session->profile, session_epoch_ns(session));
}

static void release(void *context)
{
    struct gc_attachment *attachment = context;
    detach(attachment, &attachment->findings.profile);
    profile_free(&attachment->findings.profile);
}

struct instrument gc_attach_instrument(struct gc_attachment *attachment)
{
    return (struct instrument){attachment, .attach = attach, .poll = read_collections_so_far,
                               .collect = collect, .release = release};
}
