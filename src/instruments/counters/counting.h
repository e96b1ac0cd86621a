/*
 * Counting events in a program, in threads or on CPUs, as `sojourn stat` does.
 *
 * A row is one line of the report: an event, perhaps for one CPU, cluster or thread. Its probes are
 * the open descriptors whose counts it sums. The rows are planned once. Each run opens the probes,
 * takes their counts at the end of each interval or at its own, and closes them.
 */
#pragma once

#include "model/profile.h"
#include "pmu/open.h"

#include <sys/resource.h>

enum counting_split {
    SPLIT_NONE,
    SPLIT_CPUS,
    SPLIT_CORES,
    SPLIT_CLUSTERS,
    SPLIT_DIES,
    SPLIT_SOCKETS,
    SPLIT_THREADS,
    SPLIT_COUNT
};

/* As in --per-core. NULL for the first two. */
extern const char *const counting_split_names[SPLIT_COUNT];

struct thread_ids {
    int *items;
    size_t count;
    size_t capacity;
};

/* Each adds what is not there yet. False without memory. */
bool thread_ids_add(struct thread_ids *threads, int64_t tid);
bool thread_ids_add_process(struct thread_ids *threads, int pid);

/* The mean of repeated figures, and their spread. A zeroed one has seen none. */
struct average {
    int64_t count;
    long double mean; /* Wide enough for any 64-bit count. */
    long double squares;
};

void average_add(struct average *average, long double figure);

/* The standard error of the mean; NaN for fewer than two figures. */
double average_error(const struct average *average);

struct counting_row {
    const struct pmu_event *event; /* The first of its instances. */
    int instances;
    int cpu;        /* -1 if summed over CPUs. */
    int cpu_count;  /* Of the CPUs on which it is opened. */
    int tid;        /* 0 if summed over threads. */
    char place[32]; /* The name of its core, thread or the like; or empty. */
    bool on_cpus;   /* Else it follows tasks. */
    bool by_usage;  /* Taken from getrusage. */
    char *problem;  /* Why it cannot be counted, or NULL. */
    struct average value;
    struct average raw;
    struct average enabled_ns;
    struct average running_ns;
};

/* Alike for the rows that count in the same place. It fits 24 bits. */
static inline uint64_t counting_row_place(const struct counting_row *row)
{
    return row->tid ? CPU_LIMIT + row->tid : row->cpu + 1;
}

struct counting_probe {
    struct pmu_event *event;
    size_t row;
    int cpu; /* -1 to follow a task. */
    int descriptor;
    int tid;         /* With SPLIT_THREADS; else 0. */
    bool starts_now; /* It leads its group, and no exec will start it. */
    struct event_reading taken;
};

struct counting {
    /* Set these, and zero the rest. */
    struct event_list events;
    struct cpus cpus;          /* To count on; for tasks, those whose shared PMUs are counted. */
    struct thread_ids threads; /* To follow. Unless they are split, they may change between runs. */
    bool system_wide;
    bool inherit;
    bool keep_instances; /* Each PMU of an event gets a row. */
    bool whole_command;  /* A command is counted with no intervals, so its rusage applies. */
    enum counting_split split;

    ARRAY(struct counting_row) rows;
    ARRAY(struct counting_probe) plan; /* Those that follow tasks stand for one in each thread. */
    ARRAY(struct counting_probe) probes;
    struct average elapsed_ns;
    int64_t taken_ticks;
};

int counting_plan(struct counting *counting, struct error *error);

/* An event that the machine lacks is no failure, but a row with a problem. */
int counting_open(struct counting *counting, bool on_exec, struct error *error);
void counting_start(struct counting *counting);
void counting_stop(struct counting *counting);

/* Adds what was counted since the last time to the rows' averages. `usage` is the command's, or
 * NULL. */
void counting_take(struct counting *counting, int64_t elapsed_ns, const struct rusage *usage);

void counting_close(struct counting *counting);

/* Adds a counter for each row to the profile, in their order, and clears the averages. */
void counting_report(struct counting *counting, int64_t interval_end_ns, struct profile *profile);

/* Says which events are missing and why, and which were counted otherwise than asked. */
void counting_explain(const struct counting *counting, struct profile *profile);

void counting_free(struct counting *counting);

/* Fills in the metrics of `counters`, which has one for each row. In counting_metrics.c. */
void counting_derive(const struct counting *counting, struct counter *counters,
                     struct profile *profile);
