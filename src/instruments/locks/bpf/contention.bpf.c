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
#include "instruments/locks/bpf/totals.bpf.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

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

/* A free slot for a spinlock's wait; else the oldest, whose end must have been missed. */
static __always_inline struct wait *spin_slot(struct processor *processor, __u64 lock)
{
    struct wait *slot = &processor->waits[0];
    for (int i = 0; i < NESTING_LIMIT; i++) {
        struct wait *wait = &processor->waits[i];
        if (wait->lock == lock)
            return wait;
        if (wait->lock + RWLOCK_QUEUE_OFFSET == lock && (wait->flags & (WAIT_READ | WAIT_WRITE)))
            return NULL;
        if (slot->lock && (!wait->lock || wait->start_ns < slot->start_ns))
            slot = wait;
    }
    return slot;
}

static __always_inline bool is_waiting(const struct processor *processor,
                                       const struct thread *thread)
{
    __u64 any = thread ? thread->wait.lock : 0;
    for (int i = 0; i < NESTING_LIMIT; i++)
        any |= processor->waits[i].lock;
    return any;
}

enum edge {
    LEAVING, /* The task's counts already include this switch. */
    ARRIVING,
    ENDING,
};

static __always_inline void mark_running(struct wait *wait, struct task_struct *task, __u64 now_ns)
{
    wait->left_ns = 0;
    wait->seen_ns = now_ns;
    wait->sleeps = task->nvcsw;
    wait->preemptions = task->nivcsw;
}

/*
 * Books a running waiter's time away. Now and then the kernel leaves a switch unannounced, which
 * the task's own counts give away. Only time that is known to have been on a CPU is spin.
 */
static __always_inline void book_absence(struct wait *wait, struct task_struct *task, __u64 now_ns,
                                         enum edge edge)
{
    __u64 sleeps = task->nvcsw - wait->sleeps;
    __u64 switches = sleeps + task->nivcsw - wait->preemptions;
    if (!wait->left_ns && switches <= (edge == LEAVING))
        return;

    if (!wait->left_ns || edge != ARRIVING)
        TALLY(unseen_switches, 1);
    if (!wait->left_ns) {
        wait->left_ns = wait->seen_ns;
        wait->asleep = sleeps;
        wait->slept |= wait->asleep;
    }

    if (wait->asleep)
        wait->block_ns += now_ns - wait->left_ns;
    else
        wait->ready_ns += now_ns - wait->left_ns;
    mark_running(wait, task, now_ns);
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
        /* Under PREEMPT_RT a reader announces its lock, and then the rt_mutex inside that. */
        if (flags == WAIT_RT && wait->flags == (WAIT_RT | WAIT_READ) &&
            wait->lock + RT_MUTEX_OFFSET == lock)
            return 0;
    } else if (!(wait = spin_slot(processor, lock))) {
        return 0;
    }

    *wait = (struct wait){.lock = lock, .start_ns = bpf_ktime_get_ns(), .flags = flags};
    mark_running(wait, task, wait->start_ns);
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

    __u64 now_ns = bpf_ktime_get_ns();
    if (can_sleep(wait->flags))
        book_absence(wait, task, now_ns, ENDING);

    __u64 elapsed_ns = now_ns - wait->start_ns;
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

    /* Only a spinlock's wait can lie inside another. One that seems to enclose a mutex is stale. */
    if (can_sleep(single.site.flags) || !is_waiting(processor, thread))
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
        __u64 now_ns = bpf_ktime_get_ns();
        book_absence(&thread->wait, from, now_ns, LEAVING);
        thread->wait.left_ns = now_ns;
        thread->wait.asleep = !preempted && from_state != 0;
        thread->wait.slept |= thread->wait.asleep;
    }

    thread = thread_of(to);
    if (thread && thread->wait.lock)
        book_absence(&thread->wait, to, bpf_ktime_get_ns(), ARRIVING);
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

static __always_inline bool descends_from_followed(struct task_struct *task)
{
    for (int generation = 0; generation < GENERATION_LIMIT; generation++) {
        __u32 pid = tid_of(BPF_CORE_READ(task, group_leader));
        if (!pid || pid == followed_pid)
            return pid;
        task = BPF_CORE_READ(task, real_parent);
    }
    return false;
}

/* Runs once for each task, in the loader's own context. */
SEC("iter/task")
int find_followed(struct bpf_iter__task *ctx)
{
    struct task_struct *task = ctx->task;
    namespace_level = bpf_get_current_task_btf()->thread_pid->level;
    if (task)
        note_run_queue(task);
    if (!task || !followed_pid || !descends_from_followed(task))
        return 0;

    struct thread *thread = thread_create(task);
    if (thread)
        thread->pid = tid_of(task->group_leader);
    return 0;
}

static __always_inline __u32 holder_of(const struct site *site)
{
    __u64 lock = site->lock; /* Inside BPF_CORE_READ, our own struct would be relocated too. */
    __u64 owner = 0;
    if (site->flags == WAIT_RT && bpf_core_field_exists(struct rt_mutex_base, owner))
        owner = (__u64)BPF_CORE_READ((struct rt_mutex_base *)lock, owner);
    if (site->flags == WAIT_MUTEX && bpf_core_field_exists(struct mutex, owner))
        owner = BPF_CORE_READ((struct mutex *)lock, owner.counter);
    if ((site->flags == WAIT_READ || site->flags == WAIT_WRITE) &&
        bpf_core_field_exists(struct rw_semaphore, owner)) {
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
