/* Sets of CPUs, in the kernel's notation: 0-3,8. A zeroed set is empty. */
#pragma once

#include "base/error.h"

enum {
    CPU_LIMIT = 8192 /* The most that a kernel can be built for. */
};

struct cpus {
    uint64_t words[CPU_LIMIT / 64];
};

static inline bool cpus_has(const struct cpus *cpus, int cpu)
{
    return cpu >= 0 && cpu < CPU_LIMIT && cpus->words[cpu / 64] >> (cpu % 64) & 1;
}

static inline void cpus_add(struct cpus *cpus, int cpu)
{
    cpus->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

/* The first member above `cpu`, or -1. */
int cpus_next(const struct cpus *cpus, int cpu);
int cpus_count(const struct cpus *cpus);
void cpus_intersect(struct cpus *cpus, const struct cpus *other);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_CPU(cpu, cpus) \
    for (int cpu = cpus_next(cpus, -1); cpu >= 0; cpu = cpus_next(cpus, cpu))
/* NOLINTEND(bugprone-macro-parentheses) */

bool cpus_parse(const char *text, struct cpus *cpus);

/* From a file that holds such a list. False, and empty, if there is none. */
bool cpus_read(const char *path, struct cpus *cpus);

void cpus_online(struct cpus *cpus);

/* A list that the user typed. Names the first CPU that is not online. */
int cpus_parse_online(const char *text, struct cpus *cpus, struct error *error);

struct cpus_text {
    char text[256]; /* Ends in "..." if the list is longer. */
};

struct cpus_text cpus_format(const struct cpus *cpus);

/* Of a shared PMU's `owners`, the one that stands for the cluster or package of `cpu`. Or -1. */
int cpus_owner(const struct cpus *owners, int cpu);
