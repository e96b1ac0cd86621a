#include "pmu/cpus.h"

#include "base/file.h"
#include "base/number.h"
#include "pmu/sysfs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LIST_BYTES = 4097 /* A sysfs file holds at most a page. */
};

int cpus_next(const struct cpus *cpus, int cpu)
{
    for (cpu++; cpu < CPU_LIMIT; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = cpus->words[cpu / 64] >> (cpu % 64);
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

int cpus_count(const struct cpus *cpus)
{
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
        count += __builtin_popcountll(cpus->words[i]);
    return count;
}

void cpus_intersect(struct cpus *cpus, const struct cpus *other)
{
    for (size_t i = 0; i < COUNT_OF(cpus->words); i++)
        cpus->words[i] &= other->words[i];
}

bool cpus_parse(const char *text, struct cpus *cpus)
{
    *cpus = (struct cpus){0};
    while (true) {
        int64_t first = number_scan(&text);
        int64_t last = first;
        if (*text == '-') {
            text++;
            last = number_scan(&text);
        }
        if (first < 0 || last < first || last >= CPU_LIMIT)
            return false;
        for (int64_t cpu = first; cpu <= last; cpu++)
            cpus_add(cpus, (int)cpu);
        text += strspn(text, " \t\r\n");
        if (*text != ',')
            return !*text;
        text++;
    }
}

bool cpus_read(const char *path, struct cpus *cpus)
{
    char text[LIST_BYTES];
    if (file_read(path, text, sizeof(text)) > 0 && cpus_parse(text, cpus))
        return true;
    *cpus = (struct cpus){0};
    return false;
}

void cpus_online(struct cpus *cpus)
{
    if (cpus_read(sysfs_path("devices/system/cpu/online").text, cpus))
        return;
    for (int64_t cpu = min64(sysconf(_SC_NPROCESSORS_ONLN), CPU_LIMIT); cpu-- > 0;)
        cpus_add(cpus, (int)cpu);
}

int cpus_parse_online(const char *text, struct cpus *cpus, struct error *error)
{
    struct cpus online;
    cpus_online(&online);
    if (!cpus_parse(text, cpus))
        return FAIL(error, EINVAL, "'%s' is not a list of CPUs such as 0,2-3; those online are %s",
                    text, cpus_format(&online).text);

    FOR_EACH_CPU(cpu, cpus) {
        if (!cpus_has(&online, cpu))
            return FAIL(error, ENODEV, "CPU %d is offline or absent; those online are %s", cpu,
                        cpus_format(&online).text);
    }
    return 0;
}

struct cpus_text cpus_format(const struct cpus *cpus)
{
    struct cpus_text list = {""};
    size_t used = 0;
    for (int first = cpus_next(cpus, -1), last; first >= 0; first = cpus_next(cpus, last)) {
        for (last = first; cpus_has(cpus, last + 1);)
            last++;
        size_t room = sizeof(list.text) - used;
        if (room < sizeof(",8190-8191,...")) {
            snprintf(list.text + used, room, ",...");
            break;
        }
        used += snprintf(list.text + used, room, last > first ? "%s%d-%d" : "%s%d", used ? "," : "",
                         first, last);
    }
    return list;
}

int cpus_owner(const struct cpus *owners, int cpu)
{
    /* sysfs does not say what a PMU spans, so take the smallest unit that has just one owner. */
    static const char *const units[] = {
        "topology/cluster_cpus_list",   "cache/index2/shared_cpu_list",
        "cache/index3/shared_cpu_list", "topology/die_cpus_list",
        "topology/package_cpus_list",   "topology/core_siblings_list",
    };
    if (cpus_has(owners, cpu))
        return cpu;

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        struct cpus unit;
        cpus_read(sysfs_path("devices/system/cpu/cpu%d/%s", cpu, units[i]).text, &unit);
        cpus_intersect(&unit, owners);
        if (cpus_count(&unit) == 1)
            return cpus_next(&unit, -1);
    }

    /* Without a topology: drivers pick the first CPU of each run. */
    int owner = cpus_next(owners, -1);
    FOR_EACH_CPU(other, owners)
        owner = other < cpu ? other : owner;
    return owner;
}
