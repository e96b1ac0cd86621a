/*
 * A segment is one process's live data: a header, then a log of records that only grows.
 *
 * Records name each other by offset. A record is appended under the process's lock, gets its kind
 * once it is filled in, and is then updated in place by one thread. The writer may die between any
 * two stores, so every state on the way must be readable: readers copy once and never retry.
 *
 * The writer keeps its pointers in private memory and takes no address from here, so a program
 * that scribbles on its segment spoils its figures and nothing else. Readers check every offset.
 *
 * Segments are internal: only the build that wrote one reads it.
 */
#pragma once

#include "base/buckets.h"
#include "base/clock.h"
#include "base/state.h"
#include "linux/task.h"

#define SEGMENT_MAGIC UINT64_C(0x31746e6d67536a53) /* "SjSgmnt1" */

/* Names the folder in which processes under `sojourn run` put their segments. */
#define SESSION_VARIABLE "SOJOURN_SESSION"

/* How many seccomp filters `sojourn` itself is under, if any. */
#define FILTERS_VARIABLE "SOJOURN_FILTERS"

enum {
    SEGMENT_LINE_BYTES = 64, /* Records never share a cache line. */
    RECORD_LIMIT_BYTES = UINT16_MAX * SEGMENT_LINE_BYTES,
    NAME_LIMIT_BYTES = 1024,
    SEGMENT_ANNEX_BYTES = 4 << 20, /* Past the log, and no part of any copy: see sampling.h. */
};

enum record_kind {
    RECORD_UNFINISHED,
    RECORD_TEXT,
    RECORD_NAME,
    RECORD_THREAD,
    RECORD_REGION,
    RECORD_BUCKETS,
    RECORD_REAPED,
    /* Only in the journal of `sojourn run`; see session/journal.h. */
    RECORD_RUN,
    RECORD_WATCHED_PROCESS,
    RECORD_WATCHED_THREAD,
    RECORD_ARCHIVED,
    /* In the journal too; see stacks/records.h. */
    RECORD_CODE_FILE,
    RECORD_FRAME,
    RECORD_STACKS,
    RECORD_STACKS_NOTICE,
    /* And instruments/wall/records.h. */
    RECORD_WALL_SAMPLING,
    RECORD_WALL_ACTOR,
    RECORD_WALL_TALLY,
    RECORD_WALL_SPANS,
    /* Instruments. */
    RECORD_LOCK,
    RECORD_LOCK_HISTOGRAM,
    RECORD_LOCK_TRACE,
    RECORD_LOCK_NAME,
    RECORD_LOCK_WAITER,
    RECORD_KERNEL_WATCH,
    RECORD_KERNEL_LOCK,
    RECORD_MODULE,
    RECORD_RING,
    RECORD_COLLECTION,
    RECORD_PAUSES,
    RECORD_GC_LABEL,
    RECORD_GC_WARNING,
    RECORD_METRIC,
    RECORD_TALLY,
    RECORD_WAKERS,
    RECORD_MPI,
    RECORD_CPU_SAMPLER,
    RECORD_CPU_SAMPLES,
};

