#include "pmu/software.h"

#include "pmu/open.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel reports these one at a time, and with a period of 1 it never throttles them. */
static bool comes_singly(const struct pmu_event *event)
{
    static const uint64_t configs[] = {
        PERF_COUNT_SW_PAGE_FAULTS,     PERF_COUNT_SW_PAGE_FAULTS_MIN,
        PERF_COUNT_SW_PAGE_FAULTS_MAJ, PERF_COUNT_SW_CONTEXT_SWITCHES,
        PERF_COUNT_SW_CPU_MIGRATIONS,
    };
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        if (event_is(event, PERF_TYPE_SOFTWARE, configs[i]))
            return true;
    }
    return false;
}

struct perf_event_mmap_page *ring_open(struct pmu_event *event)
{
    if (!comes_singly(event))
        return NULL;
    struct error ignored;
    event->attributes.sample_period = 1;

    /* Nobody waits for the ring, so wake-ups are to be as rare as they can be. */
    event->attributes.watermark = 1;
    event->attributes.wakeup_watermark = UINT32_MAX;
    int descriptor = event_open(event, (struct event_target){0, -1, -1}, &ignored);
    if (descriptor < 0)
        return NULL;

    struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)RING_PAGES * getpagesize(), PROT_READ, MAP_SHARED, descriptor, 0);
    syscall(SYS_close, descriptor);
    if (page == MAP_FAILED)
        return NULL;
    ring_count(page); /* The page's own first fault belongs to no region. */
    return page;
}
