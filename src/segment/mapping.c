#include "segment/mapping.h"

#include "base/guarded.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

int64_t mapping_file_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur;
}

struct request {
    const char *path;
    size_t new_size;
    size_t start;
    size_t size;
    void *mapping;
};

/* Raw system calls, since libc's are cancellation points and other tools interpose on them. */
static void open_and_map(void *context)
{
    struct request *request = context;
    int flags = O_RDWR | O_CLOEXEC | (request->new_size ? O_CREAT | O_EXCL : 0);
    long descriptor = syscall(SYS_openat, AT_FDCWD, request->path, flags, 0600);
    if (descriptor < 0)
        return;

    if (!request->new_size || (syscall(SYS_flock, descriptor, LOCK_SH | LOCK_NB) == 0 &&
                               syscall(SYS_ftruncate, descriptor, request->new_size) == 0))
        request->mapping = mmap(NULL, request->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                (int)descriptor, (off_t)request->start);

    int code = errno;
    syscall(SYS_close, descriptor);
    if (request->mapping == MAP_FAILED && request->new_size)
        syscall(SYS_unlinkat, AT_FDCWD, request->path, 0);
    errno = code;
}

void *mapping_of_file(const char *path, size_t new_size, size_t start, size_t size)
{
    struct request request = {path, new_size, start, size, MAP_FAILED};
    with_descriptor(open_and_map, &request);
    return request.mapping == MAP_FAILED ? NULL : request.mapping;
}

void *mapping_from(void *page, size_t size)
{
    if (!may_call_kernel())
        return NULL;

    /* After mlockall the new mapping would be locked too, and get memory for its every page. */
    syscall(SYS_munlock, page, getpagesize());
    void *mapping = mremap(page, 0, size, MREMAP_MAYMOVE);
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* The kernel touches them first: it gets an error where we would get the signal. */
bool mapping_back(char *pages, size_t size)
{
    if (!may_call_kernel())
        return false;
    if (madvise(pages, size, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno == EFAULT || errno == ENOMEM)
        return false;

    for (size_t at = 0; at < size; at += getpagesize()) { /* Before Linux 5.14. */
        if (syscall(SYS_clock_gettime, CLOCK_MONOTONIC, pages + at) != 0)
            return false;
        memset(pages + at, 0, sizeof(struct timespec));
    }
    return true;
}
