#include "instruments/gc/jvm.h"

#include "base/number.h"
#include "instruments/gc/hooks/instrument.h"
#include "instruments/gc/logs/formats.h"
#include "instruments/gc/tail.h"
#include "segment/jvm_logs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Without a listener, logs are read only so that their space can be given back. */
#define LISTENED_READ_NS (10 * NS_PER_MS)
#define USUAL_READ_NS (250 * NS_PER_MS)

struct live_jvms {
    struct gc_findings findings;
    const struct folder *folder; /* NULL unless it is open. */
    struct error why_not;
    int index;
    ARRAY(struct live_jvm) jvms;
    int64_t unsupported_pid;
    int64_t next_read_ns;
};

struct live_jvm {
    struct jvm_entry entry;
    struct gc_tail tail; /* Closed once the process seems to have gone. */
    struct gc_log log;
};

static int open_index(struct live_jvms *live, const struct folder *folder, int flags)
{
    live->index = open(folder_file(folder, JVM_INDEX_NAME).path, O_RDWR | O_CLOEXEC | flags, 0600);
    live->folder = live->index < 0 ? NULL : folder;
    return live->index;
}

static int prepare(void *context, struct session *session, struct error *error)
{
    struct live_jvms *live = context;
    const struct folder *folder = &session->folder;
    if (!live)
        return FAIL(error, ENOMEM, "cannot trace JVMs: out of memory");
    if (*folder->path && open_index(live, folder, O_CREAT) < 0)
        error_format(&live->why_not, "cannot write in %s: %s", folder->path, strerror(errno));

    /* So that a JVM can tell of itself even when there is no room for its log. */
    if (live->folder)
        fallocate(live->index, FALLOC_FL_KEEP_SIZE, 0, sizeof(struct jvm_entry));
    return 0;
}

static void open_log(const struct live_jvms *live, struct live_jvm *jvm)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" JVM_LOG_STEM "%d", live->folder->path,
             (long long)jvm->entry.stamp, (int)jvm->entry.pid);
    jvm->tail.descriptor = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (jvm->tail.descriptor < 0 && errno == EACCES)
        jvm->tail.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
}

static void take_entries(struct live_jvms *live)
{
    struct profile *profile = &live->findings.profile;
    for (struct jvm_entry entry; read(live->index, &entry, sizeof(entry)) == sizeof(entry);) {
        if (!entry.logs) {
            live->unsupported_pid = entry.pid;
            continue;
        }
        struct live_jvm *jvm = ARRAY_PUSH(&live->jvms);
        profile->out_of_memory |= !jvm;
        if (!jvm)
            return;
        jvm->entry = entry;
        jvm->log = (struct gc_log){.profile = profile, .path = "a JVM's log", .pid = entry.pid};
        open_log(live, jvm);
    }
}

static bool is_running(const struct live_jvm *jvm)
{
    return jvm->entry.pid > 0 && (kill((pid_t)jvm->entry.pid, 0) == 0 || errno != ESRCH);
}

static void read_logs(struct live_jvms *live)
{
    take_entries(live);
    FOR_EACH(jvm, &live->jvms) {
        if (jvm->tail.descriptor < 0)
            continue;
        bool running = is_running(jvm);
        gc_tail_read(&jvm->tail, gc_log_line, &jvm->log);
        if (!running)
            gc_tail_close(&jvm->tail);
    }
    gc_findings_tell(&live->findings, false);
}

static int64_t poll_logs(void *context, struct session *session)
{
    (void)session;
    struct live_jvms *live = context;
    if (!live || !live->folder)
        return NEVER;

    bool listened = live->findings.listener.heard;
    int64_t now_ns = clock_now_ns();
    if (now_ns >= live->next_read_ns) {
        live->next_read_ns = now_ns + (listened ? LISTENED_READ_NS : USUAL_READ_NS);
        read_logs(live);
    }
    return listened ? now_ns + GC_LISTENING_PERIOD_NS : NEVER;
}

/* Every JVM logs its collector's name, so a log is empty only if it could not be written. */
static void check_complete(const struct live_jvm *jvm, struct profile *profile)
{
    struct stat status = {0};
    fstat(jvm->tail.descriptor, &status);
    if ((!jvm->tail.offset && !is_running(jvm)) ||
        (status.st_mode & ALLPERMS) == JVM_LOG_MODE_INCOMPLETE)
        profile_warn(profile,
                     "Collections of JVM %s are missing: it did not start, or its log had no room. "
                     "SOJOURN_TMPDIR can name a larger place.",
                     format_integer(jvm->entry.pid).text);
    else if (jvm->tail.has_holes)
        profile_warn(profile, "Only the latest collections of JVM %s were still in memory.",
                     format_integer(jvm->entry.pid).text);
}

/* With `last`, JVMs that outlive the run are told to stop logging. */
static void read_to_end(struct live_jvms *live, struct profile *profile, int64_t epoch_ns,
                        bool last)
{
    take_entries(live);
    FOR_EACH(jvm, &live->jvms) {
        /* One in a pid namespace of its own only seemed to have gone. */
        if (jvm->tail.descriptor < 0)
            open_log(live, jvm);
        gc_tail_read(&jvm->tail, gc_log_line, &jvm->log);
        check_complete(jvm, profile);
        if (last)
            fchmod(jvm->tail.descriptor, JVM_LOG_MODE_ENDED);
        gc_tail_close(&jvm->tail);
        gc_log_finish(&jvm->log);
        gc_log_add_notices(&jvm->log, profile);
    }

    gc_findings_tell(&live->findings, true);
    gc_findings_deliver(&live->findings, profile, epoch_ns);
    if (live->unsupported_pid)
        profile_warn(profile,
                     "The JVM in process %s was left alone: only HotSpot of JDK 9 and later can be "
                     "traced.",
                     format_integer(live->unsupported_pid).text);
}

static void collect(void *context, struct session *session)
{
    struct live_jvms *live = context;
    if (live && *live->why_not.message)
        profile_warn(&session->profile, "JVMs were not traced: %s.", live->why_not.message);
    if (live && live->folder)
        read_to_end(live, &session->profile, session_epoch_ns(session), true);
}

static void release(void *context)
{
    struct live_jvms *live = context;
    if (!live)
        return;
    FOR_EACH(jvm, &live->jvms) {
        gc_tail_close(&jvm->tail);
        gc_log_free(&jvm->log);
    }
    ARRAY_FREE(&live->jvms);
    if (live->folder)
        close(live->index);
    profile_free(&live->findings.profile);
    free(live);
}

struct instrument gc_jvm_instrument(const struct collection_listener *listener)
{
    struct live_jvms *live = calloc(1, sizeof(*live));
    if (live && listener)
        live->findings.listener = *listener;
    return (struct instrument){.context = live,
                               .prepare = prepare,
                               .poll = poll_logs,
                               .collect = collect,
                               .release = release};
}

void gc_jvm_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns)
{
    struct live_jvms *live = calloc(1, sizeof(*live));
    profile->out_of_memory |= !live;
    if (live && open_index(live, folder, 0) >= 0)
        read_to_end(live, profile, epoch_ns, false);
    release(live);
}