/* Identifier, what was dropped, and the remedy. */
#define SEGMENT_DROPS(X)                                                                           \
    X(NO_SPACE, "records for which there was no memory",                                           \
      "free space in /dev/shm, or set SOJOURN_TMPDIR to a roomier tmpfs")                          \
    X(UNMATCHED_STOP, "stops without a start", "stop a timer in the thread that started it, once") \
    X(BAD_NAME, "timer calls with a bad name or handle", "use names of 1 to 1,024 bytes")          \
    X(TOO_MANY_NAMES, "timer calls past the limit of 1,048,575 names",                             \
      "keep step numbers and other data out of names")                                             \
    X(TOO_MANY_REGIONS, "timer calls past the limit of 2,097,152 regions in a process",            \
      "keep step numbers and other data out of names")                                             \
    X(TOO_MANY_EVENTS, "events past the limit of 32 in a list and 128 in a process",               \
      "count the others in another run")                                                           \
    X(TOO_DEEP, "timer calls past the limit of 1,024 nested regions",                              \
      "look for a start without a stop, or time mutual recursion at its entry")                    \
    X(TOO_MANY_COLLECTIONS, "records of garbage collections past a process's limit",               \
      "raise SOJOURN_GC_LIMIT; their time is still counted as gc")                                 \
    X(TOO_MANY_PAUSES, "lengths of single GC pauses past a process's limit",                       \
      "raise SOJOURN_GC_LIMIT; their time is still counted")                                       \
    X(TOO_MANY_CAUSES, "causes of collections past the limit of 1,024",                            \
      "keep numbers out of the causes given to sj_gc_begin")                                       \
    X(UNHEARD_PROCESS, "processes whose collections could not be printed as they ended",           \
      "set SOJOURN_TMPDIR to a tmpfs that they can write in")                                      \
    X(LOCK_RECORDS, "lock events past the limit on records, counted under (other locks)",          \
      "raise the limit with `sojourn lockstat -n`")                                                \
    X(LOCK_TRACES, "traced lock events past the limit",                                            \
      "raise the limit with `sojourn lockstat -n`")                                                \
    X(LOCK_NAMES, "lock names past the limit of 65,536", "name each lock once")                    \
    X(LOCK_INTERRUPTED, "lock events inside a call of Sojourn's",                                  \
      "keep locks out of signal handlers")                                                         \
    X(TASK_BARRIERS, "OpenMP barriers of over 512 threads, or 256 kinds of task",                  \
      "time the threads' work with regions")                                                       \
    X(INTERRUPTED, "timer calls made in a signal handler during another",                          \
      "keep timers out of signal handlers")

#define DROP_IDENTIFIER(identifier, ...) DROP_##identifier,
enum segment_drop {
    SEGMENT_DROPS(DROP_IDENTIFIER) DROP_COUNT
};
#undef DROP_IDENTIFIER

enum segment_ending {
    ENDING_NONE,
    ENDING_EXIT,
    ENDING_EXEC
};

/* Instants in nanoseconds are on CLOCK_MONOTONIC. The others are in ticks of the runtime's clock.
 */
struct segment_header {
    uint64_t magic;
    int64_t used; /* Bytes, with this header. */
    int64_t pid;
    int64_t parent_pid;
    int64_t pid_namespace; /* As task_pid_namespace gives it. */
    int64_t born_tick;     /* Without /proc, the latest that it can be, negated. */
    int64_t born_ns;       /* Of the process, before any exec. */
    int64_t started_ns;    /* Of this image. */
    int64_t rank;
    uint32_t command;         /* A text: the arguments, each ended by NUL. */
    uint32_t measured_states; /* A bit for each of spin, lock and gc that an instrument fills. */
    uint32_t lock_events;     /* As in struct lock_settings, or 0 if locks are not measured. */
    uint32_t lock_stack_depth;
    int64_t locks_bypassed;
    char name[TASK_NAME_BYTES];
    struct clock_anchor anchor;      /* Zero while ticks are nanoseconds. */
    struct clock_anchor last_anchor; /* Taken at its end. */
    int64_t reset_at;
    int64_t has_timeline;

    int64_t silenced; /* By a seccomp filter: nothing here is newer than that. */
    int64_t ending;
    int64_t exit_code;
    int64_t sampled_ns;       /* If not 0, each live thread's `last` is from then or later. */
    struct task_sample ender; /* The thread that called exit or exec. */
    int64_t family_cpu_ns;    /* Of all its threads, and of the children that it reaped. */
    int64_t drops[DROP_COUNT];

