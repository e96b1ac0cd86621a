/* The PMUs that sysfs describes. SOJOURN_SYSFS replaces /sys. Uses no heap. */
#pragma once

#include "base/macros.h"

enum {
    PMU_NAME_BYTES = 64,
    EVENT_NAME_BYTES = 256,
};

struct sysfs_path {
    char text[640]; /* Empty if it would not fit. */
};

struct sysfs_path sysfs_path(const char *format, ...) PRINTF_LIKE(1, 2);

/* A file in the folder of a PMU. */
struct sysfs_path sysfs_pmu_path(const char *pmu, const char *format, ...) PRINTF_LIKE(2, 3);

bool sysfs_pmu_has(const char *pmu, const char *file);

/* A result other than 0 ends the walk, and is returned by it. */
typedef int name_visitor(void *context, const char *name);

/* Visits the names in a folder, in no order. One that cannot be read is empty. */
int sysfs_each(const char *folder, name_visitor *visit, void *context);

/* Visits the PMUs, in the order of their names and numbers. */
int sysfs_each_pmu(name_visitor *visit, void *context);

/* Finds an entry of a PMU's `events` or `format` folder, whatever its case. */
bool sysfs_find(const char *pmu, const char *folder, const char *name,
                char found[EVENT_NAME_BYTES]);

/* Whether an entry of `events` is an event, and not its scale or the like. */
bool sysfs_is_event(const char *entry);

/* Whether the user's word means this PMU: `imc` and `uncore_imc_*` both mean uncore_imc_0. */
bool sysfs_pmu_matches(const char *pmu, const char *word);

/* The PMUs of the CPUs' cores. There are several where the cores are of several kinds. */
struct core_pmus {
    size_t count;
    char names[4][PMU_NAME_BYTES];
};

void sysfs_core_pmus(struct core_pmus *cores);
