/* A block device: how long it had requests under way, or how many it finished. */
#include "meter/daemon/gauge.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

/* Columns of the device's stat file. */
enum {
    READS = 0,
    WRITES = 4,
    BUSY_MS = 9,
    DISCARDS = 11,
    COLUMN_COUNT,
    STAT_BYTES = 512,
};

static int read_disk(struct gauge *gauge, struct turn turn, struct gauge_point *point,
                     struct error *error)
{
    (void)turn;
    char text[STAT_BYTES];
    ssize_t length = file_read(gauge->source, text, sizeof(text));
    if (length < 0)
        return FAIL(error, (int)-length, "cannot read %s: %s", (char *)gauge->source,
                    strerror((int)-length));
    int64_t columns[COLUMN_COUNT];
    const char *cursor = text;
    for (int i = 0; i < COLUMN_COUNT; i++)
        columns[i] = known_or(number_scan(&cursor), 0);
    point->at_ns = clock_now_ns();
    point->total = gauge->choices == BUSY_MS ? columns[BUSY_MS] * NS_PER_MS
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
    struct gauge *gauge = gauge_new(machine, read_disk, true, strlen(path) + 1);
    if (!gauge)
        return FAIL(error, ENOMEM, "out of memory");
    stpcpy(gauge->source, path);
    gauge->choices = line->is_duration ? BUSY_MS : READS;
    *condition = &gauge->condition;
    return 0;
}
