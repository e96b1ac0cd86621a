// SPDX-License-Identifier: MIT OR GPL-2.0
/*
 * A PMU that behaves like Qualcomm's l2cache_counters, for tests: two clusters, each half of the
 * CPUs, with that driver's refusals and tunables. Counts are known functions of time. In each
 * microsecond, cluster C sees C + 1 times:
 *
 *   100 * (serial + 1) transactions of each kind
 *   1,000 tenures, one of each length from 1 to 1,000
 */
#include <linux/module.h>
#include <linux/perf_event.h>

enum {
    CLUSTERS = 2,
    LONGEST_TENURE = 1000,
    LOW_SERIAL = 6
};

static struct pmu pmu;
static unsigned int selected = 1;
static unsigned int low[CLUSTERS] = {10, 30};
static unsigned int mid[CLUSTERS] = {20, 40};

static int owner_of(int cluster)
{
    return cluster * (num_possible_cpus() / CLUSTERS);
}

static int cluster_of(int cpu)
{
    return cpu >= owner_of(1);
}

static u64 rate_of(const struct perf_event *event)
{
    int cluster = cluster_of(event->cpu);
    int serial = event->attr.config >> 1 & 0xf;
    int range = serial - LOW_SERIAL;
    int bounds[] = {0, min_t(int, low[cluster], LONGEST_TENURE),
                    min_t(int, mid[cluster], LONGEST_TENURE), LONGEST_TENURE};
    if (!(event->attr.config & 1))
        return 100 * (serial + 1) * (cluster + 1);
    if (range < 0 || range > 2)
        return 0;
    return max(bounds[range + 1] - bounds[range], 0) * (cluster + 1);
}

static int event_init(struct perf_event *event)
{
    const struct perf_event_attr *asked = &event->attr;
    if (asked->type != event->pmu->type)
        return -ENOENT;
    if (is_sampling_event(event) || event->cpu < 0 || asked->exclude_user ||
        asked->exclude_kernel || asked->exclude_hv || asked->exclude_idle)
        return -EOPNOTSUPP;
    if (event->group_leader != event &&
        event->group_leader->cpu != owner_of(cluster_of(event->cpu)))
        return -EINVAL;
    event->cpu = owner_of(cluster_of(event->cpu));
    return 0;
}

static void event_read(struct perf_event *event)
{
    u64 now_us = ktime_get_ns() / NSEC_PER_USEC;
    u64 before_us = local64_xchg(&event->hw.prev_count, now_us);
    local64_add((now_us - before_us) * rate_of(event), &event->count);
}

static void event_start(struct perf_event *event, int flags)
{
    local64_set(&event->hw.prev_count, ktime_get_ns() / NSEC_PER_USEC);
}

static void event_stop(struct perf_event *event, int flags)
{
    event_read(event);
}

static int event_add(struct perf_event *event, int flags)
{
    event_start(event, flags);
    return 0;
}

static ssize_t show_threshold(const unsigned int *thresholds, char *text)
{
    return sysfs_emit(text, "0x%x\n", selected < CLUSTERS ? thresholds[selected] : 0);
}

static ssize_t store_threshold(unsigned int *thresholds, const char *text, size_t size)
{
    unsigned int value;
    if (kstrtouint(text, 0, &value) || value < 1 || value > INT_MAX)
        return -EINVAL;
    if (selected < CLUSTERS)
        thresholds[selected] = value;
    return size;
}

#define THRESHOLD(name)                                                                      \
    static ssize_t name##_tenure_threshold_show(struct device *device,                       \
                                                struct device_attribute *file, char *text)   \
    {                                                                                        \
        return show_threshold(name, text);                                                   \
    }                                                                                        \
    static ssize_t name##_tenure_threshold_store(                                            \
        struct device *device, struct device_attribute *file, const char *text, size_t size) \
    {                                                                                        \
        return store_threshold(name, text, size);                                            \
    }                                                                                        \
    static DEVICE_ATTR_RW(name##_tenure_threshold)

THRESHOLD(low);
THRESHOLD(mid);

static ssize_t which_cluster_tenure_show(struct device *device, struct device_attribute *file,
                                         char *text)
{
    return sysfs_emit(text, "0x%x\n", selected);
}

/* As in the driver, a value that is refused stays stored. */
static ssize_t which_cluster_tenure_store(struct device *device, struct device_attribute *file,
                                          const char *text, size_t size)
{
    return kstrtouint(text, 0, &selected) || selected >= CLUSTERS ? -EINVAL : size;
}
static DEVICE_ATTR_RW(which_cluster_tenure);

static ssize_t cpumask_show(struct device *device, struct device_attribute *file, char *text)
{
    return sysfs_emit(text, "%d,%d\n", owner_of(0), owner_of(1));
}
static DEVICE_ATTR_RO(cpumask);

static ssize_t show_event(struct device *device, struct device_attribute *file, char *text)
{
    return sysfs_emit(text, "event=0x%02llx\n",
                      container_of(file, struct perf_pmu_events_attr, attr)->id);
}

PMU_FORMAT_ATTR(event, "config:0-9");

static struct attribute *formats[] = {&format_attr_event.attr, NULL};

static struct attribute *events[] = {
    PMU_EVENT_ATTR_ID(cycles, show_event, 0x00),
    PMU_EVENT_ATTR_ID(ddr_write, show_event, 0x22),
    PMU_EVENT_ATTR_ID(ddr_read, show_event, 0x44),
    PMU_EVENT_ATTR_ID(snoop_read, show_event, 0x66),
    PMU_EVENT_ATTR_ID(acp_write, show_event, 0x88),
    PMU_EVENT_ATTR_ID(low_range_occur, show_event, 0x4d),
    PMU_EVENT_ATTR_ID(mid_range_occur, show_event, 0xcf),
    PMU_EVENT_ATTR_ID(high_range_occur, show_event, 0x151),
    NULL,
};

static struct attribute *settings[] = {
    &dev_attr_cpumask.attr,
    &dev_attr_which_cluster_tenure.attr,
    &dev_attr_low_tenure_threshold.attr,
    &dev_attr_mid_tenure_threshold.attr,
    NULL,
};

static const struct attribute_group *folders[] = {
    &(const struct attribute_group){.name = "format", .attrs = formats},
    &(const struct attribute_group){.name = "events", .attrs = events},
    &(const struct attribute_group){.attrs = settings},
    NULL,
};

static int __init load(void)
{
    if (num_possible_cpus() < CLUSTERS)
        return -ENODEV;
    pmu = (struct pmu){
        .module = THIS_MODULE,
        .task_ctx_nr = perf_invalid_context,
        .attr_groups = folders,
        .event_init = event_init,
        .add = event_add,
        .del = event_stop,
        .start = event_start,
        .stop = event_stop,
        .read = event_read,
    };
    return perf_pmu_register(&pmu, "l2cache_counters", -1);
}

static void __exit unload(void)
{
    perf_pmu_unregister(&pmu);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("A stand-in for Qualcomm's L2 cache PMU, for Sojourn's tests");
MODULE_LICENSE("Dual MIT/GPL");
