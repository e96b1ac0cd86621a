#include "base/file.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t file_read(const char *path, char *buffer, size_t size)
{
    long descriptor = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    buffer[0] = '\0'; /* Only now, as the path may lie in it. */
    if (descriptor < 0)
        return -errno;
    ssize_t length = syscall(SYS_read, descriptor, buffer, size - 1);
    if (length < 0)
        length = -errno;
    else
        buffer[length] = '\0';
    syscall(SYS_close, descriptor);
    return length;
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
