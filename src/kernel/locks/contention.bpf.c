/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Times kernel lock waits between the tracepoints contention_begin and contention_end.
 *
 * A wait that can sleep belongs to its task, and sched_switch splits it into time on a CPU (spin),
 * asleep (block) and preempted (ready). A spinlock's wait belongs to its CPU, where a few can nest:
 * inside a mutex's wait, or in an interrupt. The stack is taken when the wait begins, because at
 * its end the lock is held and any delay would add to the contention.
 *
 * The kernel never enters one program twice on a CPU. It counts the calls that it leaves out, and
 * the loader reports those as drops.
 */
#include "kernel/locks/shortcut.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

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
const volatile struct code_range spin_loops[RANGE_LIMIT];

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

/* Keeps the frames under a hash of them, which it returns. 0 if it cannot. */
static __always_inline __u64 keep_stack(const __u64 *frames)
{
    __u64 hash = 0;
    for (__u32 i = 0; i < FRAME_LIMIT && i < frame_count; i++)
        hash = ((hash << 23 | hash >> 41) ^ frames[i]) * 0x9e3779b97f4a7c15;
    if (bpf_map_lookup_elem(&stacks, &hash))
        return hash;
    bpf_map_update_elem(&stacks, &hash, frames, BPF_NOEXIST);
    return bpf_map_lookup_elem(&stacks, &hash) ? hash : 0;
}

static __always_inline __u64 take_stack(void *ctx, struct walk *walk)
{
    if (lock_code.end && take_shortcut(ctx, walk))
        return keep_stack(walk->frames);
    if (bpf_get_stack(ctx, walk->frames, frame_count * sizeof(__u64), 0) <= 0)
        return 0;
    if (lock_code.end)
        learn_shortcut(ctx, walk);
    return keep_stack(walk->frames);
}

/* A free place for a spinlock's wait; else the oldest, whose end must have been missed. */
static __always_inline struct wait *spin_place(struct processor *processor, __u64 lock)
{
    struct wait *place = &processor->waits[0];
    for (int i = 0; i < NESTING_LIMIT; i++) {
        struct wait *wait = &processor->waits[i];
        if (wait->lock == lock)
            return wait;
        if (wait->lock + RWLOCK_QUEUE_OFFSET == lock && (wait->flags & (WAIT_READ | WAIT_WRITE)))
            return NULL;
        if (place->lock && (!wait->lock || wait->start_ns < place->start_ns))
            place = wait;
    }
    return place;
}

static __always_inline bool is_waiting(const struct processor *processor,
                                       const struct thread *thread)
{
    __u64 any = thread ? thread->wait.lock : 0;
    for (int i = 0; i < NESTING_LIMIT; i++)
        any |= processor->waits[i].lock;
    return any;
}

SEC("tp_btf/contention_begin")
int BPF_PROG(wait_begins, void *address, unsigned flags)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = whole_system && !can_sleep(flags) ? NULL : thread_of(task);
    struct processor *processor = only_element(&processors);
    if (!enabled || !processor || !is_watched(thread))
        return 0;
    __u64 lock = (__u64)address;
    struct wait *wait;
    if (can_sleep(flags)) {
        thread = thread ? thread : thread_create(task);
        if (!thread)
            return 0;
        wait = &thread->wait;
        /* A mutex announces each change between spinning and sleeping, and ends only once. */
        if (wait->lock == lock && (flags & WAIT_MUTEX) && !(flags & wait->flags & WAIT_SPIN)) {
            wait->flags = flags;
            return 0;
        }
    } else if (!(wait = spin_place(processor, lock))) {
        return 0;
    }
    *wait = (struct wait){.lock = lock, .start_ns = bpf_ktime_get_ns(), .flags = flags};
    wait->stack = take_stack(ctx, &processor->walk);
    return 0;
}

