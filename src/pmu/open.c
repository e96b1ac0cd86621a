#include "pmu/open.h"

#include "base/number.h"
#include "linux/perf.h"
#include "pmu/yield.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    ARM_USER_ACCESS = 2 /* The `rdpmc` term of Arm's core PMUs, in config1. */
};

static int try_open(const struct pmu_event *event, struct event_target target)
{
    /* config3 follows the last field that Linux 6.1 had. */
    union {
        struct perf_event_attr attributes;
        uint64_t words[PERF_ATTR_SIZE_VER7 / sizeof(uint64_t) + 1];
    } request = {.words = {0}};
    struct perf_event_attr *attributes = &request.attributes;
    *attributes = event->attributes;
    request.words[COUNT_OF(request.words) - 1] = event->config3;
    attributes->size = sizeof(request);
    attributes->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    if (target.flags & OPEN_GROUP_READ)
        attributes->read_format |= PERF_FORMAT_GROUP | PERF_FORMAT_ID;
    attributes->inherit = (target.flags & OPEN_INHERIT) != 0;
    if (target.leader < 0) {
        attributes->disabled = (target.flags & (OPEN_STOPPED | OPEN_ON_EXEC)) != 0;
        attributes->enable_on_exec = (target.flags & OPEN_ON_EXEC) != 0;
    } else {
        attributes->pinned = attributes->exclusive = 0;
    }
#ifdef __aarch64__
    if (event->on_core && target.flags & OPEN_DIRECT_READ)
        attributes->config1 |= ARM_USER_ACCESS;
#endif
    return perf_open(attributes, target.tid, target.cpu, target.leader);
}

/* In user mode these would count nothing, and the 0 would pass for a measurement. */
static bool happens_only_in_kernel(const struct pmu_event *event)
{
    return event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           event_is(event, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS) ||
           event_is(event, PERF_TYPE_SOFTWARE, CGROUP_SWITCHES) ||
           (event->attributes.type == PERF_TYPE_TRACEPOINT && !strstr(event->name, "syscalls:"));
}

static bool is_refusal(int result)
{
    return result == -EACCES || result == -EPERM;
}

static int explain_refusal(const struct pmu_event *event, struct event_target target, int code,
                           struct error *error)
{
    int64_t paranoid = perf_paranoid();
    int needed = 2;
    const char *what = "counting";
    if (target.tid < 0) {
        needed = 0;
        what = "counting a whole CPU";
    } else if (!event->attributes.exclude_kernel &&
               (event->modes_given || happens_only_in_kernel(event) || paranoid <= needed)) {
        needed = 1;
        what = "counting in the kernel";
    }

    if (code == EPERM && prctl(PR_GET_SECCOMP) > 0)
        return FAIL(error, code,
                    "a seccomp filter forbids perf_event_open, whatever perf_event_paranoid is; "
                    "give the container %s",
                    perf_capability());
    if (target.tid > 0 && kill(target.tid, 0) != 0 && errno == EPERM)
        return FAIL(error, code,
                    "%d is another user's, so it needs %s whatever "
                    "kernel.perf_event_paranoid is",
                    target.tid, perf_capability());
    if (paranoid > needed)
        return FAIL(error, code,
                    "%s needs %s, or kernel.perf_event_paranoid at %d or less (it is %s)", what,
                    perf_capability(), needed, format_integer(paranoid).text);

    return FAIL(error, code,
                "permission denied, though kernel.perf_event_paranoid is %s; %s needs CAP_PERFMON",
                format_integer(paranoid).text, target.tid > 0 ? "this process" : "this event");
}

static int explain(const struct pmu_event *event, struct event_target target, int code,
                   struct error *error)
{
    struct core_pmus cores;
    if (is_refusal(-code))
        return explain_refusal(event, target, code, error);
    if (code == EMFILE || code == ENFILE)
        return FAIL(error, code, "too many open files; raise the hard limit (ulimit -Hn)");
    if (code == ESRCH)
        return FAIL(error, code, "there is no process or thread %d", target.tid);
    if (code == ENOSYS)
        return FAIL(error, code, "this kernel has no perf events");
    if (code == EBUSY)
        return FAIL(error, code, "another program has the PMU to itself");
    if (code == ENOSPC)
        return FAIL(error, code, "the CPU has no more registers for such events");
    if (!event_is_unsupported(-code))
        return FAIL(error, code, "%s", strerror(code));

