/* Tracepoints, whose numbers only tracefs knows. */
#include "base/file.h"
#include "base/text.h"
#include "pmu/names.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <fnmatch.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct walk {
    struct sysfs_path events;
    char system_pattern[EVENT_NAME_BYTES];
    const char *name_pattern;
    const char *system;
    name_visitor *visit; /* Or NULL, to emit events to the resolution that `context` is. */
    void *context;
};

/* A mount that is attached nowhere, and goes with its descriptor: the system is left as it was. */
static long mount_privately(void)
{
    long context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    long mount = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0
                     ? syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)
                     : -1;
    syscall(SYS_close, context);
    return mount;
}

static int emit(struct resolution *resolution, const char *name, int64_t id)
{
    struct pmu_event event;
    /* What a wildcard matches are events of their own, not instances of one. */
    resolution->index += resolution->instances > 0;
    event_begin(&event, resolution, "tracepoint");
    if (strpbrk(resolution->typed, "*?["))
        text_copy(event.name, sizeof(event.name), name);
    event.attributes.type = PERF_TYPE_TRACEPOINT;
    event.attributes.config = id;
    return event_emit(&event, resolution);
}

static int visit_tracepoint(void *context, const char *name)
{
    struct walk *walk = context;
    if (fnmatch(walk->name_pattern, name, 0) != 0)
        return 0;
    char path[2 * sizeof(struct sysfs_path)];
    char whole[EVENT_NAME_BYTES];
    snprintf(path, sizeof(path), "%s/%s/%s/id", walk->events.text, walk->system, name);
    snprintf(whole, sizeof(whole), "%s:%s", walk->system, name);
    int64_t id = file_read_integer(path);
    if (!known(id))
        return 0;
    return walk->visit ? walk->visit(walk->context, whole) : emit(walk->context, whole, id);
}

static int visit_system(void *context, const char *system)
{
    struct walk *walk = context;
    if (fnmatch(walk->system_pattern, system, 0) != 0)
        return 0;
    char path[2 * sizeof(struct sysfs_path)];
    snprintf(path, sizeof(path), "%s/%s", walk->events.text, system);
    walk->system = system;
    return sysfs_each(path, visit_tracepoint, walk);
}

/* Tells that a folder can be read. `access` would not do: it ignores a service's capabilities. */
static int stop_at_first(void *context, const char *name)
{
    (void)context, (void)name;
    return 1;
}

/* -EACCES if tracefs is out of reach. */
static int walk_tracefs(struct walk *walk)
{
    static const char *const mounts[] = {"kernel/tracing", "kernel/debug/tracing"};
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        walk->events = sysfs_path("%s/events", mounts[i]);
        if (sysfs_each(walk->events.text, stop_at_first, NULL))
            return sysfs_each(walk->events.text, visit_system, walk);
    }

    long mount = mount_privately();
    if (mount < 0)
        return -EACCES;
    snprintf(walk->events.text, sizeof(walk->events.text), "/proc/self/fd/%ld/events", mount);
    int result = sysfs_each(walk->events.text, visit_system, walk);
    syscall(SYS_close, mount);
    return result;
}

int tracepoint_each(name_visitor *visit, void *context)
{
    struct walk walk = {
        .system_pattern = "*", .name_pattern = "*", .visit = visit, .context = context};
    return walk_tracefs(&walk);
}

int resolve_tracepoints(struct resolution *resolution, const char *name)
{
    size_t length = strcspn(name, ":");
    struct walk walk = {.name_pattern = name + length + 1, .context = resolution};
    text_copy(walk.system_pattern, length + 1, name);
    int result = walk_tracefs(&walk);
    if (result != -EACCES)
        return result;
    return FAIL(resolution->error, EACCES, "cannot look up '%s': " NO_TRACEFS, name);
}
