#include "base/check.h"
#include "pmu/direct.h"
#include "pmu/names.h"

#include <sys/mman.h>
#include <unistd.h>

/* Opens the first instance of an event. `lost_kernel_mode` is optional. */
static int open_named(const char *name, struct event_target target, bool *lost_kernel_mode,
                      struct error *error)
{
    struct event_list events = {0};
    int result = event_list_add(&events, name, error);
    if (result == 0)
        result = event_open(&events.items[0], target, error);
    if (result >= 0 && lost_kernel_mode)
        *lost_kernel_mode = event_lost_kernel_mode(&events.items[0]);
    ARRAY_FREE(&events);
    return result;
}

static struct finding check_event(const char *name, struct event_target target, const char *what)
{
    struct error error;
    bool user_only = false;
    int descriptor = open_named(name, target, &user_only, &error);
    if (descriptor < 0)
        return finding_of(VERDICT_OFF, "%s", error.message);

    close(descriptor);
    if (user_only)
        return finding_of(VERDICT_LIMITED, "user mode only; kernel mode needs CAP_PERFMON, or "
                                           "kernel.perf_event_paranoid at 1 or less");
    return finding_of(VERDICT_OK, "%s", what);
}

static struct finding check_software(void)
{
    return check_event("page-faults", (struct event_target){0, -1, -1},
                       "`sojourn stat` and regions can count them");
}

static struct finding check_hardware(void)
{
    return check_event("instructions", (struct event_target){0, -1, -1},
                       "`sojourn list` shows which this CPU has");
}

static struct finding check_whole_cpus(void)
{
    struct cpus online;
    cpus_online(&online);
    return check_event("cpu-clock", (struct event_target){-1, cpus_next(&online, -1), -1},
                       "`sojourn stat -a` can count them");
}

static struct finding check_direct_reads(void)
{
    struct error error;
    struct event_reading reading;
    int descriptor = open_named("instructions", (struct event_target){0, -1, -1, OPEN_DIRECT_READ},
                                NULL, &error);
    if (descriptor < 0)
        return finding_of(VERDICT_OFF, "there are no hardware events to read");

    void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, descriptor, 0);
    bool direct = page != MAP_FAILED && direct_read(page, &reading);
    if (page != MAP_FAILED)
        munmap(page, getpagesize());
    close(descriptor);
    if (direct)
        return finding_of(VERDICT_OK, "regions read hardware counters without a system call");

    return finding_of(
        VERDICT_LIMITED,
        "regions read counters by system calls; set kernel.perf_user_access=1 on Arm, "
        "or /sys/bus/event_source/devices/cpu/rdpmc to 1 on x86");
}

static struct finding check_libpfm(void)
{
    const char *problem = libpfm_problem();
    return problem ? finding_of(VERDICT_LIMITED, "%s", problem)
                   : finding_of(VERDICT_OK, "libpfm4 is loaded when a name needs it");
}

const struct check counter_checks[] = {
    {"software events", check_software},        {"hardware events", check_hardware},
    {"events of whole CPUs", check_whole_cpus}, {"direct reads", check_direct_reads},
    {"CPU makers' names", check_libpfm},        {0},
};
