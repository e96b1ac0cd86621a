#include "linux/switches.h"

#include "base/guarded.h"
#include "linux/perf.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct request {
    pid_t tid;
    void *page;
};

static void open_and_map(void *context)
{
    struct request *request = context;
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof(attributes),
        .config = PERF_COUNT_SW_DUMMY,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int descriptor = perf_open(&attributes, request->tid, -1, -1);
    if (descriptor < 0)
        return;
    request->page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, descriptor, 0);
    syscall(SYS_close, descriptor);
}

void *switches_map_thread(int64_t tid)
{
    /* A seccomp filter may answer perf_event_open by killing the program. */
    if (!may_call_kernel() || prctl(PR_GET_SECCOMP) > 0) {
        errno = ENOTSUP;
        return NULL;
    }

    struct request request = {(pid_t)tid, MAP_FAILED};
    with_descriptor(open_and_map, &request);
    return request.page == MAP_FAILED ? NULL : request.page;
}

void *switches_map(void)
{
    return switches_map_thread(gettid());
}

const uint32_t *switches_counter(const void *page)
{
    return &((const struct perf_event_mmap_page *)page)->lock;
}

void switches_unmap(void *page)
{
    munmap(page, getpagesize());
}
