/*
 * The calling thread's stack, at a few nanoseconds a frame.
 *
 * libgcc's unwinder takes a microsecond, and must be loaded with malloc, which may be the very
 * thing that is locking. Here each return address has its rule worked out once from .eh_frame.
 * A frame that needs more than such a rule, as a signal's does, ends the stack.
 */
#pragma once

#include "runtime/stacks/bounds.h"

#include <string.h>

/* A caller's registers, as they will be when the call returns. */
struct call_frame {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t fp;
};

#define CALLER_PC() ((uintptr_t)__builtin_return_address(0))
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#define CALLER_FP() (*(uintptr_t *)__builtin_frame_address(0))
#define CALLER_FRAME() ((struct call_frame){CALLER_PC(), CALLER_SP(), CALLER_FP()})

enum unwind_flags {
    UNWIND_USABLE = 1,
    UNWIND_FROM_FP = 2,
    UNWIND_MAY_WRAP = 4, /* The function is small enough to do nothing but pass a call on. */
    /* The rest is learnt from the first lock that is taken through the call. */
    UNWIND_PAIR_TRIED = 8,
    UNWIND_JUDGED = 16,   /* As the last call of a site, which has one more frame. */
    UNWIND_BALANCED = 32, /* That lock was released under the very calls that led to it. */
};

/* How to get from a frame to its caller's. The slots are offsets from the caller's sp. */
struct unwind_rule {
    uint32_t flags : 8;
    uint32_t frame_bytes : 24;
    int16_t return_slot; /* In words, as is the next. */
    int16_t fp_slot;     /* 0 if the function leaves that register alone. */
};

/* Reads the rule from the tables of the file. `function` gets its start, or 0. */
struct unwind_rule unwind_read_rule(uintptr_t pc, uintptr_t *function);

/* Moves to the caller's frame. False at the end of the stack. */
bool unwind_step(struct call_frame *frame);

/* Moves outwards by a few frames, to the one that returns to `pc`. Or else stays. */
EXPORTED void sjp_unwind_to_return(struct call_frame *frame, uintptr_t pc);

/* Fills `frames`, at least one, and counts them. */
size_t unwind(struct call_frame frame, uint64_t *frames, size_t limit);

/* The frame is found by the frame pointer, so its size may differ from call to call. */
#define SLOT_VARIES UINT32_MAX

/*
 * A lock's site: the same through any wrappers, to the first other function and then its caller,
 * with a 0 after them if there is room. Leaves `caller` at the last, and sets `doubtful` if
 * unwind_learn has more to learn of them. With `slots`, every function is taken for a wrapper, and
 * they get where each frame after the first was read, in bytes above the caller's sp.
 */
size_t unwind_site(struct call_frame *caller, uint64_t *frames, size_t limit, uint32_t *slots,
                   bool *doubtful);

/* Moves outwards to the frame with this pc and sp. False if there is none on the stack. */
bool unwind_to(struct call_frame *frame, uintptr_t pc, uintptr_t sp);

/* Given a site and its lock's release. A function that is in both is no wrapper. */
void unwind_learn(const uint64_t *frames, size_t count, struct call_frame release, bool balanced);

bool unwind_is_balanced(const uint64_t *frames, size_t count);

/* After code has been unloaded. */
void unwind_forget(void);

enum {
    UNWIND_SETS = 2048,
    UNWIND_WAYS = 2,
};

/* Shared without a lock: a torn entry fails its check. */
struct cached_rule {
    uint64_t check;
    uint64_t rule;
};

extern EXPORTED struct cached_rule sjp_unwind_cache[UNWIND_SETS][UNWIND_WAYS];

static ALWAYS_INLINE struct cached_rule *unwind_set_of(uintptr_t pc)
{
    return sjp_unwind_cache[(pc / 4 + (pc >> 13)) % UNWIND_SETS];
}

static ALWAYS_INLINE bool unwind_recall(uintptr_t pc, struct unwind_rule *rule)
{
    const struct cached_rule *set = unwind_set_of(pc);
    uint64_t word = LOAD(set[0].rule);
    if (UNLIKELY((LOAD(set[0].check) ^ word) != pc)) {
        word = LOAD(set[1].rule);
        if ((LOAD(set[1].check) ^ word) != pc)
            return false;
    }
    memcpy(rule, &word, sizeof(*rule));
    return true;
}

static ALWAYS_INLINE uintptr_t without_signature(uintptr_t pc)
{
#ifdef __aarch64__
    return pc & ((UINT64_C(1) << 48) - 1);
#else
    return pc;
#endif
}

/*
 * One step of unwind_site, through a call of which all has been learnt. Returns the rule's flags,
 * or 0 if it is another, or if the frame is not known to lie on the stack.
 */
static ALWAYS_INLINE unsigned unwind_step_by(struct call_frame *frame, struct unwind_rule rule)
{
    if (UNLIKELY(!(rule.flags & UNWIND_PAIR_TRIED)))
        return 0;
    uintptr_t sp = (rule.flags & UNWIND_FROM_FP ? frame->fp : frame->sp) + rule.frame_bytes;
    if (UNLIKELY(!stack_is_known(frame->sp, sp)))
        return 0;
    const uintptr_t *words = (const uintptr_t *)sp;
    *frame = (struct call_frame){without_signature(words[rule.return_slot]), sp,
                                 rule.fp_slot ? words[rule.fp_slot] : frame->fp};
    return rule.flags;
}

static ALWAYS_INLINE unsigned unwind_known_step(struct call_frame *frame)
{
    struct unwind_rule rule;
    return LIKELY(unwind_recall(frame->pc, &rule)) ? unwind_step_by(frame, rule) : 0;
}