static __always_inline struct site site_of(const struct wait *wait, struct task_struct *task,
                                           const struct thread *thread)
{
    struct site site = {.lock = wait->lock, .stack = wait->stack};
    site.flags = wait->flags & ~(wait->flags & WAIT_MUTEX ? WAIT_SPIN : 0);
    if (wait->flags & (WAIT_READ | WAIT_WRITE))
        site.kind = wait->slept ? KIND_RW_BLOCK : KIND_RW_SPIN;
    else if (can_sleep(wait->flags))
        site.kind = wait->slept ? KIND_MUTEX_BLOCK : KIND_MUTEX_SPIN;
    else
        site.kind = KIND_SPINLOCK;
    if (thread && thread->pid) {
        site.pid = thread->pid;
        site.image = task->self_exec_id;
    }
    return site;
}

/* Few locks have symbols, but most lie in an object whose slab cache says what it is. */
static __always_inline void name_container(char *name, __u64 lock, struct task_struct *task)
{
    if (lock ==
        (__u64)BPF_CORE_READ(task, mm) + bpf_core_field_offset(struct mm_struct, mmap_lock)) {
        __builtin_memcpy(name, "mmap_lock", sizeof("mmap_lock"));
    } else if (knows_caches && lock) {
        struct kmem_cache *cache = bpf_get_kmem_cache(lock);
        if (cache)
            bpf_probe_read_kernel_str(name, CONTAINER_BYTES, BPF_CORE_READ(cache, name));
    }
}

/* The last places are kept for events without their lock, so that each caller's time stays whole.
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

SEC("tp_btf/contention_end")
int BPF_PROG(wait_ends, void *address, int result)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    struct processor *processor = only_element(&processors);
    if (!processor || !is_watched(thread))
        return 0;
    /* An rt_mutex has the address of its own spinlock, whose wait is the inner one. */
    __u64 lock = (__u64)address;
    struct wait *wait = thread && thread->wait.lock == lock ? &thread->wait : NULL;
