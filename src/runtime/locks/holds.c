/* A thread's stack of held locks, wherever the agent's fast paths do not serve. */
#include "runtime/locks/state.h"

static ALWAYS_INLINE int64_t now_ns(void)
{
    return hold_clock_now_ns(&lock_thread_self()->clock);
}

static void copy_hold(struct held_lock *to, const struct held_lock *from)
{
    STORE(to->address, from->address);
    STORE(to->wanted_ns, LOAD(from->wanted_ns));
    to->outer_sp = from->outer_sp;
    to->since_ns = from->since_ns;
    to->path = from->path;
    to->inner_sp = 0;
    for (int i = 0; i < SITE_FRAMES; i++)
        STORE(to->site.frames[i], from->site.frames[i]);
}

static void remove_hold(struct lock_stack *stack, uint32_t at)
{
    uint32_t depth = stack->depth;
    for (; at + 1 < depth; at++)
        copy_hold(&stack->held[at], &stack->held[at + 1]);
    STORE(stack->depth, at);
}

/* The innermost of the first `depth` entries that has the lock, or NULL. */
static struct held_lock *find_hold(struct lock_stack *stack, uint32_t depth, uintptr_t address)
{
    while (depth-- > 0) {
        if (stack->held[depth].address == address)
            return &stack->held[depth];
    }
    return NULL;
}

/* Unwinding waits for one frame after another. A site that is there again is quicker to check. */
static ALWAYS_INLINE bool has_same_site(const struct held_lock *hold,
                                        const struct call_frame *caller)
{
    const uint64_t *frames = hold->site.frames;
    if (hold->inner_sp != caller->sp || frames[0] != caller->pc ||
        !stack_is_known(caller->sp, hold->outer_sp))
        return false;

    for (int i = 1; i < SITE_FRAMES && frames[i]; i++) {
        uint32_t slot = hold->slots[i - 1];
        if (slot >= hold->outer_sp - caller->sp ||
            without_signature(*(const uintptr_t *)(caller->sp + slot)) != frames[i])
            return false;
    }
    return true;
}

static NEVER_INLINE void find_site(struct lock_stack *stack, struct held_lock *hold,
                                   uintptr_t address, const struct call_frame *caller)
{
    struct call_frame outer = {LOAD(caller->pc), LOAD(caller->sp), LOAD(caller->fp)};
    bool doubtful;
    unwind_site(&outer, hold->site.frames, SITE_FRAMES, stack->times_holds ? hold->slots : NULL,
                &doubtful);
    hold->outer_sp = outer.sp;
    hold->inner_sp = stack->times_holds && !doubtful ? caller->sp : 0;
    if (UNLIKELY(doubtful || caller->pc == stack->watched_pc))
        lock_study_site(hold, address, &outer, doubtful);
}

void sjp_lock_intend(uintptr_t address, const struct call_frame *caller)
{
    struct lock_stack *stack = sjp_lock_stack;
    if (UNLIKELY(stack->depth == HELD_LIMIT)) {
        remove_hold(stack, 0);
        lock_thread_self()->overflowed = true;
    }

    struct held_lock *hold = &stack->held[stack->depth % HELD_LIMIT];
    STORE(hold->wanted_ns, 0);
    if (caller->pc == stack->watched_pc || !has_same_site(hold, caller))
        find_site(stack, hold, address, caller);
    RELEASE(hold->address, address);
}

void sjp_lock_taken(uintptr_t address, const struct call_frame *caller)
{
    struct lock_stack *stack = sjp_lock_stack;
    /* A signal handler may have used the entry meanwhile. */
    if (stack->depth == HELD_LIMIT || stack->held[stack->depth].address != address)
        sjp_lock_intend(address, caller);
    uint32_t depth = stack->depth % HELD_LIMIT;
    if (stack->times_holds)
        stack->held[depth].since_ns = now_ns();
    STORE(stack->depth, depth + 1);
}

void sjp_lock_releasing(struct lock_release *release)
{
    struct lock_stack *stack = sjp_lock_stack;
    struct held_lock *hold = find_hold(stack, stack->depth, release->address);
    release->was_held = hold || lock_thread_self()->overflowed;
    release->held_ns = UNKNOWN;
    release->hold.wanted_ns = 0;
    if (!hold)
        return;

    uint32_t at = (uint32_t)(hold - stack->held);
    /* A recursive lock is held once, from its first acquisition. */
    bool is_outermost = !find_hold(stack, at, release->address);
    if (is_outermost)
        lock_queue_note_release(hold, release->address);
    if (stack->times_holds && hold->since_ns && is_outermost)
        release->held_ns = max64(now_ns() - hold->since_ns, 0);
    if (known(release->held_ns) || LOAD(hold->wanted_ns)) {
        copy_hold(&release->hold, hold);
        hold->since_ns = 0;
        STORE(hold->wanted_ns, 0);
    }
    if (!release->resumes)
        remove_hold(stack, at);
}

void sjp_lock_resumed(uintptr_t address)
{
    struct lock_stack *stack = sjp_lock_stack;
    struct held_lock *hold = find_hold(stack, stack->depth, address);
    if (hold && stack->times_holds)
        hold->since_ns = now_ns();
}

bool sjp_lock_is_held(uintptr_t address)
{
    return find_hold(sjp_lock_stack, sjp_lock_stack->depth, address);
}
