/* Reading the calling thread's own hardware counter without a system call. */
#pragma once

#include "base/clock.h"
#include "pmu/open.h"

#define DIRECT_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#if defined(__x86_64__)
static ALWAYS_INLINE uint64_t direct_counter(uint32_t number)
{
    uint32_t low;
    uint32_t high;
    /* Without the fence, the reading could be taken before the work that precedes it. */
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}
#else
/* A register's name is part of the instruction, so this jumps into a table of 32 reads. */
static ALWAYS_INLINE uint64_t direct_counter(uint32_t number)
{
    uint64_t value;
    __asm__ volatile("adr %0, 1f\n"
                     "add %0, %0, %1, lsl #4\n"
                     "isb\n"
                     "br %0\n"
                     "1:\n"
                     ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,"
                     "26,27,28,29,30\n"
                     "hint #36\n" /* bti j */
                     "mrs %0, pmevcntr\\n\\()_el0\n"
                     "b 2f\n"
                     "nop\n"
                     ".endr\n"
                     "hint #36\n"
                     "mrs %0, pmccntr_el0\n"
                     "2:\n"
                     : "=&r"(value)
                     : "r"((uint64_t)(number % 32))
                     : "memory");
    return value;
}
#endif

/* The time since the kernel last wrote the page's times. */
static ALWAYS_INLINE uint64_t direct_elapsed_ns(const volatile struct perf_event_mmap_page *page)
{
    uint64_t ticks = clock_counter();
    if (page->cap_user_time_short)
        ticks = page->time_cycles + ((ticks - page->time_cycles) & page->time_mask);
    return page->time_offset + (uint64_t)((__uint128_t)ticks * page->time_mult >> page->time_shift);
}

/*
 * `page` is the event's first mapped page. False if only the kernel can read it now: it is no
 * hardware event, user space is not allowed to, or it is off the PMU.
 */
static ALWAYS_INLINE bool direct_read(const volatile struct perf_event_mmap_page *page,
                                      struct event_reading *reading)
{
    uint32_t sequence;
    do {
        sequence = page->lock;
        DIRECT_FENCE();
        uint32_t index = page->index;
        uint64_t enabled_ns = page->time_enabled;
        uint64_t running_ns = page->time_running;
        /* Arm sets cap_user_rdpmc even where it forbids the read, but then gives no index. */
        if (!index || !page->cap_user_rdpmc || (!page->cap_user_time && enabled_ns != running_ns))
            return false;
        uint64_t elapsed_ns = page->cap_user_time ? direct_elapsed_ns(page) : 0;
        unsigned unused_bits = (64 - page->pmc_width) % 64;
        int64_t count = (int64_t)(direct_counter(index - 1) << unused_bits) >> unused_bits;
        *reading = (struct event_reading){(int64_t)((uint64_t)page->offset + count),
                                          (int64_t)(enabled_ns + elapsed_ns),
                                          (int64_t)(running_ns + elapsed_ns)};
        DIRECT_FENCE();
    } while (page->lock != sequence);
    return true;
}
