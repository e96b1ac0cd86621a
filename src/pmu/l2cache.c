#include "pmu/l2cache.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define L2CACHE_PMU "l2cache_counters"

enum {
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
