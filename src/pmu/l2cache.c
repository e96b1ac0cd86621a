#include "pmu/l2cache.h"

#include "base/file.h"
#include "base/number.h"
#include "pmu/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define L2CACHE_PMU "l2cache_counters"

/* The first of these files chooses the cluster that the other two address. */
#define SELECTION "which_cluster_tenure"
#define LOW_THRESHOLD "low_tenure_threshold"
#define MID_THRESHOLD "mid_tenure_threshold"

enum {
    LOW_RANGE_SERIAL = 6,
    MID_RANGE_SERIAL = 7,
    LAST_SERIAL = 8
};

struct fields {
    bool tenure; /* Else it counts transactions. */
    unsigned serial;
    unsigned enable_bit;
};

static bool decode(const struct pmu_event *event, struct fields *fields)
{
    uint64_t config = event->attributes.config;
    *fields = (struct fields){config & 1, config >> 1 & 0xf, config >> 5 & 0x1f};
    return strcmp(event->pmu, L2CACHE_PMU) == 0;
}

int l2cache_check(const struct pmu_event *event, struct error *error)
{
    struct fields fields;
    if (!decode(event, &fields) || fields.serial <= LAST_SERIAL)
        return 0;
    return FAIL(error, EINVAL,
                "'%s' names the counter with serial number %u (bits 1-4 of event), but " L2CACHE_PMU
                " has only 0 to %d",
                event->name, fields.serial, LAST_SERIAL);
}

bool l2cache_describe(const struct pmu_event *event, char *text, size_t size)
{
    struct fields fields;
    if (!decode(event, &fields))
        return false;
    snprintf(text, size, "%s group, serial %u, enable bit %u",
             fields.tenure ? "tenure" : "transaction", fields.serial, fields.enable_bit);
    return true;
}

const char *const tenure_events[3] = {
    L2CACHE_PMU "/low_range_occur/",
    L2CACHE_PMU "/mid_range_occur/",
    L2CACHE_PMU "/high_range_occur/",
};

int tenure_parse(const char *text, struct tenure *tenure, struct error *error)
{
    char low[EVENT_NAME_BYTES];
    uint64_t values[2];
    const char *comma = strchr(text, ',');
    snprintf(low, sizeof(low), "%.*s", (int)strcspn(text, ","), text);
    if (!comma || !terms_parse_number(low, &values[0]) ||
        !terms_parse_number(comma + 1 + strspn(comma + 1, " "), &values[1]) || !values[0] ||
        values[0] > INT_MAX || values[1] > INT_MAX)
        return FAIL(error, EINVAL, "--tenure takes LOW,MID, each from 1 to %d, not '%s'", INT_MAX,
                    text);

    *tenure = (struct tenure){(int64_t)values[0], (int64_t)values[1], .lock = -1};
    if (tenure->low >= tenure->mid)
        return FAIL(error, EINVAL, "in --tenure %s, LOW must be below MID", text);
    if (!sysfs_pmu_has(L2CACHE_PMU, SELECTION))
        return FAIL(error, ENODEV,
                    "--tenure needs the PMU " L2CACHE_PMU ", which this machine lacks");
    return 0;
}

static int read_setting(const char *file, int64_t *value, struct error *error)
{
    char text[32];
    uint64_t number;
    struct sysfs_path path = sysfs_pmu_path(L2CACHE_PMU, "%s", file);
    if (file_read_line(path.text, text, sizeof(text)) <= 0 || !terms_parse_number(text, &number))
        return FAIL(error, EIO, "cannot read a number from %s", path.text);
    *value = (int64_t)number;
    return 0;
}

static int write_setting(const char *file, int64_t value, struct error *error)
{
    struct sysfs_path path = sysfs_pmu_path(L2CACHE_PMU, "%s", file);
    struct figure number = format_integer(value);
    int descriptor = open(path.text, O_WRONLY | O_TRUNC | O_CLOEXEC);
    int code = descriptor < 0 || dprintf(descriptor, "%s\n", number.text) < 0 ? errno : 0;
    if (descriptor >= 0)
        close(descriptor);
    if (!code)
        return 0;
    return FAIL(error, code, "cannot write %s to %s: %s%s", number.text, path.text, strerror(code),
                code == EACCES ? "; --tenure needs root" : "");
}

