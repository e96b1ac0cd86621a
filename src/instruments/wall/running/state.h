/* What the files behind inside.h share. */
#pragma once

#include "instruments/sampling/stream.h"
#include "instruments/wall/inside.h"
#include "instruments/wall/running/live_segment.h"
#include "instruments/wall/running/rights.h"

#include <pthread.h>
#include <sys/stat.h>

/* Between searches of the folder for segments: far less than a process's slots last. */
#define SEARCH_GAP_NS (4 * NS_PER_MS)

struct running_process {
    int64_t pid;
    int64_t own_pid; /* Another in a pid namespace below ours, as are its tids then. */
    int64_t born_tick;
    int64_t pid_namespace;
    struct live_segment segment;
    int64_t segment_ns; /* When that was made. */
    struct map tids;    /* In such a namespace: by (tid, 0) its own, and by (0, its own) the tid. */

    int64_t followed_ns;
    int64_t first_cpu_ns; /* At the first check since its timers' last sample. Or UNKNOWN. */
    int64_t next_check_ns;
    bool needs_perf; /* It works, and has no timer. */
    bool is_silent;  /* Its timers should run, but give no samples. */
    bool tried_perf;
    char *perf_failure;
};

struct running_thread {
    int64_t pid;
    int64_t tid;
    int64_t credit_ns;  /* CPU time that no stack stands for yet. */
    int64_t counted_ns; /* Its CPU clock, as far as perf's samples account for it. Or UNKNOWN. */
    int64_t next_reading_ns;
};

/* A segment in the commons. */
struct commons_tenant {
    int64_t own_pid; /* UNKNOWN until it is published. */
    int64_t made_ns;
};

enum perf_phase {
    PERF_COLD,
    PERF_WARMING,
    PERF_READY,
    PERF_FAILED
};

struct inside {
    struct session *session;
    int64_t period_ns;
    struct walk *walk;
    cpu_sample_taker *take;
    void *take_context;

    ARRAY(struct running_process) processes;
    struct map index_of_pid;
    size_t namespaced; /* How many of them have an own pid that differs. */
    ARRAY(struct running_thread) threads;
    struct map index_of_tid;

    bool launched;
    const char *timers_refusal;
    struct stat folder_status;
    int64_t next_search_ns;
    int64_t searched_ns;
    int64_t search_until_ns; /* Until then the folder is searched whether it has changed or not. */
    int commons;
    ARRAY(struct commons_tenant) tenants;

    enum perf_right perf_right;
    int64_t first_drain_ns;
    int64_t next_check_ns;
    enum perf_phase perf_phase;
    pthread_t warmer;
    int warming_event;
    bool warm;
    struct error perf_error;
    struct stream stream;
    ARRAY(size_t) threads_to_read;
    struct error why_not;
};

struct running_process *running_process_of(const struct inside *inside, int64_t pid);

/* NULL without memory. */
struct running_thread *running_thread_of(struct inside *inside, int64_t pid, int64_t tid);

/* The weight of a stack taken now, after `cpu_ns` more; 0 if it is too soon for another. */
int64_t running_thread_weight(const struct inside *inside, struct running_thread *thread,
                              int64_t cpu_ns);

/* The thread's record in its process's segment, or NULL. */
const struct thread_record *running_record(struct running_process *process, int64_t tid);

/* The offset of the thread's innermost open region, read from the process's memory. Or 0. */
uint32_t running_region(const struct running_process *process, const struct thread_record *record);

/* Sets its state, cause and object. */
void cpu_sample_describe(struct cpu_sample *sample, const struct thread_activity *activity);

/* Gives their segments to the processes that have made one. */
void find_segments(struct inside *inside, int64_t now_ns);

void perf_source_drain(struct inside *inside, int64_t now_ns);
void perf_source_close(struct inside *inside);