    sysfs_core_pmus(&cores);
    if (event->on_core && !cores.count)
        return FAIL(error, code, NO_CORE_PMU);
    if (event->scope == SCOPE_SHARED && event->modes_given)
        return FAIL(error, code,
                    "%s cannot tell user mode from kernel mode; leave out the modifier",
                    event->pmu);
    if (code == EINVAL && target.leader >= 0)
        return FAIL(error, code, "the PMU cannot count it together with the rest of its group");
    return FAIL(error, code, "the PMU '%s' does not support it", event->pmu);
}

static int open_in_user_mode(struct pmu_event *event, struct event_target target, int refusal)
{
    event->attributes.exclude_kernel = event->attributes.exclude_hv = 1;
    int result = try_open(event, target);
    if (result < 0)
        event->attributes.exclude_kernel = event->attributes.exclude_hv = 0;
    /* A PMU that cannot leave out the kernel says EINVAL, but the cure is permission. */
    return result == -EINVAL && !event->on_core ? refusal : result;
}

int event_check_for_tasks(const struct pmu_event *event, struct error *error)
{
    if (event->scope != SCOPE_SHARED)
        return 0;
    return FAIL(error, EOPNOTSUPP,
                "%s is shared by several CPUs and cannot tell tasks apart, so it counts no "
                "process, thread or region; use `sojourn stat -a` or -C",
                event->pmu);
}

int event_open(struct pmu_event *event, struct event_target target, struct error *error)
{
    if (event->source == SOURCE_MISSING)
        return FAIL(error, ENOENT, "%s", event->missing);
    if (event->source != SOURCE_PERF)
        return FAIL(error, EINVAL, "it is read from a clock, and no PMU counts it");
    if (target.tid >= 0 && event_check_for_tasks(event, error) < 0)
        return -EOPNOTSUPP;

    if (event_takes_counter(event) && !(target.flags & OPEN_BACKGROUND))
        meter_ask_to_yield(target.cpu);
    int result = try_open(event, target);
    if (is_refusal(result) && target.tid >= 0 && !event->modes_given &&
        !event->attributes.exclude_kernel && !happens_only_in_kernel(event))
        result = open_in_user_mode(event, target, result);
    return result < 0 ? explain(event, target, -result, error) : result;
}

bool event_is_unsupported(int result)
{
    return result == -ENOENT || result == -EOPNOTSUPP || result == -EINVAL || result == -ENODEV ||
           result == -ENXIO || result == -ENOSYS || result == -E2BIG;
}

int event_start(int descriptor)
{
    return syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_ENABLE, 0) < 0 ? -errno : 0;
}

int event_stop(int descriptor)
{
    return syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_DISABLE, 0) < 0 ? -errno : 0;
}

static int read_words(int descriptor, int64_t *words, size_t count)
{
    long size = syscall(SYS_read, descriptor, words, count * sizeof(*words));
    if (size < 0)
        return -errno;
    /* A pinned event that lost its place reads as empty. */
    return (size_t)size == count * sizeof(*words) ? 0 : -ENODATA;
}

int event_read(int descriptor, struct event_reading *reading)
{
    int64_t words[3] = {0};
    int result = read_words(descriptor, words, COUNT_OF(words));
    *reading = (struct event_reading){words[0], words[1], words[2]};
    return result;
}

int event_read_group(struct event_handle leader, struct event_reading *readings, size_t count)
{
    /* The count and the two times, then a value and an id for each member. */
    int64_t words[3 + 2 * EVENT_GROUP_LIMIT];
    int result = count && count <= EVENT_GROUP_LIMIT
                     ? read_words(leader.descriptor, words, 3 + 2 * count)
                     : -EINVAL;
    if (result == 0 && (uint64_t)words[4] != leader.id)
        return -ESTALE;

    for (size_t i = 0; result == 0 && i < count; i++)
        readings[i] = (struct event_reading){words[3 + 2 * i], words[1], words[2]};
    return result;
}

int64_t event_reading_scaled(struct event_reading reading)
{
    if (reading.running_ns >= reading.enabled_ns)
        return reading.raw;
    if (reading.running_ns <= 0)
        return UNKNOWN;
    __int128 scaled = (__int128)reading.raw * reading.enabled_ns / reading.running_ns;
    return scaled > INT64_MAX || scaled < 0 ? INT64_MAX : (int64_t)scaled;
}
