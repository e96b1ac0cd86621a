/*
 * The journal is the segment of `sojourn` itself: what it ran, what it saw in /proc, and the
 * segments of processes that have ended. With the live segments beside it, it holds everything
 * that a report needs, so `sojourn recover` and `sojourn run` make theirs the same way.
 */
#pragma once

#include "linux/cpu_times.h"
#include "segment/layout.h"

#define JOURNAL_NAME "journal"

/* Instants are on CLOCK_MONOTONIC, and 0 until they have come. */
struct run_record {
    struct record head;
    uint32_t command;   /* A text, as is the next. */
    uint32_t save_path; /* Absolute. */
    int64_t pid;        /* 0 if there is no target. */
    int64_t attached;   /* It was running already, and its figures count from `started`. */
    int64_t rank;
    int64_t ranks;
    uint32_t job;         /* A text. */
    uint32_t unjournaled; /* A text, or 0: what is only in the memory of `sojourn`. */
    int64_t cpus;
    int64_t started_unix_ns;
    struct task_sample started; /* The program's main thread, just before exec. */
    int64_t polled_ns;
    int64_t ended_ns;
    int64_t exit_code;
    int64_t signal;
    int64_t family_cpu_ns;
    struct stolen_time stolen_at_start;
    struct stolen_time stolen_at_end;
};

struct watched_process {
    struct record head;
    uint32_t command; /* A text: the arguments, each ended by NUL. */
    uint32_t title;   /* The same, as they were last read. A server may write over them. */
    int64_t pid;
    int64_t own_pid; /* As in its segments; see task_own_id. */
    int64_t pid_namespace;
    int64_t parent_pid;
    int64_t born_tick;
    int64_t born_ns;
    char name[TASK_NAME_BYTES];
    int64_t seen_ns;        /* Last alive. */
    int64_t gone_ns;        /* First found to have ended. */
    int64_t cpu_ns;         /* Of all the threads that it has had. */
    int64_t first_cpu_ns;   /* Its part from before we attached. */
    int64_t cpu_final;      /* Whether that was read from the zombie. */
    int64_t folded_threads; /* Ended ones whose records were used again, and their totals. */
    struct task_sample folded;
};

struct watched_thread {
    struct record head;
    uint32_t process;
    int64_t tid;
    int64_t born_ns;
    char name[TASK_NAME_BYTES];
    struct task_sample previous;
    struct task_sample latest;
    int64_t gone_ns;
    int64_t own_tid;
    int64_t final;            /* Whether `latest` was read from the zombie. */
    struct task_sample first; /* Its totals when we attached; zero if it was born later. */
};

struct archived_record {
    struct record head;
    int64_t size;
    char bytes[];
};
