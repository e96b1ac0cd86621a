/* The file `enabled` has a line "CPU TICKS" for each CPU that is on. */
#include "meter/daemon/daemon.h"

#include "base/destination.h"
#include "base/meter_paths.h"

#include <errno.h>
#include <unistd.h>

int remember_cpus(const struct rotation *rotation, struct error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/enabled", meter_history_folder());
    struct destination file = {path, "the meter's state to", .shareable = true};
    int descriptor = destination_open(&file, error);
    if (descriptor < 0)
        return descriptor;

    int result = 0;
    for (int cpu = 0; result == 0 && cpu < rotation->cpu_count; cpu++) {
        if (rotation->cpus[cpu].enabled &&
            dprintf(descriptor, "%d %d\n", cpu, rotation->cpus[cpu].ticks) < 0)
            result = destination_fail(&file, errno, error);
    }

    if (result == 0)
        result = destination_commit(&file, error);
    else
        destination_discard(&file);
    close(descriptor);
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
