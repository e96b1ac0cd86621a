/* What contention.bpf.c and its loader both know. */
#pragma once

#include <linux/types.h>

enum {
    KMEM_CACHE_PLACEHOLDER = 0x7ca11ed /* The number of no helper. */
};

enum {
    /* The tracer's and the lock's own frames lie above the caller; this leaves room for them. */
    FRAMES_TO_CALLER = 9,
    FRAME_LIMIT = 64 + FRAMES_TO_CALLER,
    POWER_LIMIT = 44, /* 2^43 ns is over two hours. */
    RANGE_LIMIT = 16,
    GENERATION_LIMIT = 64, /* Of processes below the one that we attach to. */
    CONTAINER_BYTES = 24,
};

/* In the order of enum lock_event, so that a set of those can be used as it is. */
enum wait_kind {
    KIND_MUTEX_SPIN,
    KIND_MUTEX_BLOCK,
    KIND_SPINLOCK,
    KIND_RW_SPIN,
    KIND_RW_BLOCK,
};

/* The flags of the tracepoint lock:contention_begin. */
enum {
    WAIT_SPIN = 1,
    WAIT_READ = 2,
    WAIT_WRITE = 4,
    WAIT_RT = 8,
    WAIT_MUTEX = 32,
};

struct site {
    __u64 lock;  /* 0 once the table is nearly full. */
    __u64 stack; /* A key of `stacks`. */
    __u32 pid;   /* In our pid namespace; 0 for a process that is not followed. */
    __u16 image; /* Changes at each exec. */
    __u8 kind;
    __u8 flags;
};

struct totals {
    __u64 count;
    __u64 spin_ns;
    __u64 block_ns;
    __u64 ready_ns;
    __u64 readers;
    __u64 max_ns;
    __u64 first_ns;
    char container[CONTAINER_BYTES]; /* What the lock is, or is part of; or empty. */
    __u64 powers[POWER_LIMIT];
};

/* A traced wait, or one that is still open. */
struct single_wait {
    struct site site;
    __u64 start_ns;
    __u64 spin_ns;
    __u64 block_ns;
    __u32 tid;
    __u32 holder_tid;
    char container[CONTAINER_BYTES];
};

struct sampled {
    __u64 count;
    __u64 first_ns;
};

struct kernel_range {
    __u64 start;
    __u64 end;
};

/* One for each CPU. */
struct tallies {
    __u64 spin_ns; /* Whatever the filters, and with nested waits counted once. */
    __u64 merged;  /* Events kept without their lock and process. */
    __u64 dropped;
    __u64 untracked; /* Waits and threads for whose state there was no memory. */
    __u64 stackless;
    __u64 unseen_switches;
    __u64 samples_dropped;
};