/* The driver's number for the cluster of `owner`, which the topology has under one of two names. */
static int cluster_number(const struct cpus *owners, int owner)
{
    static const char *const files[] = {"cluster_id", "physical_package_id"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        unsigned seen = 0;
        int64_t own = UNKNOWN;
        FOR_EACH_CPU(cpu, owners) {
            int64_t id = file_read_integer(
                sysfs_path("devices/system/cpu/cpu%d/topology/%s", cpu, files[i]).text);
            seen |= id >= 0 && id < TENURE_CLUSTERS ? 1U << id : 0;
            own = cpu == owner ? id : own;
        }
        if (__builtin_popcount(seen) == cpus_count(owners))
            return (int)own;
    }

    int number = 0;
    FOR_EACH_CPU(cpu, owners)
        number += cpu < owner;
    return number;
}

static int apply_to(struct tenure *tenure, int cluster, struct error *error)
{
    if (cluster >= TENURE_CLUSTERS)
        return FAIL(error, ERANGE,
                    SELECTION " reaches only the first %d clusters; choose them with -C",
                    TENURE_CLUSTERS);
    if (tenure->old[cluster].changed)
        return 0;

    int result = write_setting(SELECTION, cluster, error);
    tenure->selected |= result == 0;
    if (result < 0 || read_setting(LOW_THRESHOLD, &tenure->old[cluster].low, error) < 0 ||
        read_setting(MID_THRESHOLD, &tenure->old[cluster].mid, error) < 0)
        return -EIO;
    result = write_setting(LOW_THRESHOLD, tenure->low, error);
    tenure->old[cluster].changed = result == 0;
    return result < 0 ? result : write_setting(MID_THRESHOLD, tenure->mid, error);
}

int tenure_apply(struct tenure *tenure, const struct cpus *cpus, struct error *error)
{
    /* A second run would take our thresholds for the old ones, and put them back for good. */
    tenure->lock = open(sysfs_pmu_path(L2CACHE_PMU, SELECTION).text, O_RDONLY | O_CLOEXEC);
    if (tenure->lock >= 0 && flock(tenure->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return FAIL(error, EBUSY,
                    "another `sojourn stat --tenure` has set the thresholds; wait for its end");
    struct cpus owners;
    if (!cpus_read(sysfs_pmu_path(L2CACHE_PMU, "cpumask").text, &owners))
        return FAIL(error, EIO, L2CACHE_PMU " has no cpumask");

    int result = read_setting(SELECTION, &tenure->old_selection, error);
    FOR_EACH_CPU(cpu, cpus) {
        if (result == 0)
            result = apply_to(tenure, cluster_number(&owners, cpus_owner(&owners, cpu)), error);
    }
    return result;
}

int tenure_restore(struct tenure *tenure, struct error *error)
{
    bool failed = false;
    for (int cluster = 0; cluster < TENURE_CLUSTERS; cluster++) {
        if (!tenure->old[cluster].changed)
            continue;
        if (write_setting(SELECTION, cluster, error) < 0) {
            failed = true;
            continue;
        }
        failed |= write_setting(LOW_THRESHOLD, tenure->old[cluster].low, error) < 0;
        failed |= write_setting(MID_THRESHOLD, tenure->old[cluster].mid, error) < 0;
    }

    /* The driver keeps even a selection that it refuses, so such a one is restored all the same. */
    if (tenure->selected && write_setting(SELECTION, tenure->old_selection, error) < 0)
        failed |= tenure->old_selection < TENURE_CLUSTERS;
    if (tenure->lock >= 0)
        close(tenure->lock);
    *tenure = (struct tenure){tenure->low, tenure->mid, .lock = -1};
    return failed ? -EIO : 0;
}

bool tenure_describe(const struct tenure *tenure, const struct pmu_event *event, char *text,
                     size_t size)
{
    struct fields fields;
    if (!decode(event, &fields) || !fields.tenure || fields.serial < LOW_RANGE_SERIAL)
        return false;

    if (fields.serial == LOW_RANGE_SERIAL)
        snprintf(text, size, "up to %s", format_integer(tenure->low).text);
    else if (fields.serial == MID_RANGE_SERIAL)
        snprintf(text, size, "%s to %s", format_integer(tenure->low).text,
                 format_integer(tenure->mid).text);
    else
        snprintf(text, size, "over %s", format_integer(tenure->mid).text);
    return true;
}
