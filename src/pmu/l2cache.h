/* All that is special to Qualcomm's l2cache_counters PMU. */
#pragma once

#include "pmu/event.h"

/* Refuses what the driver would take and then misread. Events of other PMUs pass. */
int l2cache_check(const struct pmu_event *event, struct error *error);

/* Its group, serial number and enable bit in words. False for an event of another PMU. */
bool l2cache_describe(const struct pmu_event *event, char *text, size_t size);

/* The three events whose ranges the thresholds set. */
extern const char *const tenure_events[3];

enum {
    TENURE_CLUSTERS = 2 /* All that the driver can select. */
};

/* Thresholds that are asked for, and while they are set, those that were there before. */
struct tenure {
    int64_t low;
    int64_t mid;
    bool selected;
    int lock;
    int64_t old_selection;
    struct {
        bool changed;
        int64_t low;
        int64_t mid;
    } old[TENURE_CLUSTERS];
};

/* From "LOW,MID". Fails too if the machine has no such PMU. */
int tenure_parse(const char *text, struct tenure *tenure, struct error *error);

/* Sets the thresholds on the clusters of `cpus`. Call tenure_restore whether or not it fails. */
int tenure_apply(struct tenure *tenure, const struct cpus *cpus, struct error *error);
int tenure_restore(struct tenure *tenure, struct error *error);

/* The tenures that an event counts, in words. False if it is none of the three. */
bool tenure_describe(const struct tenure *tenure, const struct pmu_event *event, char *text,
                     size_t size);
