#include "linux/cgroup.h"

#include "base/file.h"
#include "base/number.h"
#include "linux/task.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A container may have only its own cgroup mounted, so the search goes on up to the mount. */
static int open_nearest_quota(const char *mount, char *group, const char *quota_file)
{
    for (;;) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s%s/%s", mount, group, quota_file);
        if (file_read_integer(path) > 0) {
            snprintf(path, sizeof(path), "%s%s/cpu.stat", mount, group);
            return open(path, O_RDONLY | O_CLOEXEC);
        }
        char *slash = strrchr(group, '/');
        if (!slash)
            return -1;
        *slash = '\0';
    }
}

int cgroup_open_quota(int64_t pid)
{
    char text[2048];
    if (file_read(task_path(pid, 0, "cgroup").text, text, sizeof(text)) <= 0)
        return -1;

    char *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && !*controllers)
            return open_nearest_quota("/sys/fs/cgroup", line, "cpu.max");
        for (const char *name; line && (name = strsep(&controllers, ","));) {
            if (strcmp(name, "cpu") == 0)
                return open_nearest_quota("/sys/fs/cgroup/cpu", line, "cpu.cfs_quota_us");
        }
    }
    return -1;
}

int64_t cgroup_throttled_ns(int descriptor)
{
    char text[512];
    text[max64(pread(descriptor, text, sizeof(text) - 1, 0), 0)] = '\0';
    const char *cursor = strstr(text, "\nthrottled_");
    if (!cursor)
        return UNKNOWN;
    bool in_microseconds = cursor[strlen("\nthrottled_")] == 'u';
    cursor += strcspn(cursor, " ");
    int64_t value = number_scan(&cursor);
    return known(value) && in_microseconds ? value * NS_PER_US : value;
}
