#include "linux/switches.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

void *switches_map(void)
{
    /* A seccomp filter may answer perf_event_open by killing the program, so under one we don't
     * ask. */
    if (prctl(PR_GET_SECCOMP) > 0) {
        errno = ENOTSUP;
        return NULL;
    }
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    long descriptor = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    void *page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, (int)descriptor, 0);
    syscall(SYS_close, descriptor);
    return page == MAP_FAILED ? NULL : page;
}

const uint32_t *switches_counter(const void *page)
{
    return &((const struct perf_event_mmap_page *)page)->lock;
}

void switches_unmap(void *page)
{
    munmap(page, getpagesize());
}
