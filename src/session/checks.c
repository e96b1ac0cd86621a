/* What `sojourn run` and the region timers need. */
#include "base/check.h"

#include "base/number.h"
#include "linux/perf.h"
#include "linux/switches.h"
#include "session/installation.h"
#include "session/session.h"

#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

static struct finding check_library(void)
{
    char path[PATH_MAX];
    struct error error;
    if (installation_find("libsojourn-default.so", path, &error) < 0)
        return finding_of(VERDICT_OFF, "%s", error.message);
    return finding_of(VERDICT_OK, "%s", path);
}

static struct finding check_clock(void)
{
    if (clock_counter_is_trusted())
        return finding_of(VERDICT_OK, "the CPU's counter, which the kernel trusts");
    return finding_of(VERDICT_LIMITED,
                      "CLOCK_MONOTONIC, as the kernel's clock source is not the CPU's counter; "
                      "timers are as true, but cost about twice as much");
}

static struct finding check_scheduler(void)
{
    if (known(task_own_ready_ns()))
        return finding_of(VERDICT_OK, "from /proc/PID/schedstat");
    return finding_of(VERDICT_OFF,
                      "no /proc/PID/schedstat, so waits for a CPU count as sleep; mount /proc, "
                      "or use a kernel with CONFIG_SCHED_INFO");
}

static struct finding check_switches(void)
{
    void *page = switches_map();
    int code = errno;
    if (page) {
        switches_unmap(page);
        return finding_of(VERDICT_OK, "from a perf page, so a region sees waits of any length");
    }

    static const char fallback[] = "from gaps in time, which can misplace waits under 20 us";
    if (code == ENOTSUP)
        return finding_of(VERDICT_LIMITED,
                          "%s; under a seccomp filter, as in Docker, perf is not tried", fallback);

    int64_t paranoid = perf_paranoid();
    if (paranoid > 2)
        return finding_of(VERDICT_LIMITED,
                          "%s; `sysctl kernel.perf_event_paranoid=2` (now %s) allows a perf page",
                          fallback, format_integer(paranoid).text);
    return finding_of(VERDICT_LIMITED, "%s; perf_event_open says: %s", fallback, strerror(code));
}

static struct finding check_children(void)
{
    if (access(task_path(0, getpid(), "children").text, R_OK) == 0)
        return finding_of(VERDICT_OK, "followed through /proc, static ones too");
    return finding_of(VERDICT_LIMITED,
                      "static ones are missed; that needs a kernel with CONFIG_PROC_CHILDREN");
}

static struct finding check_memory(void)
{
    struct folder folder;
    struct error error;
    if (folder_create(&folder, &error) < 0)
        return finding_of(VERDICT_OFF, "%s", error.message);

    struct statfs space = {0};
    statfs(folder.path, &space);
    folder_remove(&folder);
    *strrchr(folder.path, '/') = '\0';
    if (space.f_type != TMPFS_MAGIC)
        return finding_of(
            VERDICT_LIMITED,
            "%s is on a disk, which can stall a program; set SOJOURN_TMPDIR to a tmpfs",
            folder.path);
    return finding_of(VERDICT_OK, "%s, %s free", folder.path,
                      format_bytes((int64_t)space.f_bavail * space.f_bsize).text);
}

static void count_unattended(const struct folder *folder, void *count)
{
    *(int *)count += !session_is_attended(folder);
}

static struct finding check_leftovers(void)
{
    int count = 0;
    folders_visit(count_unattended, &count);
    if (count)
        return finding_of(VERDICT_LIMITED, "%d in shared memory; `sojourn recover` saves them",
                          count);
    return finding_of(VERDICT_OK, "none");
}

const struct check run_checks[] = {
    {"preloaded library", check_library}, {"clock", check_clock},
    {"waits for a CPU", check_scheduler}, {"context switches", check_switches},
    {"child processes", check_children},  {"shared memory", check_memory},
    {"unsaved runs", check_leftovers},    {0},
};
