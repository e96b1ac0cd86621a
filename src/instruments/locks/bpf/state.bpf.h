/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The settings and maps of contention.bpf.c, and what it knows of each thread and CPU. */
#pragma once

#include "instruments/locks/bpf/shortcut.bpf.h"

enum {
    NESTING_LIMIT = 4
};

const volatile bool whole_system;
const volatile bool knows_caches;
const volatile __u32 followed_pid;
const volatile __u32 kinds;
const volatile __u32 frame_count = FRAMES_TO_CALLER;
const volatile __u32 exact_site_limit;
const volatile __u32 trace_limit;
const volatile __u64 shortest_ns;
const volatile struct kernel_range spin_loops[RANGE_LIMIT];

bool enabled;
__u32 namespace_level;
__u64 site_count;
__u64 trace_count;

struct wait {
    __u64 lock; /* 0 if there is no wait. */
    __u64 stack;
    __u64 start_ns;
    __u64 block_ns;
    __u64 ready_ns;
    __u64 left_ns; /* When it left its CPU; 0 while it is on one. */
    __u64 seen_ns; /* When it last came onto a CPU, and the task's counts of switches then. */
    __u64 sleeps;
    __u64 preemptions;
    __u32 flags;
    bool asleep;
    bool slept;
};

struct thread {
    struct wait wait;
    __u32 pid; /* 0 if it is not followed. */
};

struct processor {
    struct wait waits[NESTING_LIMIT];
    /* The sampler can interrupt contention_begin, so each has its own. */
    struct walk walk;
    __u64 sample_frames[FRAME_LIMIT];
};

#define MAP(name, kind, key_type, value_type) \
    struct {                                  \
        __uint(type, BPF_MAP_TYPE_##kind);    \
        __uint(max_entries, 1);               \
        __type(key, key_type);                \
        __type(value, value_type);            \
    } name SEC(".maps")

/* The loader sizes these. */
MAP(sites, HASH, struct site, struct totals);
MAP(samples, HASH, struct site, struct sampled);
MAP(run_queues, HASH, __u64, bool); /* By the address of their lock. */
MAP(traces, ARRAY, __u32, struct single_wait);
MAP(processors, PERCPU_ARRAY, __u32, struct processor);
MAP(tallies, PERCPU_ARRAY, __u32, struct tallies);

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u64));
    __uint(value_size, sizeof(__u64));
} stacks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread);
} threads SEC(".maps");

static const struct totals no_totals;

static __always_inline void *only_element(void *map)
{
    __u32 key = 0;
    return bpf_map_lookup_elem(map, &key);
}

#define TALLY(member, amount)                               \
    do {                                                    \
        struct tallies *tally = only_element(&tallies);     \
        if (tally)                                          \
            __sync_fetch_and_add(&tally->member, (amount)); \
    } while (0)

static __always_inline struct thread *thread_of(struct task_struct *task)
{
    return bpf_task_storage_get(&threads, task, NULL, 0);
}

static __always_inline struct thread *thread_create(struct task_struct *task)
{
    struct thread *thread =
        bpf_task_storage_get(&threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!thread)
        TALLY(untracked, 1);
    return thread;
}

/* As the loader's pid namespace numbers it; 0 outside that. */
static __always_inline __u32 tid_of(struct task_struct *task)
{
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    if (BPF_CORE_READ(pid, level) < namespace_level)
        return 0;
    struct upid *number = (void *)pid + bpf_core_field_offset(struct pid, numbers) +
                          namespace_level * bpf_core_type_size(struct upid);
    return BPF_CORE_READ(number, nr);
}

static __always_inline bool is_watched(const struct thread *thread)
{
    return whole_system || (thread && thread->pid);
}

static __always_inline bool can_sleep(__u32 flags)
{
    return (flags & WAIT_MUTEX) || !(flags & WAIT_SPIN);
}
