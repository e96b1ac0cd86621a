/* The file `enabled` has a line "CPU TICKS" for each CPU that is on. */
#include "meter/daemon/daemon.h"

#include "base/meter_paths.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int remember_cpus(const struct rotation *rotation, struct error *error)
{
    char path[PATH_MAX];
    char draft[PATH_MAX];
    snprintf(path, sizeof(path), "%s/enabled", meter_history_folder());
    snprintf(draft, sizeof(draft), "%s/enabled.new", meter_history_folder());
    unlink(draft);
    FILE *stream = fopen(draft, "wxe");
    for (int cpu = 0; stream && cpu < rotation->cpu_count; cpu++) {
        if (rotation->cpus[cpu].enabled)
            fprintf(stream, "%d %d\n", cpu, rotation->cpus[cpu].ticks);
    }
    if (stream && fclose(stream) == 0 && rename(draft, path) == 0)
        return 0;

    int result = FAIL(error, errno, "cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return result;
}

void recall_cpus(struct rotation *rotation)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/enabled", meter_history_folder());
    FILE *stream = fopen(path, "re");
    if (!stream)
        return;

    for (char line[64]; fgets(line, sizeof(line), stream);) {
        const char *cursor = line;
        int64_t cpu = number_scan(&cursor);
        int64_t ticks = number_scan(&cursor);
        if (cpu >= 0 && cpu < rotation->cpu_count && rotation->cpus[cpu].exists && ticks >= 1 &&
            ticks <= TICKS_LIMIT)
            rotation_enable(rotation, (int)cpu, (struct enabling){.ticks = (int)ticks});
    }
    fclose(stream);
}