#pragma unroll
    for (int i = 0; i < NESTING_LIMIT; i++)
        wait = processor->waits[i].lock == lock ? &processor->waits[i] : wait;
    if (!wait)
        return 0;
    __u64 elapsed_ns = bpf_ktime_get_ns() - wait->start_ns;
    __u64 ready_ns = wait->ready_ns;
    __u64 away_ns = wait->block_ns + ready_ns;
    struct single_wait single = {
        .site = site_of(wait, task, thread),
        .start_ns = wait->start_ns,
        .spin_ns = elapsed_ns > away_ns ? elapsed_ns - away_ns : 0,
        .block_ns = wait->block_ns,
    };
    wait->lock = 0;
    if (!enabled)
        return 0;
    if (!is_waiting(processor, thread))
        TALLY(spin_ns, single.spin_ns);
    if (!(kinds >> single.site.kind & 1) || single.spin_ns + single.block_ns < shortest_ns)
        return 0;
    count(&single, ready_ns, task);
    if (trace_limit)
        trace(&single, task);
    return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(task_switches, bool preempted, struct task_struct *from, struct task_struct *to,
             unsigned from_state)
{
    /* No spinlock is waited for across a switch, so these are waits whose end was missed. */
    struct processor *processor = only_element(&processors);
    for (int i = 0; processor && i < NESTING_LIMIT; i++)
        processor->waits[i].lock = 0;
    struct thread *thread = thread_of(from);
    if (thread && thread->wait.lock) {
        thread->wait.left_ns = bpf_ktime_get_ns();
        thread->wait.asleep = !preempted && from_state != 0;
        thread->wait.slept |= thread->wait.asleep;
    }
    thread = thread_of(to);
    if (thread && thread->wait.lock && thread->wait.left_ns) {
        __u64 away_ns = bpf_ktime_get_ns() - thread->wait.left_ns;
        if (thread->wait.asleep)
            thread->wait.block_ns += away_ns;
        else
            thread->wait.ready_ns += away_ns;
        thread->wait.left_ns = 0;
    }
    return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(task_forks, struct task_struct *parent, struct task_struct *child)
{
    struct thread *thread = thread_of(parent);
    if (thread && thread->pid && (thread = thread_create(child)))
        thread->pid = tid_of(child->group_leader);
    return 0;
}

/* Run queues have no symbols, but each CPU has threads of its own that lead to its queue. */
static __always_inline void note_run_queue(struct task_struct *task)
{
    if (!bpf_core_field_exists(struct sched_entity, cfs_rq) ||
        !bpf_core_field_exists(struct cfs_rq, rq) || !bpf_core_field_exists(struct rq, __lock))
        return;
    __u64 lock =
        (__u64)BPF_CORE_READ(task, se.cfs_rq, rq) + bpf_core_field_offset(struct rq, __lock);
    bpf_map_update_elem(&run_queues, &lock, &(bool){true}, BPF_NOEXIST);
}

/* Runs once for each task, in the loader's own context. */
SEC("iter/task")
int find_followed(struct bpf_iter__task *ctx)
{
    struct task_struct *task = ctx->task;
    namespace_level = bpf_get_current_task_btf()->thread_pid->level;
    if (task)
        note_run_queue(task);
    if (!task || !followed_pid || tid_of(task->group_leader) != followed_pid)
        return 0;
    struct thread *thread = thread_create(task);
    if (thread)
        thread->pid = followed_pid;
    return 0;
}

static __always_inline __u32 holder_of(const struct site *site)
{
    __u64 lock = site->lock; /* Inside BPF_CORE_READ, our own struct would be relocated too. */
    __u64 owner = 0;
    if (site->flags == WAIT_MUTEX)
        owner = BPF_CORE_READ((struct mutex *)lock, owner.counter);
    if (site->flags == WAIT_READ || site->flags == WAIT_WRITE) {
        owner = BPF_CORE_READ((struct rw_semaphore *)lock, owner.counter);
        owner = owner & RWSEM_READER_OWNED ? 0 : owner;
    }
    owner &= ~(__u64)OWNER_FLAGS;
    return owner ? tid_of((struct task_struct *)owner) : 0;
}

SEC("iter/task")
int list_open_waits(struct bpf_iter__task *ctx)
{
    struct task_struct *task = ctx->task;
    struct thread *thread = task ? thread_of(task) : NULL;
    if (!task || !thread || !thread->wait.lock || !thread->wait.left_ns)
        return 0;
    struct single_wait single = {.site = site_of(&thread->wait, task, thread),
                                 .start_ns = thread->wait.start_ns,
                                 .tid = tid_of(task)};
    single.holder_tid = holder_of(&single.site);
    name_container(single.container, single.site.lock, task);
    bpf_seq_write(ctx->meta->seq, &single, sizeof(single));
    return 0;
}

/* Finds the spinning that comes before contention_begin, or that has no tracepoint at all. */
SEC("perf_event")
int sample_spinning(void *ctx)
{
    struct task_struct *task = bpf_get_current_task_btf();
    struct thread *thread = thread_of(task);
    struct processor *processor = only_element(&processors);
    if (!enabled || !processor || !is_watched(thread) || is_waiting(processor, thread))
        return 0;
    __u64 *frames = processor->sample_frames;
    if (bpf_get_stack(ctx, frames, frame_count * sizeof(__u64), 0) <= 0)
        return 0;
    int loop = 0;
    while (loop < RANGE_LIMIT &&
           (frames[0] < spin_loops[loop].start || frames[0] >= spin_loops[loop].end))
        loop++;
    if (loop == RANGE_LIMIT)
        return 0;
    /* One record serves the whole loop. */
    frames[0] = spin_loops[loop].start;
    struct site site = {.stack = keep_stack(frames)};
    if (thread && thread->pid) {
        site.pid = thread->pid;
        site.image = task->self_exec_id;
    }
    struct sampled first = {.first_ns = bpf_ktime_get_ns()};
    bpf_map_update_elem(&samples, &site, &first, BPF_NOEXIST);
    struct sampled *sampled = bpf_map_lookup_elem(&samples, &site);
    if (sampled)
        __sync_fetch_and_add(&sampled->count, 1);
    else
        TALLY(samples_dropped, 1);
    return 0;
}
