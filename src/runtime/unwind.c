#include "runtime/unwind.h"

#include <pthread.h>
#include <string.h>

enum {
    CACHED_RULES = 4096,
    LARGEST_STACK_BYTES = 256 << 20,
    FOREIGN_STACK_BYTES = 64 << 10,
    RELEASE_FRAMES = 6,
    PAIR_TRIED = 128, /* Beside the unwind_flags. */
};

/* Shared without a lock: a torn entry fails its check. */
static struct cached_rule {
    uint64_t check;
    uint64_t rule;
} cache[CACHED_RULES] LARGE_TABLE;
static bool cache_used;

extern void *__libc_stack_end;

static struct cached_rule *slot_of(uintptr_t pc)
{
    return &cache[(pc / 4 + (pc >> 14)) % CACHED_RULES];
}

static void remember(uintptr_t pc, struct unwind_rule rule)
{
    uint64_t word;
    memcpy(&word, &rule, sizeof(word));
    STORE(slot_of(pc)->rule, word);
    STORE(slot_of(pc)->check, word ^ pc);
    STORE(cache_used, true);
}

static ALWAYS_INLINE struct unwind_rule rule_at(uintptr_t pc)
{
    struct unwind_rule rule;
    uint64_t word = LOAD(slot_of(pc)->rule);
    if (LIKELY((LOAD(slot_of(pc)->check) ^ word) == pc)) {
        memcpy(&rule, &word, sizeof(rule));
        return rule;
    }
    uintptr_t function;
    rule = unwind_read_rule(pc, &function);
    remember(pc, rule);
    return rule;
}

/* glibc keeps a thread's descriptor just above its stack. A coroutine's stack has no known end. */
static uintptr_t stack_end(uintptr_t sp)
{
    uintptr_t descriptor = (uintptr_t)pthread_self();
    if (descriptor - sp < LARGEST_STACK_BYTES)
        return descriptor;
    if ((uintptr_t)__libc_stack_end - sp < LARGEST_STACK_BYTES)
        return (uintptr_t)__libc_stack_end;
    return sp + FOREIGN_STACK_BYTES;
}

static uintptr_t without_signature(uintptr_t pc)
{
#ifdef __aarch64__
    return pc & ((UINT64_C(1) << 48) - 1);
#else
    return pc;
#endif
}

__attribute__((no_sanitize("address", "thread"))) static inline bool
step(struct call_frame *frame, struct unwind_rule rule, uintptr_t end)
{
    uintptr_t sp = (rule.flags & UNWIND_FROM_FP ? frame->fp : frame->sp) + rule.frame_bytes;
    const uintptr_t *words = (const uintptr_t *)sp;
    if (!(rule.flags & UNWIND_USABLE) || sp > end || sp % sizeof(*words) || sp <= frame->sp ||
        (uintptr_t)(words + rule.return_slot) < frame->sp)
        return false;
    if (rule.fp_slot && (uintptr_t)(words + rule.fp_slot) >= frame->sp)
        frame->fp = words[rule.fp_slot];
    frame->pc = without_signature(words[rule.return_slot]);
    frame->sp = sp;
    return frame->pc;
}

size_t unwind(struct call_frame frame, uint64_t *frames, size_t limit)
{
    uintptr_t end = stack_end(frame.sp);
    size_t count = 0;
    do
        STORE(frames[count++], frame.pc);
    while (count < limit && step(&frame, rule_at(frame.pc), end));
    return count;
}

size_t unwind_wrappers(const struct call_frame *caller, uint64_t *frames, size_t limit,
                       bool *doubtful)
{
    struct call_frame frame = {caller->pc, caller->sp, caller->fp};
    uintptr_t end = stack_end(frame.sp);
    size_t count = 0;
    for (STORE(frames[count++], frame.pc); count < limit; STORE(frames[count++], frame.pc)) {
        struct unwind_rule rule = rule_at(frame.pc);
        if (!(rule.flags & UNWIND_MAY_WRAP) || !step(&frame, rule, end)) {
            STORE(frames[count], 0);
            break;
        }
        *doubtful |= !(rule.flags & PAIR_TRIED);
    }
    return count;
}

/* `outer` is where the call's function will return to. An unlock that ends it returns there too. */
static bool also_releases(uintptr_t pc, uintptr_t outer, const uint64_t *release, size_t count)
{
    uintptr_t function;
    unwind_read_rule(pc, &function);
    for (size_t i = 0; i < count; i++) {
        uintptr_t other;
        unwind_read_rule(release[i], &other);
        if (other == function || release[i] == outer)
            return true;
    }
    return false;
}

void unwind_learn_pair(const uint64_t *frames, size_t limit, struct call_frame release)
{
    uint64_t others[RELEASE_FRAMES];
    size_t count = 0;
    for (size_t i = 0; i + 1 < limit && frames[i + 1]; i++) {
        struct unwind_rule rule = rule_at(frames[i]);
        if (rule.flags & PAIR_TRIED)
            continue;
        count = count ? count : unwind(release, others, RELEASE_FRAMES);
        if (also_releases(frames[i], frames[i + 1], others, count))
            rule.flags &= ~UNWIND_MAY_WRAP;
        rule.flags |= PAIR_TRIED;
        remember(frames[i], rule);
    }
}

void unwind_forget(void)
{
    for (size_t i = 0; LOAD(cache_used) && i < CACHED_RULES; i++) {
        if (LOAD(cache[i].check) != LOAD(cache[i].rule))
            STORE(cache[i].check, LOAD(cache[i].rule));
    }
}