    /* See sampling.h. */
    uint32_t annex; /* An offset, as is the next; 0 until there is one. */
    uint32_t wakers;
    uint32_t wakes_others;   /* Whether it has woken at an object that processes share. */
    uint32_t timers_stopped; /* An enum timer_state. */
    uint64_t slots_taken;
    uint64_t slots_ready;
    uint64_t frame_chain[4]; /* Written by `sojourn`, the first word last; see frame_chain.h. */
};

struct record {
    uint16_t kind;
    uint16_t lines; /* Its size. */
    uint32_t offset;
};

struct text_record {
    struct record head;
    int64_t size;
    char bytes[];
};

struct name_record {
    struct record head;
    int64_t reset_at;
    int64_t unmatched_stops;
    char text[];
};

enum switch_check {
    SWITCH_CHECK_NONE,
    SWITCH_CHECK_GAP,
    SWITCH_CHECK_PERF
};

/* Time that an instrument measured, and the kernel's totals that it is part of. */
struct claims {
    int64_t state_ns[STATE_COUNT];
    int64_t cpu_ns;
    int64_t ready_ns;
};

/* What a thread is in, for the wall-clock sampler. */
struct thread_activity {
    uint64_t awaited;      /* The lock for which it last waited, */
    int64_t waiting;       /* and whether it still does. */
    uint64_t barrier;      /* At which it is, or 0, */
    int64_t barrier_ns;    /* and since when. */
    uint64_t team_barrier; /* The last of OpenMP's that it was at. */
    int64_t paused_ns; /* For the latest collection, which is over unless the next is earlier. */
    int64_t resumed_ns;
    uint64_t mpi_function; /* The enum mpi_function that it is in, */
    uint64_t mpi_site;     /* called from here, */
    int64_t mpi_ticks;     /* since then. */
};

struct thread_record {
    struct record head;
    int64_t last_edge;
    int64_t tid;
    int64_t count; /* Of the threads that have used this record in turn. */
    int32_t ended;
    int32_t switch_check;
    char name[TASK_NAME_BYTES];
    int64_t first_start_ns;
    struct task_sample first;
    struct task_sample settled; /* What the open regions have been charged with. */
    struct task_sample last;
    struct task_sample
        earlier; /* Totals of the threads before this one; at_ns is their wall time. */
    struct claims claims;
    /* Time for which a collector stopped it, and its part on a CPU, not yet in `claims`. */
    int64_t stopped_ns;
    int64_t stopped_cpu_ns;

    struct thread_activity activity;
    uint64_t region_path; /* In the process: the address of the pointer to its innermost node. */
    uint32_t timer;       /* An enum timer_state. */
};

struct region_record {
    struct record head;
    /* Time in outermost calls. While one is open this is complemented, so that a single store
     * both closes the call and counts its time. */
    int64_t ticks;
    int64_t start;
    int64_t self_ticks;
    int64_t calls; /* Outermost ones. */
    int64_t min_ticks;
    int64_t max_ticks;
    int64_t recursive_calls;

    uint32_t thread;
    uint32_t parent;
    uint32_t name;
    /* While it is an OpenMP worker's base, edges add to `self_ticks` what is not its own. */
    uint32_t is_base;
    int64_t own_self_ticks;
    int64_t recursion;       /* Open calls inside the outermost. */
    int64_t abandoned_calls; /* Open when their thread ended. */
    int64_t abandoned_ticks;
    int64_t slowest_call;
    int64_t slowest_start;
    int64_t reset_at;
    int64_t state_ns[STATE_COUNT]; /* All but run, which is what they leave. */
};

/* One row of a region's histogram. Only the rows that calls fall in exist. */
struct buckets_record {
    struct record head;
    uint32_t region;
    uint32_t row;
    int64_t counts[BUCKETS_PER_ROW];
};

/* What wait told this process of a child. */
struct reaped_record {
    struct record head;
    int64_t pid;
    int64_t at_ns;
    int64_t exit_code; /* One of these two is UNKNOWN. */
    int64_t signal;
    int64_t family_cpu_ns; /* Or UNKNOWN. */
};
