/*
 * The commons is the one file that all the processes of a run share. Each maps its first page when
 * it starts, and the mapping outlasts fork, chroot, a change of user and any resource limit.
 *
 * Behind that page lie sparse slots. A process that cannot create a file takes one for its segment,
 * and reaches it from the page with mremap, which needs neither a descriptor nor a permission.
 * Slots are never used twice.
 *
 * Any process may scribble here, so `sojourn` trusts none of it.
 */
#pragma once

#include "base/macros.h"

#define COMMONS_NAME "commons"
#define COMMONS_SLOT_BYTES (INT64_C(256) << 20)

enum {
    COMMONS_SLOTS = 32768,
    COMMONS_FORKS = 500
};

struct commons {
    int64_t room_bytes; /* What all segments together may still take. `sojourn` revises it. */
    int64_t slot_count;
    int64_t slots_taken;
    int64_t lost_processes; /* That have no segment which `sojourn` could read. */

    /* The latest forks. A daemon is nobody's child by the time that /proc is next read. */
    uint64_t fork_count;
    struct fork_notice {
        int32_t pid; /* 0 once it has been taken. */
        uint32_t at_ms;
    } forks[COMMONS_FORKS];
};

_Static_assert(sizeof(struct commons) <= 4096, "the commons is one page");

static inline int64_t commons_slot_offset(int64_t slot)
{
    return (slot + 1) * COMMONS_SLOT_BYTES;
}

/* Makes no system call. */
static inline void commons_announce_fork(struct commons *commons, int64_t pid, int64_t at_ns)
{
    uint64_t number = __atomic_fetch_add(&commons->fork_count, 1, __ATOMIC_RELAXED);
    struct fork_notice *notice = &commons->forks[number % COMMONS_FORKS];
    STORE(notice->at_ms, (uint32_t)(at_ns / NS_PER_MS));
    RELEASE(notice->pid, (int32_t)pid);
}

/* These give NULL, and errno, on failure. They use no heap and keep no descriptor. */
struct commons *commons_create(const char *path);
struct commons *commons_map(const char *path);
void commons_unmap(struct commons *commons);

/* Takes a slot and maps its first `size` bytes, or gives NULL. */
char *commons_take_slot(struct commons *commons, size_t size);
