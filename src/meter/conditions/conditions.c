#include "meter/conditions/conditions.h"

#include "base/file.h"
#include "pmu/sysfs.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_ENTRIES = 16,
    TRAFFIC_ENTRIES = DEFAULT_ENTRIES / 2,
    DISK_LIMIT = 4,
    DISK_NAME_BYTES = 40,
};

static condition_maker *const makers[CONDITION_KIND_COUNT] = {
    make_counter, make_mode, make_interrupt, make_softirq, make_disk, make_function,
};

struct loader {
    struct machine *machine;
    struct command_table *table;
    struct rotation *rotation;
};

static int make_entry(const struct loader *loader, struct error *error)
{
    int slot = (int)loader->rotation->entry_count;
    const struct table_line *line = &loader->table->lines[slot];
    struct condition *condition = NULL;
    int result = makers[line->kind](loader->machine, line, slot, &condition, error);
    if (result == 0)
        rotation_add(loader->rotation, line, condition);
    return result;
}

/* Adds a line if the table has fewer than `limit` and the machine can do it. */
static bool offer(const struct loader *loader, size_t limit, const char *format, ...)
    PRINTF_LIKE(3, 4);
static bool offer(const struct loader *loader, size_t limit, const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    struct error ignored;
    if (loader->table->count >= limit || command_table_add(loader->table, 0, text, &ignored) < 0)
        return false;
    bool made = make_entry(loader, &ignored) == 0;
    loader->table->count -= !made;
    return made;
}

static void offer_memory(const struct loader *loader)
{
    static const char *const traffic[][2] = {
        {"l2cache_counters/ddr_read/", "l2cache_counters/ddr_write/"},
        {"uncore_imc/cas_count_read/", "uncore_imc/cas_count_write/"},
        {"uncore_imc/data_reads/", "uncore_imc/data_writes/"},
        {"uncore_imc_free_running/data_read/", "uncore_imc_free_running/data_write/"},
    };
    if (offer(loader, TRAFFIC_ENTRIES, "cache-references event counter cache-references"))
        offer(loader, TRAFFIC_ENTRIES, "+ cache-misses event counter cache-misses");

    for (size_t i = 0; i < COUNT_OF(traffic); i++) {
        if (offer(loader, TRAFFIC_ENTRIES, "memory-reads event counter %s", traffic[i][0])) {
            offer(loader, TRAFFIC_ENTRIES, "+ memory-writes event counter %s", traffic[i][1]);
            return;
        }
    }
}

struct disks {
    struct disk {
        char name[DISK_NAME_BYTES];
        int64_t reads;
    } busiest[DISK_LIMIT];
};

/* Real devices that have been used; what is stacked on them would count their traffic again. */
static int consider_disk(void *context, const char *name)
{
    char path[128];
    if (strlen(name) >= DISK_NAME_BYTES)
        return 0;
    snprintf(path, sizeof(path), "/sys/block/%s/device", name);
    if (access(path, F_OK) != 0)
        return 0;

    snprintf(path, sizeof(path), "/sys/block/%s/stat", name);
    struct disk disk = {.reads = file_read_integer(path)};
    stpcpy(disk.name, name);
    struct disks *disks = context;
    for (int i = 0; i < DISK_LIMIT; i++) {
        if (disk.reads > disks->busiest[i].reads) {
            struct disk displaced = disks->busiest[i];
            disks->busiest[i] = disk;
            disk = displaced;
        }
    }
    return 0;
}

/* A counter that we could not give up when another program wants it would spoil its counts. */
static bool can_yield(void)
{
    struct holder_finder *finder = NULL;
    struct error ignored;
    bool works = holders_open(&finder, &ignored) == 0;
    holders_close(finder);
    return works;
}

static void offer_traffic(const struct loader *loader)
{
    if (can_yield())
        offer_memory(loader);

    struct disks disks = {0};
    sysfs_each("/sys/block", consider_disk, &disks);
    for (const struct disk *disk = disks.busiest; disk < disks.busiest + DISK_LIMIT && disk->reads;
         disk++)
        offer(loader, TRAFFIC_ENTRIES, "%s-busy duration disk %s", disk->name, disk->name);
    for (const struct disk *disk = disks.busiest; disk < disks.busiest + DISK_LIMIT && disk->reads;
         disk++)
        offer(loader, TRAFFIC_ENTRIES, "%s-requests event disk %s", disk->name, disk->name);
    offer(loader, TRAFFIC_ENTRIES, "page-faults event counter page-faults");
}

static void offer_interrupts(const struct loader *loader)
{
    static const char *const timed[] = {
        "irq-timer duration interrupt timer",
        "irq-ipi duration interrupt ipi",
        "softirq-net duration softirq net_rx,net_tx",
        "softirq-block duration softirq block,irq_poll",
        "softirq-timer duration softirq timer,hrtimer",
        "softirq-sched duration softirq sched,rcu",
        "softirq-tasklet duration softirq tasklet,hi",
    };
    if (!offer(loader, DEFAULT_ENTRIES, "irq-device duration interrupt device")) {
        /* Only then, as /proc/stat is coarse, and dearer to read than all else in the table. */
        offer(loader, DEFAULT_ENTRIES, "user duration mode user");
        offer(loader, DEFAULT_ENTRIES, "kernel duration mode kernel");
        offer(loader, DEFAULT_ENTRIES, "irq duration mode interrupt");
        offer(loader, DEFAULT_ENTRIES, "softirq duration mode softirq");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(timed); i++)
        offer(loader, DEFAULT_ENTRIES, "%s", timed[i]);
}

int conditions_load(struct machine *machine, const char *path, struct command_table *table,
                    struct rotation *rotation, struct error *error)
{
    struct loader loader = {machine, table, rotation};
    if (!path) {
        offer_traffic(&loader);
        offer_interrupts(&loader);
        return table->count ? 0 : FAIL(error, ENOENT, "found nothing to watch; is /proc mounted?");
    }

    int result = command_table_load(table, path, error);
    while (result == 0 && rotation->entry_count < table->count) {
        result = make_entry(&loader, error);
        if (result < 0)
            error_format(error, "%s, line %d: %s", path, table->lines[rotation->entry_count].number,
                         error->message);
    }
    return result;
}

void machine_free(struct machine *machine)
{
    if (machine->interrupts)
        machine->interrupts->type->close(machine->interrupts);
    if (machine->functions)
        machine->functions->type->close(machine->functions);
    modes_free(machine->modes);
}
