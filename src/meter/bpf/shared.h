/* What the meter's BPF programs and their loaders share. */
#pragma once

#include <linux/types.h>

enum {
    GATE_SLOTS = 64,
    GATE_TURNS = 8,
    GATE_LEVEL_SHIFT = 8,
    /* Interrupt levels. The first ten are the kernel's softirq numbers. */
    LEVEL_DEVICE = 10,
    LEVEL_TIMER,
    LEVEL_IPI,
    TIMER_IRQ_LIMIT = 4,
};

struct gate_slot {
    __u64 count;
    __u64 ns;
};

/* It lasts until the next one's time. Only the daemon writes it. */
struct gate_turn {
    __u64 from_ns;
    __u64 watch; /* 0, or the slot with a set of levels above it. */
};

/*
 * One CPU's part of a map that the daemon has mapped, so that a turn costs no system call. What
 * begins during a turn is added to that turn's slot whenever it ends, so nothing is lost at the
 * edges, and a long handler or call is as likely to be caught as a short one.
 */
struct gate {
    struct gate_turn turns[GATE_TURNS + 1]; /* Functions use only the first. */
    __u64 hard_watch;
    __u64 hard_level;
    __u64 hard_started_ns;
    __u64 soft_watch;
    __u64 soft_started_ns;
    __u64 nested_ns; /* Of hard interrupts within the softirq. */
    struct gate_slot slots[GATE_SLOTS];
};

/* A call of a timed function that is under way. */
struct call_key {
    __u32 tid;
    __u32 slot;
    __u64 stack;
    __u64 returns_to;
};

/* One open perf event. */
struct holder {
    __s32 pid;
    __s32 cpu; /* -1 if it follows a task. */
    __u32 pmu_type;
    __u32 on_core;
    char name[16];
};
