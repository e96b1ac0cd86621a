/* Both fopen and fopen64 are defined here, each under its own name. */
#undef _FILE_OFFSET_BITS

#include "agents/gc/jvm_log.h"

#include "agents/interpose.h"
#include "runtime/guards/guards.h"
#include "segment/jvm_logs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096,
    KEPT_BYTES = 16 << 20, /* More than `sojourn` leaves unread, unless it is stopped or gone. */
    FREED_AT_ONCE_BYTES = 1 << 20,
    AMPLE_BYTES = 64 << 20,
};

DEFINE_NEXT(fopen)
DEFINE_NEXT(fopen64)

static bool offered;

/* The stream's lock guards it. */
static struct {
    int descriptor;
    int64_t size;
    int64_t checked_size; /* It may grow this far without another check. */
    int64_t freed_size;
    bool marked;
} file;

/* The second half of a small file system is the program's. */
static bool has_room(int64_t size)
{
    struct statfs space;
    struct rlimit limit;
    return fstatfs(file.descriptor, &space) == 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           (rlim_t)size <= limit.rlim_cur &&
           (space.f_bavail >= space.f_blocks / 2 || space.f_bavail * space.f_bsize >= AMPLE_BYTES);
}

static bool make_room(int64_t size)
{
    struct stat status;
    if (fstat(file.descriptor, &status) != 0 || (status.st_mode & ALLPERMS) == JVM_LOG_MODE_ENDED) {
        close(file.descriptor);
        file.descriptor = -1;
        return false;
    }

    if (size - file.freed_size >= KEPT_BYTES + FREED_AT_ONCE_BYTES) {
        fallocate(file.descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, file.freed_size,
                  FREED_AT_ONCE_BYTES);
        file.freed_size += FREED_AT_ONCE_BYTES;
    }

    size = round_up(size, PAGE_BYTES);
    if (has_room(size))
        file.checked_size = size;
    return file.checked_size == size;
}

static ssize_t write_log(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    int saved_errno = errno;
    int64_t end = file.size + (int64_t)size;
    if (file.descriptor >= 0 && (end <= file.checked_size || make_room(end)) &&
        pwrite(file.descriptor, bytes, size, file.size) == (ssize_t)size)
        file.size = end;
    else if (file.descriptor >= 0 && !file.marked)
        file.marked = fchmod(file.descriptor, JVM_LOG_MODE_INCOMPLETE) == 0;
    errno = saved_errno;
    return (ssize_t)size;
}

static int close_log(void *cookie)
{
    (void)cookie;
    if (file.descriptor >= 0)
        close(file.descriptor);
    file.descriptor = -1;
    return 0;
}

void jvm_log_offer(int descriptor)
{
    file.descriptor = descriptor;
    RELEASE(offered, true);
}

static FILE *take_offer(const char *path)
{
    if (!ACQUIRE(offered) || !path || strcmp(path, JVM_LOG_ALIAS) != 0)
        return NULL;
    STORE(offered, false);
    return fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_log, .close = close_log});
}

/* This wrapper replaces the process agent's, and so must bracket the call as that does. */
static FILE *open_gated(FILE *(*call)(const char *, const char *), const char *path,
                        const char *mode)
{
    sjp_descriptor_call_begin();
    FILE *stream = call(path, mode);
    sjp_descriptor_call_end();
    return stream;
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    FILE *log = take_offer(path);
    return log ? log : open_gated(next_fopen(), path, mode);
}

EXPORTED FILE *fopen64(const char *path, const char *mode)
{
    FILE *log = take_offer(path);
    return log ? log : open_gated(next_fopen64(), path, mode);
}
