/* All that is special to Qualcomm's l2cache_counters PMU. */
#pragma once

#include "pmu/event.h"

/* Refuses what the driver would take and then misread. Events of other PMUs pass. */
int l2cache_check(const struct pmu_event *event, struct error *error);

/* Its group, serial number and enable bit in words. False for an event of another PMU. */
bool l2cache_describe(const struct pmu_event *event, char *text, size_t size);
