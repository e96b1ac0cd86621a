/*
 * Taking and releasing any kind of lock. The lock is tried first, and only if it is busy is the
 * real blocking call made and timed. So the program gets the results that libc gives.
 */
#pragma once

#include "runtime/locks/locks.h"

struct deadline {
    const struct timespec *time;
    bool has_clock;
    clockid_t clock;
};

/* A result of 0 is success for every kind. */
struct lock_kind {
    enum lock_family family;
    bool may_spin;
    int busy;
    int timed_out;
    /* Gives `busy` if `wait` would have to wait, and else what `wait` would. */
    int (*attempt)(void *lock, const struct deadline *deadline);
    int (*wait)(void *lock, const struct deadline *deadline);
    int32_t (*owner)(void *lock);   /* Optional: the holder's tid, or 0. */
    int64_t (*readers)(void *lock); /* Optional. */
};

/* The arguments that say who called, as scalars so that the fast paths keep them in registers. */
#define CALLER CALLER_PC(), CALLER_SP(), CALLER_FP()

static ALWAYS_INLINE struct lock_stack *lock_stack(void)
{
    return LIKELY(sjp_lock_stack) ? sjp_lock_stack : sjp_lock_attach();
}

static ALWAYS_INLINE bool needs_attention(const struct lock_stack *stack, uintptr_t pc)
{
    return !stack || stack->depth >= stack->fast_limit || pc == stack->watched_pc;
}

/* Once its site has `count` frames. */
static ALWAYS_INLINE void finish_entry(struct held_lock *hold, uintptr_t address, size_t count,
                                       uintptr_t outer_sp)
{
    if (count < SITE_FRAMES)
        STORE(hold->site.frames[count], 0);
    hold->outer_sp = outer_sp;
    STORE(hold->wanted_ns, 0);
    RELEASE(hold->address, address);
}

/* Goes on from `frame`, the last of `count`. False if more is to be learnt of the calls. */
static ALWAYS_INLINE bool finish_site(struct held_lock *hold, uintptr_t address, size_t count,
                                      struct call_frame frame)
{
    unsigned flags;
    do {
        flags = unwind_known_step(&frame);
        STORE(hold->site.frames[count++], frame.pc);
    } while (UNLIKELY(flags & UNWIND_MAY_WRAP) && count < SITE_FRAMES);
    if (UNLIKELY(!(flags & UNWIND_JUDGED)))
        return false;
    finish_entry(hold, address, count, frame.sp);
    return true;
}

/* If the call needs no attention, writes its entry and gives the stack; else NULL. */
static ALWAYS_INLINE struct lock_stack *intend_quickly(const volatile void *lock, uint32_t *depth,
                                                       uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    struct lock_stack *stack = sjp_lock_stack;
    if (UNLIKELY(needs_attention(stack, pc)))
        return NULL;
    *depth = stack->depth;
    struct held_lock *hold = &stack->held[*depth];
    STORE(hold->site.frames[0], pc);
    return finish_site(hold, (uintptr_t)lock, 1, (struct call_frame){pc, sp, fp}) ? stack : NULL;
}

static ALWAYS_INLINE bool release_quickly(const volatile void *lock)
{
    struct lock_stack *stack = sjp_lock_stack;
    uint32_t top;
    if (UNLIKELY(!stack || (top = stack->depth - 1) >= stack->fast_limit ||
                 stack->held[top].address != (uintptr_t)lock || LOAD(stack->held[top].wanted_ns)))
        return false;
    STORE(stack->depth, top);
    return true;
}

int acquire(const struct lock_kind *kind, void *lock, const struct deadline *deadline, uintptr_t pc,
            uintptr_t sp, uintptr_t fp);

/* The rest of `acquire`, after a quick attempt that gave `result`. */
int acquire_after(const struct lock_kind *kind, void *lock, int result, uintptr_t pc, uintptr_t sp,
                  uintptr_t fp);

/* Notes a trylock. It waits for nothing, but its caller becomes the holder. */
int acquire_if_free(int (*attempt)(void *lock), void *lock, uintptr_t pc, uintptr_t sp,
                    uintptr_t fp);

/* `owner` is the holder's tid, if the lock knows it. */
int release(int (*unlock)(void *lock), void *lock, enum lock_family family, int32_t owner,
            const struct call_frame *caller);

/* Its first half, in a thread that has a stack of locks. sjp_lock_released is the second. */
void begin_release(struct lock_release *hold, uintptr_t address, enum lock_family family,
                   int32_t owner, const struct call_frame *caller);

/* The body of a blocking call without a deadline. `attempt` is an expression. */
#define ACQUIRE_QUICKLY(kind, lock, attempt)                         \
    uint32_t depth;                                                  \
    struct lock_stack *stack = intend_quickly(lock, &depth, CALLER); \
    if (UNLIKELY(!stack))                                            \
        return acquire(kind, (void *)(lock), NULL, CALLER);          \
    int result = (attempt);                                          \
    if (UNLIKELY(result != 0))                                       \
        return acquire_after(kind, (void *)(lock), result, CALLER);  \
    STORE(stack->depth, depth + 1);                                  \
    return 0

/* Whether libc accepts the deadline's clock. It refuses others even when the lock is free. */
static inline bool has_good_clock(const struct deadline *deadline)
{
    return !deadline || !deadline->has_clock || deadline->clock == CLOCK_REALTIME ||
           deadline->clock == CLOCK_MONOTONIC;
}

/* After a call that initialises a lock; or with no `caller`, one that destroys it. */
static ALWAYS_INLINE int note_origin(int result, const volatile void *lock,
                                     const struct call_frame *caller)
{
    if (result == 0)
        sjp_lock_created((uintptr_t)lock, caller);
    return result;
}
