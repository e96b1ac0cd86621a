/* A running JVM gets one more log, in its own /tmp, for as long as we watch. */
#include "instruments/gc/attach/instrument.h"

#include "base/file.h"
#include "instruments/gc/attach/jvm_socket.h"
#include "linux/task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME_PATTERN "sojourn-gc-XXXXXX"

enum {
    RESERVED_BYTES = 1 << 20
};

struct attached_jvm {
    int64_t pid;
    int folder;
    char path[sizeof("/tmp/" NAME_PATTERN)]; /* As the JVM sees it. */
    struct gc_tail tail;
    struct gc_log log;
    pid_t guard;
    int lifeline;
    bool out_of_room; /* Its log has been turned off for that. */
};

/* A JVM complains of a write that fails, so room is taken ahead of it. */
static bool reserve_room(const struct attached_jvm *jvm)
{
    struct rlimit limit;
    if (prlimit((pid_t)jvm->pid, RLIMIT_FSIZE, NULL, &limit) == 0 &&
        (rlim_t)jvm->tail.offset + RESERVED_BYTES > limit.rlim_cur) {
        errno = EFBIG;
        return false;
    }
    return fallocate(jvm->tail.descriptor, FALLOC_FL_KEEP_SIZE, jvm->tail.offset, RESERVED_BYTES) ==
               0 ||
           (errno != ENOSPC && errno != EDQUOT);
}

static int create_log(struct attached_jvm *jvm, struct error *error)
{
    char path[sizeof(struct task_path)];
    snprintf(path, sizeof(path), "/proc/%d/root/tmp/" NAME_PATTERN, (int)jvm->pid);
    struct stat owner;
    jvm->folder = open(task_path(jvm->pid, 0, "root/tmp").text, O_PATH | O_DIRECTORY | O_CLOEXEC);
    jvm->tail.descriptor = jvm->folder < 0 ? -1 : mkostemp(path, O_CLOEXEC);
    if (jvm->tail.descriptor >= 0)
        snprintf(jvm->path, sizeof(jvm->path), "/tmp%s", strrchr(path, '/'));
    if (jvm->tail.descriptor < 0 || stat(task_path(jvm->pid, 0, "").text, &owner) != 0 ||
        (owner.st_uid != geteuid() &&
         fchown(jvm->tail.descriptor, owner.st_uid, owner.st_gid) != 0) ||
        !reserve_room(jvm))
        return FAIL(error, errno, "cannot write in the /tmp of JVM %d: %s", (int)jvm->pid,
                    strerror(errno));
    return 0;
}

static void remove_name(const struct attached_jvm *jvm)
{
    if (*jvm->path)
        unlinkat(jvm->folder, strrchr(jvm->path, '/') + 1, 0);
}

/* If we are killed, this process turns the log off. */
static void post_guard(struct attached_jvm *jvm)
{
    jvm->guard = fork_with_channel(&jvm->lifeline);
    if (jvm->guard == 0) {
        char dismissed;
        struct error ignored;
        setsid();
        if (read(jvm->lifeline, &dismissed, 1) != 1) {
            jvm_stop_log(jvm->pid, jvm->path, &ignored);
            remove_name(jvm);
        }
        _exit(0);
    }
}

static void release(struct attached_jvm *jvm)
{
    remove_name(jvm);
    if (jvm->guard > 0) {
        send(jvm->lifeline, "", 1, MSG_NOSIGNAL);
        waitpid(jvm->guard, NULL, 0);
    }
    close(jvm->lifeline);
    close(jvm->folder);
    gc_tail_close(&jvm->tail);
    gc_log_free(&jvm->log);
    free(jvm);
}

static void *start(int64_t pid, const char *binary, struct gc_findings *findings,
                   struct error *error)
{
    if (strstr(binary, "/j9vm/") || strstr(binary, "/default/") ||
        strstr(binary, "/compressedrefs/")) {
        error_format(error, "process %d is OpenJ9, and only HotSpot can be traced", (int)pid);
        return NULL;
    }

    struct attached_jvm *jvm = calloc(1, sizeof(*jvm));
    if (!jvm) {
        error_format(error, "out of memory");
        return NULL;
    }

    jvm->pid = pid;
    jvm->lifeline = -1;
    jvm->log = (struct gc_log){.profile = &findings->profile, .path = "the JVM's log", .pid = pid};

    if (create_log(jvm, error) == 0) {
        post_guard(jvm);
        if (jvm_start_log(pid, jvm->path, error) == 0)
            return jvm;
    }
    release(jvm);
    return NULL;
}

static void read_log(void *state)
{
    struct attached_jvm *jvm = state;
    gc_tail_read(&jvm->tail, gc_log_line, &jvm->log);

    struct error ignored;
    if (!jvm->out_of_room && !reserve_room(jvm))
        jvm->out_of_room = jvm_stop_log(jvm->pid, jvm->path, &ignored) == 0;
}

static void stop(void *state, struct profile *notices)
{
    struct attached_jvm *jvm = state;
    struct error error;
    char mapping[2];
    if (jvm->out_of_room)
        profile_warn(notices,
                     "The trace ended early: the JVM's /tmp had no more room for its log.");
    else if (jvm_stop_log(jvm->pid, jvm->path, &error) < 0 &&
             file_read(task_path(jvm->pid, 0, "maps").text, mapping, sizeof(mapping)) > 0)
        profile_warn(notices,
                     "%s. To end its extra log: jcmd %d VM.log output=file=%s what=all=off",
                     error.message, (int)jvm->pid, jvm->path);

    gc_tail_read(&jvm->tail, gc_log_line, &jvm->log);
    gc_log_finish(&jvm->log);
    gc_log_add_notices(&jvm->log, notices);
    release(jvm);
}

const struct gc_attacher jvm_attacher = {start, read_log, stop};
