#include "base/file.h"

#include "base/guarded.h"
#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct reading {
    const char *path;
    char *buffer;
    size_t size;
    ssize_t length;
};

static void read_once(void *context)
{
    struct reading *reading = context;
    long descriptor = syscall(SYS_openat, AT_FDCWD, reading->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return;

    reading->length = syscall(SYS_read, descriptor, reading->buffer, reading->size - 1);
    int code = errno;
    syscall(SYS_close, descriptor);
    errno = code;
}

ssize_t file_read(const char *path, char *buffer, size_t size)
{
    struct reading reading = {path, buffer, size, -1};
    with_descriptor(read_once, &reading);
    buffer[max64(reading.length, 0)] = '\0';
    return reading.length < 0 ? -errno : reading.length;
}

ssize_t file_read_line(const char *path, char *buffer, size_t size)
{
    ssize_t length = file_read(path, buffer, size);
    if (length < 0)
        return length;
    length = (ssize_t)strcspn(buffer, "\n");
    buffer[length] = '\0';
    return length;
}

int64_t file_read_integer(const char *path)
{
    char text[32];
    const char *cursor = text;
    return file_read(path, text, sizeof(text)) > 0 ? number_scan(&cursor) : UNKNOWN;
}
