#include "pmu/event.h"

#include "base/file.h"
#include "base/text.h"
#include "pmu/l2cache.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <string.h>

void event_begin(struct pmu_event *event, const struct resolution *resolution, const char *pmu)
{
    *event = (struct pmu_event){.index = resolution->index, .group = resolution->group, .scale = 1};
    text_copy(event->name, sizeof(event->name), resolution->typed);
    text_copy(event->pmu, sizeof(event->pmu), pmu);
}

int event_begin_on(struct pmu_event *event, const struct resolution *resolution, const char *pmu)
{
    event_begin(event, resolution, pmu);
    struct sysfs_path path = sysfs_pmu_path(pmu, "type");
    int64_t type = file_read_integer(path.text);
    if (type < 0 || type > UINT32_MAX)
        return FAIL(resolution->error, EIO, "%s does not hold the number of a PMU", path.text);

    event->attributes.type = (uint32_t)type;
    event->on_core = strcmp(pmu, "cpu") == 0 || sysfs_pmu_has(pmu, "cpus");
    if (!event->on_core && cpus_read(sysfs_pmu_path(pmu, "cpumask").text, &event->cpus))
        event->scope = SCOPE_SHARED;
    if (event->on_core && sysfs_pmu_has(pmu, "cpus")) {
        struct core_pmus cores;
        sysfs_core_pmus(&cores);
        cpus_read(sysfs_pmu_path(pmu, "cpus").text, &event->cpus);
        event->scope = cores.count > 1 ? SCOPE_HYBRID : SCOPE_ANY;
    }
    return 0;
}

void event_apply_modifiers(struct pmu_event *event, const char *letters)
{
    struct perf_event_attr *attributes = &event->attributes;
    if (strpbrk(letters, "ukh")) {
        event->modes_given = true;
        attributes->exclude_user = !strchr(letters, 'u');
        attributes->exclude_kernel = !strchr(letters, 'k');
        attributes->exclude_hv = !strchr(letters, 'h');
    }

    if (strpbrk(letters, "GH")) {
        attributes->exclude_guest = !strchr(letters, 'G');
        attributes->exclude_host = !strchr(letters, 'H');
    }
    attributes->exclude_idle |= strchr(letters, 'I') != NULL;
    attributes->pinned |= strchr(letters, 'D') != NULL;
    attributes->exclusive |= strchr(letters, 'e') != NULL;
    event->weak |= strchr(letters, 'W') != NULL;
    /* p, P, S and b choose how to sample or to collect, and change no count. */
}

int event_emit(struct pmu_event *event, struct resolution *resolution)
{
    int result = resolution->terms ? terms_apply(event, resolution->terms, resolution) : 0;
    if (result == 0)
        result = l2cache_check(event, resolution->error);
    if (result < 0)
        return result;

    char letters[EVENT_NAME_BYTES];
    snprintf(letters, sizeof(letters), "%s%s", resolution->modifiers, resolution->group_modifiers);
    event_apply_modifiers(event, letters);
    resolution->instances++;
    return resolution->visit ? resolution->visit(resolution->context, event) : 0;
}

int event_emit_on_cores(struct resolution *resolution, uint32_t type, uint64_t config,
                        const char *only)
{
    struct core_pmus cores;
    struct pmu_event event;
    sysfs_core_pmus(&cores);
    if (cores.count <= 1) {
        event_begin(&event, resolution, cores.count ? cores.names[0] : "cpu");
        event.on_core = true;
        event.attributes.type = type;
        event.attributes.config = config;
        return event_emit(&event, resolution);
    }

    int result = 0;
    for (size_t i = 0; i < cores.count && !result; i++) {
        if (only && strcmp(only, cores.names[i]) != 0)
            continue;
        if (event_begin_on(&event, resolution, cores.names[i]) < 0)
            return -EIO;
        event.attributes.config = config;
        if (type != PERF_TYPE_RAW) {
            event.attributes.config |= (uint64_t)event.attributes.type << 32;
            event.attributes.type = type;
        }
        result = event_emit(&event, resolution);
    }
    return result;
}

struct appending {
    struct event_list *list;
    int first_index;
    int last_group;
    struct error *error;
};

static int append(void *context, const struct pmu_event *event)
{
    struct appending *appending = context;
    struct pmu_event *copy = ARRAY_PUSH(appending->list);
    if (!copy)
        return FAIL(appending->error, ENOMEM, "out of memory");
    *copy = *event;
    copy->index += appending->first_index;
    copy->group += event->group ? appending->last_group : 0;
    return 0;
}

int event_list_add(struct event_list *list, const char *text, struct error *error)
{
    struct appending appending = {.list = list, .error = error};
    size_t count = list->count;
    FOR_EACH(event, list) {
        appending.first_index = event->index + 1;
        appending.last_group = event->group ? event->group : appending.last_group;
    }

    int result = event_parse(text, append, &appending, error);
    if (result < 0)
        list->count = count;
    return result;
}

void event_cpus(const struct pmu_event *event, const struct cpus *wanted, struct cpus *cpus)
{
    if (event->scope != SCOPE_SHARED) {
        *cpus = *wanted;
        if (event->scope == SCOPE_HYBRID)
            cpus_intersect(cpus, &event->cpus);
        return;
    }

    /* Owners first: where all are wanted, no topology need be read. */
    *cpus = event->cpus;
    cpus_intersect(cpus, wanted);
    FOR_EACH_CPU(cpu, wanted) {
        if (memcmp(cpus, &event->cpus, sizeof(*cpus)) == 0)
            return;
        cpus_add(cpus, cpus_owner(&event->cpus, cpu));
    }
}
