/* A block device: how long it had requests under way, or how many it finished. */
#include "meter/conditions/cumulative.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Columns of the device's stat file. */
enum {
    READS = 0,
    WRITES = 4,
    BUSY_MS = 9,
    DISCARDS = 11,
    COLUMN_COUNT,
    STAT_BYTES = 512,
};

static int read_disk(struct cumulative *cumulative, struct turn turn, struct reading *point,
                     struct error *error)
{
    (void)turn;
    char text[STAT_BYTES];
    if (cumulative->descriptor < 0)
        cumulative->descriptor = open(cumulative->source, O_RDONLY | O_CLOEXEC);
    ssize_t length =
        cumulative->descriptor < 0 ? -1 : pread(cumulative->descriptor, text, sizeof(text) - 1, 0);
    if (length < 0) {
        int result =
            FAIL(error, errno, "cannot read %s: %s", (char *)cumulative->source, strerror(errno));
        /* A device that is plugged in again has a new file. */
        if (cumulative->descriptor >= 0)
            close(cumulative->descriptor);
        cumulative->descriptor = -1;
        return result;
    }

    text[length] = '\0';
    int64_t columns[COLUMN_COUNT];
    const char *cursor = text;
    for (int i = 0; i < COLUMN_COUNT; i++)
        columns[i] = known_or(number_scan(&cursor), 0);
    point->at_ns = clock_now_ns();
    point->total = cumulative->choices == BUSY_MS
                       ? columns[BUSY_MS] * NS_PER_MS
                       : columns[READS] + columns[WRITES] + columns[DISCARDS];
    return 0;
}

int make_disk(struct machine *machine, const struct table_line *line, int slot,
              struct condition **condition, struct error *error)
{
    (void)slot;
    char device[PATH_MAX];
    const char *name = line->detail;
    if (*name == '/' && realpath(name, device))
        name = strrchr(device, '/') + 1;
    char path[PATH_MAX + 32];
    snprintf(path, sizeof(path), "/sys/class/block/%s/stat", name);
    if (strchr(name, '/') || !known(file_read_integer(path)))
        return FAIL(error, ENOENT, "there is no block device '%s'; `lsblk` lists them",
                    line->detail);

    struct cumulative *cumulative = cumulative_new(machine, read_disk, true, strlen(path) + 1);
    if (!cumulative)
        return FAIL(error, ENOMEM, "out of memory");
    stpcpy(cumulative->source, path);
    cumulative->choices = line->is_duration ? BUSY_MS : READS;
    *condition = &cumulative->condition;
    return 0;
}
