#include "instruments/gc/jvm.h"

#include "base/number.h"
#include "instruments/gc/attach/jvm_socket.h"
#include "instruments/gc/hooks/instrument.h"
#include "instruments/gc/logs/formats.h"
#include "instruments/gc/tail.h"
#include "segment/jvm_logs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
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

struct log_path {
    char text[PATH_MAX];
};

static struct log_path path_of(const struct live_jvms *live, const struct jvm_entry *entry,
                               const char *pid)
{
    struct log_path path;
    snprintf(path.text, sizeof(path.text), "%s/" JVM_LOG_STEM "%s", live->folder->path,
             (long long)entry->stamp, pid);
    return path;
}

static int open_index(struct live_jvms *live, const struct folder *folder, int flags)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/" JVM_INDEX_NAME, folder->path);
    live->index = open(path, O_RDONLY | O_CLOEXEC | flags, 0600);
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
    return 0;
}

static void open_log(const struct live_jvms *live, struct live_jvm *jvm)
{
    struct log_path path = path_of(live, &jvm->entry, format_integer(jvm->entry.pid).text);
    jvm->tail.descriptor = open(path.text, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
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

/* A lease is refused while any process has the file open for writing. */
static bool is_being_written(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (descriptor < 0)
        return false;
    bool written = fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
    close(descriptor);
    return written;
}

/* A daemon would otherwise fill memory with a log that nobody reads. */
static void stop_logging(const struct live_jvms *live, const struct live_jvm *jvm,
                         struct profile *profile)
{
    struct error error;
    if (is_running(jvm) &&
        is_being_written(path_of(live, &jvm->entry, format_integer(jvm->entry.pid).text).text) &&
        jvm_stop_log(jvm->entry.pid, path_of(live, &jvm->entry, "%p").text, &error) < 0 &&
        is_running(jvm))
        profile_warn(profile, "A JVM outlives the run and goes on logging to memory: %s.",
                     error.message);
}

static void read_to_end(struct live_jvms *live, struct profile *profile, int64_t epoch_ns)
{
    take_entries(live);
    FOR_EACH(jvm, &live->jvms) {
        /* One in a pid namespace of its own only seemed to have gone. */
        if (jvm->tail.descriptor < 0)
            open_log(live, jvm);
        gc_tail_read(&jvm->tail, gc_log_line, &jvm->log);
        if (lseek(jvm->tail.descriptor, 0, SEEK_DATA) > jvm->tail.freed_bytes)
            profile_warn(profile, "Only the latest collections of JVM %s were still in memory.",
                         format_integer(jvm->entry.pid).text);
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
    if (!live || !live->folder)
        return;

    read_to_end(live, &session->profile, session_epoch_ns(session));
    FOR_EACH(jvm, &live->jvms)
        stop_logging(live, jvm, &session->profile);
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
        read_to_end(live, profile, epoch_ns);
    release(live);
}
