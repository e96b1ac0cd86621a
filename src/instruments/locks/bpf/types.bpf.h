/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The kernel's structs, as far as they are read. libbpf finds each member's true offset. */
#pragma once

#include "instruments/locks/bpf/shared.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
    long long counter;
} atomic64_t;

struct upid {
    int nr;
};

struct pid {
    unsigned level;
    struct upid numbers[1];
};

/* PREEMPT_RT builds the next two, and spinlocks, from this, and they then lack these members. */
struct rt_mutex_base {
    struct task_struct *owner;
};

struct mutex {
    atomic64_t owner;
};

struct rw_semaphore {
    atomic64_t owner;
};

struct mm_struct {
    struct rw_semaphore mmap_lock;
};

/* No member is read, but clang 19 and 21 crash on an empty struct here. */
struct raw_spinlock {
    int raw_lock;
};

struct rq {
    struct raw_spinlock __lock;
};

struct cfs_rq {
    struct rq *rq;
};

struct sched_entity {
    struct cfs_rq *cfs_rq;
};

struct task_struct {
    struct sched_entity se;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct task_struct *real_parent;
    struct pid *thread_pid;
    __u64 self_exec_id;
    unsigned long nvcsw;
    unsigned long nivcsw;
};

struct kmem_cache {
    const char *name;
    int refcount;
};

struct bpf_iter_meta {
    struct seq_file *seq;
};

struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};

#pragma clang attribute pop

enum {
    OWNER_FLAGS = 7, /* The low bits of a mutex's or rwsem's owner. */
    RWSEM_READER_OWNED = 1,
    RWSEM_READER_SHIFT = 8,
    RWLOCK_READER_SHIFT = 9,
    RWLOCK_QUEUE_OFFSET = 4, /* Of the spinlock on which an rwlock's waiters queue. */
    RT_MUTEX_OFFSET = 8,     /* The same for the rwlocks and rwsems of PREEMPT_RT. */
};

/* The loader makes these calls of bpf_get_kmem_cache, where the kernel has it. */
static struct kmem_cache *(*const get_kmem_cache)(__u64 address) = (void *)KMEM_CACHE_PLACEHOLDER;
