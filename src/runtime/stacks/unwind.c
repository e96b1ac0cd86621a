#include "runtime/stacks/unwind.h"

enum {
    RELEASE_FRAMES = 6,
    RUNTIME_FRAMES = 6,
};

struct cached_rule sjp_unwind_cache[UNWIND_SETS][UNWIND_WAYS] LARGE_TABLE;
static bool cache_used;

/* What has been learnt of a rule is dear to learn again, so the others make way first. */
static struct cached_rule *way_for(uintptr_t pc)
{
    struct cached_rule *set = unwind_set_of(pc);
    int worth[UNWIND_WAYS];
    for (int way = 0; way < UNWIND_WAYS; way++) {
        uint64_t word = LOAD(set[way].rule);
        uintptr_t held = LOAD(set[way].check) ^ word;
        if (held == pc)
            return &set[way];
        struct unwind_rule rule;
        memcpy(&rule, &word, sizeof(rule));
        worth[way] = held ? 1 + !!(rule.flags & UNWIND_PAIR_TRIED) : 0;
    }
    return &set[worth[1] < worth[0]];
}

static void remember(uintptr_t pc, struct unwind_rule rule)
{
    uint64_t word;
    memcpy(&word, &rule, sizeof(word));
    struct cached_rule *way = way_for(pc);
    STORE(way->rule, word);
    STORE(way->check, word ^ pc);
    STORE(cache_used, true);
}

struct lookup {
    uintptr_t pc;
    uintptr_t function;
    struct unwind_rule rule;
};

static void read_rule(void *context)
{
    struct lookup *lookup = context;
    lookup->rule = unwind_read_rule(lookup->pc, &lookup->function);
}

static NEVER_INLINE struct lookup look_up(uintptr_t pc)
{
    struct lookup lookup = {pc};
    with_stack_room(read_rule, &lookup);
    return lookup;
}

static ALWAYS_INLINE struct unwind_rule rule_at(uintptr_t pc)
{
    struct unwind_rule rule;
    if (LIKELY(unwind_recall(pc, &rule)))
        return rule;

    rule = look_up(pc).rule;
    remember(pc, rule);
    return rule;
}

__attribute__((no_sanitize("address", "thread"))) static inline bool step(struct call_frame *frame,
                                                                          struct unwind_rule rule)
{
    uintptr_t sp = (rule.flags & UNWIND_FROM_FP ? frame->fp : frame->sp) + rule.frame_bytes;
    const uintptr_t *words = (const uintptr_t *)sp;
    if (!(rule.flags & UNWIND_USABLE) || sp % sizeof(*words) || sp <= frame->sp ||
        (uintptr_t)(words + rule.return_slot) < frame->sp)
        return false;

    bool restores_fp = rule.fp_slot && (uintptr_t)(words + rule.fp_slot) >= frame->sp;
    bool readable =
        stack_is_known(frame->sp, sp) ||
        (stack_can_read(frame->sp, words - 1) &&
         (rule.return_slot == -1 || stack_can_read(frame->sp, words + rule.return_slot)) &&
         (!restores_fp || stack_can_read(frame->sp, words + rule.fp_slot)));
    if (!readable || !words[rule.return_slot])
        return false;

    if (restores_fp)
        frame->fp = words[rule.fp_slot];
    frame->pc = without_signature(words[rule.return_slot]);
    frame->sp = sp;
    return true;
}

bool unwind_step(struct call_frame *frame)
{
    return step(frame, rule_at(frame->pc));
}

void sjp_unwind_to_return(struct call_frame *frame, uintptr_t pc)
{
    struct call_frame outer = *frame;
    for (int i = 0; i < RUNTIME_FRAMES && outer.pc != pc && unwind_step(&outer); i++)
        continue;
    if (outer.pc == pc)
        *frame = outer;
}

size_t unwind(struct call_frame frame, uint64_t *frames, size_t limit)
{
    size_t count = 0;
    do
        STORE(frames[count++], frame.pc);
    while (count < limit && step(&frame, rule_at(frame.pc)));
    return count;
}

size_t unwind_site(struct call_frame *caller, uint64_t *frames, size_t limit, uint32_t *slots,
                   bool *doubtful)
{
    /* Word by word, as it was just written: a wider load would wait for those stores. */
    struct call_frame frame = {LOAD(caller->pc), LOAD(caller->sp), LOAD(caller->fp)};
    unsigned all = UNWIND_PAIR_TRIED;
    unsigned last = UNWIND_JUDGED | UNWIND_MAY_WRAP;
    size_t count = 0;
    STORE(frames[count++], frame.pc);
    while (count < limit && (slots || last & UNWIND_MAY_WRAP)) {
        struct unwind_rule rule = rule_at(frame.pc);
        if (!step(&frame, rule))
            break;
        if (slots) {
            uintptr_t slot = frame.sp + rule.return_slot * sizeof(uintptr_t) - caller->sp;
            slots[count - 1] =
                rule.flags & UNWIND_FROM_FP || slot > UINT32_MAX ? SLOT_VARIES : (uint32_t)slot;
        }
        last = rule.flags;
        all &= last;
        STORE(frames[count++], frame.pc);
    }

    if (count < limit)
        STORE(frames[count], 0);
    *doubtful = !all || !(last & UNWIND_JUDGED);
    *caller = frame;
    return count;
}

bool unwind_to(struct call_frame *frame, uintptr_t pc, uintptr_t sp)
{
    while (frame->sp < sp && step(frame, rule_at(frame->pc)))
        continue;
    return frame->sp == sp && frame->pc == pc;
}

/* `outer` is where the call's function will return to. An unlock that ends it returns there too. */
static bool also_releases(uintptr_t pc, uintptr_t outer, const uint64_t *release, size_t count)
{
    uintptr_t function = look_up(pc).function;
    for (size_t i = 0; i < count; i++) {
        if (look_up(release[i]).function == function || release[i] == outer)
            return true;
    }
    return false;
}

void unwind_learn(const uint64_t *frames, size_t count, struct call_frame release, bool balanced)
{
    uint64_t others[RELEASE_FRAMES];
    size_t other_count = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        struct unwind_rule rule = rule_at(frames[i]);
        unsigned before = rule.flags;
        if (!(before & UNWIND_PAIR_TRIED) && before & UNWIND_MAY_WRAP) {
            other_count = other_count ? other_count : unwind(release, others, RELEASE_FRAMES);
            if (also_releases(frames[i], frames[i + 1], others, other_count))
                rule.flags &= ~UNWIND_MAY_WRAP;
        }
        rule.flags |= UNWIND_PAIR_TRIED;
        if (i + 2 == count && !(before & UNWIND_JUDGED))
            rule.flags |= UNWIND_JUDGED | (balanced ? UNWIND_BALANCED : 0);
        if (rule.flags != before && before & UNWIND_USABLE)
            remember(frames[i], rule);
    }
}

bool unwind_is_balanced(const uint64_t *frames, size_t count)
{
    return count > 1 && rule_at(frames[count - 2]).flags & UNWIND_BALANCED;
}

void unwind_forget(void)
{
    for (size_t set = 0; LOAD(cache_used) && set < UNWIND_SETS; set++) {
        for (int way = 0; way < UNWIND_WAYS; way++) {
            struct cached_rule *cached = &sjp_unwind_cache[set][way];
            if (LOAD(cached->check)) {
                STORE(cached->check, 0);
                STORE(cached->rule, 0);
            }
        }
    }
}
