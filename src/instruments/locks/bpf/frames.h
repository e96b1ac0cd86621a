/* Which of a kernel stack's frames belong to the lock, and which is its caller. */
#pragma once

#include "instruments/locks/bpf/shared.h"
#include "linux/kernel_symbols.h"

struct frames {
    const __u64 *addresses; /* Innermost first. */
    size_t count;
};

/*
 * The index of the function that asked for the lock, or `count`. A mutex's own code is the true
 * caller of the spinlocks that it takes, so what is skipped depends on the kind of wait.
 */
size_t frames_find_caller(const struct kernel_symbols *symbols, struct frames frames,
                          bool spinning_lock);

/* What a sample inside one of the spin loops was waiting for. */
enum wait_kind frames_spin_kind(const struct kernel_symbols *symbols, struct frames frames);

/* Whether that is a lock that never sleeps: a spinlock or an rwlock. */
bool frames_begin_in_spinlock(const struct kernel_symbols *symbols, struct frames frames);

/* The functions in which the kernel spins for locks. Returns how many it found. */
size_t frames_spin_loops(const struct kernel_symbols *symbols,
                         struct kernel_range ranges[RANGE_LIMIT]);
