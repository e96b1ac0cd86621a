/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Keeps a finished wait: in the totals of its site and, when tracing, on its own. */
#pragma once

#include "instruments/locks/bpf/state.bpf.h"

/* The kernel merges caches of like size under the first one's name, which is then only a guess. */
static __always_inline void name_cache(char *name, struct kmem_cache *cache)
{
    __u64 end =
        bpf_probe_read_kernel_str(name, CONTAINER_BYTES - 1, BPF_CORE_READ(cache, name)) - 1;
    barrier_var(end);
    if (end < CONTAINER_BYTES - 1 && BPF_CORE_READ(cache, refcount) > 1) {
        name[end] = '?';
        name[end + 1] = '\0';
    }
}

/* Few locks have symbols, but most lie in an object whose slab cache says what it is. */
static __always_inline void name_container(char *name, __u64 lock, struct task_struct *task)
{
    if (lock ==
        (__u64)BPF_CORE_READ(task, mm) + bpf_core_field_offset(struct mm_struct, mmap_lock)) {
        __builtin_memcpy(name, "mmap_lock", sizeof("mmap_lock"));
    } else if (knows_caches && lock) {
        struct kmem_cache *cache = get_kmem_cache(lock);
        if (cache)
            name_cache(name, cache);
    }
}

/* The last records are kept for events without their lock, so that each caller's time stays whole.
 */
static __always_inline struct totals *totals_of(struct site site, struct task_struct *task,
                                                __u64 now_ns)
{
    struct totals *totals = bpf_map_lookup_elem(&sites, &site);
    if (totals)
        return totals;

    if (site_count >= exact_site_limit) {
        site.lock = site.pid = site.image = 0;
        totals = bpf_map_lookup_elem(&sites, &site);
    }

    if (!totals) {
        bool added = bpf_map_update_elem(&sites, &site, &no_totals, BPF_NOEXIST) == 0;
        totals = bpf_map_lookup_elem(&sites, &site);
        if (added && totals) {
            __sync_fetch_and_add(&site_count, 1);
            totals->first_ns = now_ns;
            name_container(totals->container, site.lock, task);
        }
    }

    if (!totals)
        TALLY(dropped, 1);
    else if (!site.lock)
        TALLY(merged, 1);
    return totals;
}

/* Without branches, each of which would double the verifier's work. */
static __always_inline __u64 power_of(__u64 value)
{
    __u64 power = 0;
    for (__u64 shift = 32; shift; shift /= 2) {
        __u64 negated = -(value >> shift);
        barrier_var(negated);
        __u64 step = (negated >> 63) * shift;
        value >>= step;
        power += step;
    }
    return power;
}

/* 0 for a kind of lock that does not count its readers in one place. */
static __always_inline __u64 readers_of(const struct site *site)
{
    __u32 word = 0;
    if (site->flags != WAIT_READ && site->flags != (WAIT_READ | WAIT_SPIN))
        return 0;
    bpf_probe_read_kernel(&word, sizeof(word), (void *)site->lock);
    return word >> (site->flags & WAIT_SPIN ? RWLOCK_READER_SHIFT : RWSEM_READER_SHIFT);
}

static __always_inline void trace(const struct single_wait *single, struct task_struct *task)
{
    __u64 number = __sync_fetch_and_add(&trace_count, 1);
    __u32 index = number;
    struct single_wait *kept = number < trace_limit ? bpf_map_lookup_elem(&traces, &index) : NULL;
    if (!kept)
        return;
    *kept = *single;
    kept->tid = tid_of(task);
    name_container(kept->container, single->site.lock, task);
}

static __always_inline void count(const struct single_wait *single, __u64 ready_ns,
                                  struct task_struct *task)
{
    struct totals *totals = totals_of(single->site, task, single->start_ns);
    if (!totals)
        return;

    __u64 total_ns = single->spin_ns + single->block_ns;
    __sync_fetch_and_add(&totals->count, 1);
    __sync_fetch_and_add(&totals->spin_ns, single->spin_ns);
    if (single->block_ns)
        __sync_fetch_and_add(&totals->block_ns, single->block_ns);
    if (ready_ns)
        __sync_fetch_and_add(&totals->ready_ns, ready_ns);

    __u64 readers = readers_of(&single->site);
    if (readers)
        __sync_fetch_and_add(&totals->readers, readers);
    if (total_ns > totals->max_ns)
        totals->max_ns = total_ns;

    __u64 power = power_of(total_ns);
    barrier_var(power);
    __sync_fetch_and_add(&totals->powers[power < POWER_LIMIT ? power : POWER_LIMIT - 1], 1);
    if (!single->site.stack)
        TALLY(stackless, 1);
}
