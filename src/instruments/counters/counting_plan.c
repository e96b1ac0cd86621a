/* Which rows a count has, and where each row's events are opened. */
#include "base/file.h"
#include "base/map.h"
#include "base/number.h"
#include "instruments/counters/counting.h"
#include "linux/task.h"

#include <errno.h>
#include <stdio.h>

const char *const counting_split_names[SPLIT_COUNT] = {
    [SPLIT_CORES] = "core",     [SPLIT_CLUSTERS] = "cluster", [SPLIT_DIES] = "die",
    [SPLIT_SOCKETS] = "socket", [SPLIT_THREADS] = "thread",
};

bool thread_ids_add(struct thread_ids *threads, int64_t tid)
{
    FOR_EACH(listed, threads) {
        if (*listed == tid)
            return true;
    }
    return ARRAY_APPEND(threads, (int)tid);
}

bool thread_ids_add_process(struct thread_ids *threads, int pid)
{
    DIR *folder = opendir(task_path(pid, 0, "task").text);
    bool added = true;
    for (int64_t tid; known(tid = task_next_number(folder));)
        added &= thread_ids_add(threads, tid);
    return added;
}

/* Of a list of CPUs, this gives the first. */
static int topology_of(int cpu, const char *file, int otherwise)
{
    int64_t number =
        file_read_integer(sysfs_path("devices/system/cpu/cpu%d/topology/%s", cpu, file).text);
    /* x86 gives 65535 where it knows of no clusters. */
    return number < 0 || number >= UINT16_MAX ? otherwise : (int)number;
}

/* The CPU that stands for the cluster of `cpu`. A shared PMU knows its clusters best. */
static int cluster_of(const struct counting *counting, const struct pmu_event *event, int cpu,
                      int *number)
{
    FOR_EACH(other, &counting->events)
        event = event->scope == SCOPE_SHARED ? event : other;
    if (event->scope != SCOPE_SHARED) {
        int first = topology_of(cpu, "cluster_cpus_list", cpu);
        *number = topology_of(cpu, "cluster_id", first);
        return first;
    }

    int owner = cpus_owner(&event->cpus, cpu);
    *number = 0;
    FOR_EACH_CPU(other, &event->cpus)
        *number += other < owner;
    return owner;
}

/* Gives the row the CPU that stands for its part of the machine, and perf's name for that part. */
static void place_among_cpus(const struct counting *counting, struct counting_row *row, int cpu)
{
    int socket = topology_of(cpu, "physical_package_id", 0);
    int die = topology_of(cpu, "die_id", 0);
    int cluster;
    row->cpu = topology_of(cpu, "core_siblings_list", 0);
    if (counting->split == SPLIT_SOCKETS) {
        snprintf(row->place, sizeof(row->place), "S%d", socket);
    } else if (counting->split == SPLIT_DIES) {
        row->cpu = topology_of(cpu, "die_id", -1) < 0 ? row->cpu
                                                      : topology_of(cpu, "die_cpus_list", row->cpu);
        snprintf(row->place, sizeof(row->place), "S%d-D%d", socket, die);
    } else if (counting->split == SPLIT_CLUSTERS) {
        row->cpu = cluster_of(counting, row->event, cpu, &cluster);
        snprintf(row->place, sizeof(row->place), "S%d-D%d-CLS%d", socket, die, cluster);
    } else {
        row->cpu = topology_of(cpu, "thread_siblings_list", cpu);
        snprintf(row->place, sizeof(row->place), "S%d-D%d-C%d", socket, die,
                 topology_of(cpu, "core_id", cpu));
    }
}

static struct counting_row row_for(const struct counting *counting,
                                   const struct counting_probe *probe)
{
    struct counting_row row = {probe->event, .cpu = -1, .tid = probe->tid,
                               .on_cpus = probe->cpu >= 0};
    struct task_status status;

    /* A clock has no CPU, but its line needs the same columns; perf puts it on the first. */
    int cpu = probe->cpu < 0 ? cpus_next(&counting->cpus, -1) : probe->cpu;
    if (probe->tid)
        snprintf(row.place, sizeof(row.place), "%s-%d",
                 task_status(probe->tid, &status) ? status.name : "", probe->tid);
    else if (counting->split == SPLIT_CPUS)
        row.cpu = cpu;
    else if (counting->split != SPLIT_NONE)
        place_among_cpus(counting, &row, cpu);
    return row;
}

static bool plan_probe(struct counting *counting, struct map *rows, struct counting_probe probe)
{
    struct counting_row wanted = row_for(counting, &probe);
    uint64_t event =
        counting->keep_instances ? (uintptr_t)probe.event : (uintptr_t)probe.event->index;
    int64_t row = ARRAY_INTERN(&counting->rows, rows, event, counting_row_place(&wanted), wanted);
    struct counting_probe *planned = known(row) ? ARRAY_PUSH(&counting->plan) : NULL;
    if (!planned)
        return false;

    *planned = probe;
    planned->row = row;
    counting->rows.items[row].instances += probe.cpu < 0;
    counting->rows.items[row].cpu_count += probe.cpu >= 0;
    return true;
}

static bool plan_on_cpus(struct counting *counting, struct map *rows, struct pmu_event *event)
{
    struct cpus cpus;
    struct map packages = {0};
    bool planned = true;
    event_cpus(event, &counting->cpus, &cpus);
    FOR_EACH_CPU(cpu, &cpus) {
        int64_t *seen = event->per_package
                            ? map_at(&packages, topology_of(cpu, "physical_package_id", 0),
                                     topology_of(cpu, "die_id", 0))
                            : NULL;
        if (!seen || !known(*seen))
            planned &= plan_probe(counting, rows, (struct counting_probe){event, .cpu = cpu});
        if (seen)
            *seen = true;
    }
    map_free(&packages);
    return planned;
}

static bool plan_event(struct counting *counting, struct map *rows, struct pmu_event *event)
{
    if (event->source == SOURCE_PERF && (counting->system_wide || event->scope == SCOPE_SHARED))
        return plan_on_cpus(counting, rows, event);
    if (counting->split != SPLIT_THREADS)
        return plan_probe(counting, rows, (struct counting_probe){event, .cpu = -1});
    bool planned = true;
    FOR_EACH(tid, &counting->threads)
        planned &=
            plan_probe(counting, rows, (struct counting_probe){event, .cpu = -1, .tid = *tid});
    return planned;
}

static bool is_planned(const struct counting *counting, int index)
{
    FOR_EACH(probe, &counting->plan) {
        if (probe->event->index == index)
            return true;
    }
    return false;
}

int counting_plan(struct counting *counting, struct error *error)
{
    struct map rows = {0};
    bool planned = true;
    FOR_EACH(event, &counting->events)
        planned &= plan_event(counting, &rows, event);
    map_free(&rows);
    if (!planned)
        return FAIL(error, ENOMEM, "out of memory");

    FOR_EACH(event, &counting->events) {
        if (event->scope == SCOPE_HYBRID && !is_planned(counting, event->index))
            return FAIL(error, EINVAL, "%s counts only on CPUs %s, none of which is measured",
                        event->name, cpus_format(&event->cpus).text);
    }
    return 0;
}
