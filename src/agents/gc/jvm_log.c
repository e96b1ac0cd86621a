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
    LOWEST_DESCRIPTOR = 48, /* Out of the way, and within the table that a process starts with. */
};

DEFINE_NEXT(fopen)
DEFINE_NEXT(fopen64)

static bool offered;

/* The stream's lock guards it. */
static struct {
    int descriptor;
    struct stat identity;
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

/* The program may have closed the descriptor, and have a file of its own under that number. */
static bool is_still_wanted(void)
{
    struct stat status;
    if (file.descriptor < 0)
        return false;
    bool ours = fstat(file.descriptor, &status) == 0 && status.st_ino == file.identity.st_ino &&
                status.st_dev == file.identity.st_dev;
    if (ours && (status.st_mode & ALLPERMS) != JVM_LOG_MODE_ENDED)
        return true;

    if (ours)
        close(file.descriptor);
    file.descriptor = -1;
    return false;
}

static bool make_room(int64_t size)
{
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
    if (is_still_wanted() && (end <= file.checked_size || make_room(end)) &&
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
    if (is_still_wanted())
        close(file.descriptor);
    file.descriptor = -1;
    return 0;
}

void jvm_log_offer(int descriptor)
{
    file.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    close(descriptor);
    fstat(file.descriptor, &file.identity);
    RELEASE(offered, true);
}

static FILE *take_offer(const char *path)
{
    if (!ACQUIRE(offered) || !path || strcmp(path, JVM_LOG_ALIAS) != 0)
        return NULL;
    STORE(offered, false);
    return fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_log, .close = close_log});
}

/* These two take the place of the process agent's, so they do its bracketing too. */
static FILE *open_file(const char *path, const char *mode, __typeof__(fopen) *next)
{
    FILE *stream = take_offer(path);
    if (stream)
        return stream;

    sjp_descriptor_call_begin();
    stream = next(path, mode);
    sjp_descriptor_call_end();
    return stream;
}

EXPORTED FILE *fopen(const char *path, const char *mode)
{
    return open_file(path, mode, next_fopen());
}

EXPORTED FILE *fopen64(const char *path, const char *mode)
{
    return open_file(path, mode, next_fopen64());
}

/* Later, dlsym would forget the program's dlerror, or wait for its dlopen. */
__attribute__((constructor)) static void prepare(void)
{
    next_fopen();
    next_fopen64();
}
