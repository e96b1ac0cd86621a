#include "meter/daemon/daemon.h"

#include "pmu/sysfs.h"

#include <string.h>

static bool read_cpus(const char *name, struct cpus *cpus)
{
    return cpus_read(sysfs_path("devices/system/cpu/%s", name).text, cpus) && cpus_count(cpus) > 0;
}

int hotplug_cpu_count(void)
{
    struct cpus cpus;
    if (!read_cpus("possible", &cpus) && !read_cpus("present", &cpus))
        cpus_online(&cpus);
    int count = 1;
    FOR_EACH_CPU(cpu, &cpus)
        count = cpu + 1;
    return count;
}

void hotplug_check(struct daemon *daemon)
{
    struct rotation *rotation = &daemon->rotation;
    struct cpus online;
    struct cpus present;
    cpus_online(&online);
    if (memcmp(&online, &daemon->online, sizeof(online)) == 0)
        return;

    daemon->online = online;
    read_cpus("present", &present);
    for (int number = 0; number < rotation->cpu_count; number++) {
        struct rotation_cpu *cpu = &rotation->cpus[number];
        if (cpu->online != cpus_has(&online, number))
            rotation_set_online(rotation, number, !cpu->online);
        cpu->exists = cpu->online || cpu->enabled || cpus_has(&present, number);
    }

    for (size_t i = 0; i < rotation->entry_count; i++)
        counter_follow_hotplug(rotation->entries[i].condition);
    rotation_assign_shared(rotation);
}
