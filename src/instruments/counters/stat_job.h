/* What `sojourn stat` does: a session for each run, with the counters as its one instrument. */
#pragma once

#include "instruments/counters/counting.h"
#include "pmu/l2cache.h"
#include "render/text/stat.h"
#include "session/output.h"

struct stat_settings {
    struct output output;
    struct texts events;
    const char *cpus;
    const char *processes;
    const char *threads;
    const char *separator;
    const char *tenure;
    int64_t interval_ms;
    int64_t interval_count;
    int64_t timeout_ms;
    int64_t delay_ms;
    int64_t runs;
    int64_t detail;
    bool all_cpus;
    bool splits[SPLIT_COUNT];
    bool all_user;
    bool all_kernel;
    bool no_merge;
    bool no_inherit;
    bool json_lines;
    bool append;
    bool big_numbers;
    bool plain_numbers;
};

extern const struct option_spec stat_options[];

struct stat_job {
    char **command;        /* Its first word is NULL if there is none. */
    struct thread_ids ids; /* From -p or -t. */
    bool ids_are_processes;
    char *subject;       /* What the title says was counted. */
    int64_t runs;        /* 0 is until interrupted, each reported alone. */
    int64_t interval_ns; /* Or 0, as are the next three. */
    int64_t interval_limit;
    int64_t timeout_ns;
    int64_t delay_ns;
    bool append;
    bool plain_numbers;
    bool has_tenure;
    struct tenure tenure;
    struct stat_layout layout;
    struct counting counting;
    struct output output;
    struct profile profile;

    /* What the runs have come to. */
    int64_t runs_done;
    int64_t parts_printed; /* Intervals, or the runs of -r 0. */
    struct average user_ns;
    struct average system_ns;
    bool interrupted;
    int64_t failed_runs;
    int64_t last_failed_run; /* Counted from 1. */
    int failed_status;
};

/* Whether or not it fails, call stat_free. */
int stat_plan(struct stat_job *job, const struct stat_settings *settings, char **command,
              struct error *error);
void stat_free(struct stat_job *job);

/* Has the count follow the threads that `ids` stand for now. False without memory. */
bool stat_list_threads(struct stat_job *job);

/* Returns the status to exit with. */
int stat_run(struct stat_job *job);

/* The rest is in stat_print.c. */
int stat_open_output(struct stat_job *job, int64_t pid, struct error *error);

/* Each moves the counts to the profile. In perf's layouts the first two print at once. */
void stat_report_interval(struct stat_job *job, int64_t end_ns);
void stat_report_run(struct stat_job *job);
int stat_report(struct stat_job *job, struct error *error);
