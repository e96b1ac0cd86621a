/*
 * Walks through a JVM's frames. Compiled ones have a fixed size and keep no frame pointer;
 * interpreted ones have one. Every frame ends in its caller's frame pointer and a return address.
 */
#include "stacks/jvm/jvm.h"

#include "model/records/stack.h"
#include "stacks/runtimes.h"
#include "stacks/walk.h"

#include <string.h>

#define IS_X86 (REGISTER_SP == X86_SP)

/* In an interpreted frame, from the frame pointer. */
enum {
    CALLERS_SP_AT = -8,
    METHOD_AT = -24,
    BYTECODE_AT = IS_X86 ? -64 : -72,
    BYTECODE_REGISTER = IS_X86 ? 13 : 22,
};

enum {
    PUSH_RBP = 0x55,
    POP_RBP = 0x5d,
    PUSHED_LIMIT_BYTES = 32,
    SEARCHED_WORDS = 12,
    CONVINCING_FRAMES = 32,
};

struct position {
    uint64_t pc;
    uint64_t sp;
    uint64_t fp;
};

struct walker {
    struct jvm *jvm;
    struct cursor cursor;
    struct walk *walk;
    bool is_cut;
};

/* The JVM's own stack traces leave out the classes that it spins for lambdas, too. */
static bool is_glue(const struct frame *frame)
{
    return strstr(frame->function, "$$Lambda") || strstr(frame->function, "invoke.LambdaForm$");
}

static bool add(struct walker *walker, const struct frame *frame, uint64_t sp)
{
    struct walk *walk = walker->walk;
    /* Room is left for the native walk that follows. */
    if (!frame || walk->count + 4 > WALK_DEPTH_LIMIT)
        return false;
    if (!is_glue(frame))
        walk->frames[walk->count++] = (struct raw_frame){.text = frame, .sp = sp};
    return true;
}

static bool add_site(struct walker *walker, const struct code_site *site, uint64_t sp)
{
    bool added = true;
    for (uint32_t i = 0; added && i < site->frame_count; i++)
        added = add(walker, walker->jvm->inlined.items[site->first_frame + i], sp);
    return added;
}

/* The caller of a frame that ends at `end`. */
static struct position above(const struct walker *walker, uint64_t end)
{
    return (struct position){cursor_plain_address(cursor_word(&walker->cursor, end - 8)), end,
                             cursor_word(&walker->cursor, end - 16)};
}

/* `bytecode` is from its register, which only the running frame has. */
static bool leave_interpreted(struct walker *walker, struct position *at, uint64_t bytecode)
{
    uint64_t method = at->fp >= at->sp ? cursor_word(&walker->cursor, at->fp + METHOD_AT) : 0;
    const struct frame *frame =
        method && bytecode ? jvm_method_frame(walker->jvm, method, bytecode) : NULL;
    if (method && !frame)
        frame = jvm_method_frame(walker->jvm, method,
                                 cursor_word(&walker->cursor, at->fp + BYTECODE_AT));
    if (!add(walker, frame, at->sp))
        return false;

    /* The callee has stretched its caller's frame, for its arguments. */
    uint64_t sp = cursor_word(&walker->cursor, at->fp + CALLERS_SP_AT);
    *at = above(walker, at->fp + 16);
    at->sp = sp;
    return true;
}

static bool leave_compiled(struct walker *walker, struct position *at)
{
    const struct code_site *site = jvm_code_site(walker->jvm, at->pc);
    if (site && site->original_pc_at)
        site =
            jvm_code_site(walker->jvm, cursor_word(&walker->cursor, at->sp + site->original_pc_at));
    if (!site || (site->compile_id && !site->may_follow_call) || !add_site(walker, site, at->sp))
        return false;
    *at = above(walker, site->frame_bytes > 0 ? at->sp + site->frame_bytes : at->fp + 16);
    return true;
}

static bool return_to_native(struct walker *walker, struct position at)
{
    struct cursor *cursor = &walker->cursor;
    cursor->registers = registers_at(at.sp, at.pc);
    registers_set(&cursor->registers, REGISTER_FP, at.fp);
    cursor->floor = at.sp;
    cursor->is_return = true;
    return cursor_locate(cursor) && cursor->module;
}

/* From a return address up to the native code that called Java, where the cursor then is. */
static bool walk_callers(struct walker *walker, struct position at)
{
    const struct jvm *jvm = walker->jvm;
    for (int steps = 0; at.pc != jvm->call_stub_return; steps++) {
        walker->cursor.floor = at.sp;
        bool left = extent_has(&jvm->interpreter, at.pc) ? leave_interpreted(walker, &at, 0)
                                                         : leave_compiled(walker, &at);
        if (!left || at.sp < walker->cursor.floor || steps == WALK_DEPTH_LIMIT)
            return false;
    }

    return at.fp >= at.sp && return_to_native(walker, above(walker, at.fp + 16));
}

/* Takes back the frames of a guess that leads nowhere. */
static bool try_callers(struct walker *walker, struct position at)
{
    size_t count = walker->walk->count;
    if (jvm_code_heap(walker->jvm, at.pc) && walk_callers(walker, at))
        return true;
    /* One that goes far was right, and the stack is deeper than its copy or than a walk. */
    walker->is_cut = walker->walk->count >= count + CONVINCING_FRAMES;
    walker->walk->count = walker->is_cut ? walker->walk->count : count;
    return walker->is_cut;
}

/* For code that has no frame, or not yet a whole one: the return address is near. */
static bool search_callers(struct walker *walker, struct position at, uint64_t link)
{
    if (!IS_X86 && try_callers(walker, (struct position){link, at.sp, at.fp}))
        return true;
    for (uint64_t end = at.sp + 8; end <= at.sp + 8UL * SEARCHED_WORDS; end += 8) {
        struct position caller = above(walker, end);
        if (try_callers(walker, (struct position){caller.pc, end, at.fp}) ||
            (end > at.sp + 8 && try_callers(walker, caller)))
            return true;
    }
    return false;
}

/* A method may be building its frame or taking it down, or have pushed a few words below it. */
static bool leave_running_method(struct walker *walker, struct code_site site, struct position at,
                                 uint64_t link)
{
    if (!IS_X86) {
        struct position frameless = {link, at.sp, at.fp};
        struct position framed = above(walker, at.sp + site.frame_bytes);
        return site.in_prologue ? try_callers(walker, frameless) || try_callers(walker, framed)
                                : try_callers(walker, framed) || try_callers(walker, frameless);
    }

    /* Frames are aligned to 16 bytes, and a return address alone is not. */
    struct position frameless = {cursor_word(&walker->cursor, at.sp), at.sp + 8, at.fp};
    if (at.sp % 16 && try_callers(walker, frameless))
        return true;
    const uint8_t *code = site.code + CODE_BEFORE;
    if (*code == POP_RBP || (site.in_prologue && (code[-1] == PUSH_RBP || code[-4] == PUSH_RBP)))
        return try_callers(walker, above(walker, at.sp + 16));

    for (uint64_t pushed = at.sp % 16; pushed <= PUSHED_LIMIT_BYTES; pushed += 16) {
        struct position framed = above(walker, at.sp + pushed + site.frame_bytes);
        framed.fp = site.in_prologue ? at.fp : framed.fp;
        if (try_callers(walker, framed))
            return true;
    }
    return false;
}

/* From any instruction. */
static bool walk_running(struct walker *walker, struct position at)
{
    const struct registers *registers = &walker->cursor.registers;
    uint64_t link = IS_X86 ? 0 : cursor_plain_address(registers->values[ARM_RETURN]);
    struct position caller = at;
    if (extent_has(&walker->jvm->interpreter, at.pc)) {
        if (leave_interpreted(walker, &caller, registers->values[BYTECODE_REGISTER]))
            return walk_callers(walker, caller);
        return search_callers(walker, at, link) || try_callers(walker, above(walker, at.fp + 16));
    }

    const struct code_site *site = jvm_code_site(walker->jvm, at.pc);
    if (!site || !add_site(walker, site, at.sp))
        return false;
    if (site->compile_id)
        return leave_running_method(walker, *site, at, link);

    /* A stub has a frame of a fixed size, or one with a frame pointer, or none. */
    caller = above(walker, at.sp + site->frame_bytes);
    struct position frameless =
        IS_X86 ? (struct position){cursor_word(&walker->cursor, at.sp), at.sp + 8, at.fp}
               : (struct position){link, at.sp, at.fp};
    if ((site->frame_bytes > 0 && try_callers(walker, caller)) || try_callers(walker, frameless))
        return true;

    /* The JVM itself calls some, such as the one that flushes the instruction cache. */
    struct cursor before = walker->cursor;
    if (at.sp % 16 && !before.is_return && return_to_native(walker, frameless))
        return true;
    walker->cursor = before;
    bool has_record = at.fp - at.sp < WINDOW_LIMIT_BYTES;
    return (has_record && try_callers(walker, above(walker, at.fp + 16))) ||
           search_callers(walker, at, link);
}

/* A thread notes its last Java frame whenever it leaves Java for more than a moment. */
static bool find_anchor(struct walker *walker, uint64_t sp, bool is_java, struct position *at)
{
    struct jvm *jvm = walker->jvm;
    const struct java_thread *thread = jvm_thread_at(jvm, sp, is_java);
    uint64_t anchor = thread ? thread->address + jvm->layout.facts[JVM_THREAD_ANCHOR] : 0;
    struct position noted = {.sp = jvm_pointer(jvm, anchor, JVM_ANCHOR_SP)};
    if (noted.sp < sp)
        return false;

    noted.fp = jvm_pointer(jvm, anchor, JVM_ANCHOR_FP);
    noted.pc = jvm_pointer(jvm, anchor, JVM_ANCHOR_PC);
    noted.pc =
        noted.pc ? noted.pc : cursor_plain_address(cursor_word(&walker->cursor, noted.sp - 8));
    *at = noted;
    return true;
}

static struct position position_of(const struct cursor *cursor)
{
    const struct registers *registers = &cursor->registers;
    return (struct position){registers->values[REGISTER_PC], cursor->floor,
                             registers_have(registers, REGISTER_FP) ? registers->values[REGISTER_FP]
                                                                    : 0};
}

/* Walks the Java frames that the cursor has come to, or has failed to. */
static bool cross_java(struct walker *walker, bool is_innermost, bool met_code)
{
    const struct thread_snapshot *snapshot = walker->cursor.window->snapshot;
    struct position at = position_of(&walker->cursor);
    bool arrived = jvm_code_heap(walker->jvm, at.pc);
    if (arrived && !walker->cursor.is_return &&
        registers_have(&walker->cursor.registers, REGISTER_FP))
        return walk_running(walker, at);

    struct position noted;
    if (is_innermost && snapshot->stopped &&
        find_anchor(walker, snapshot->registers.values[REGISTER_SP], met_code || arrived, &noted))
        return walk_callers(walker, noted);
    if (!arrived)
        return false;

    /* A stub that calls out may have moved the stack pointer to align it. */
    if (try_callers(walker, at))
        return true;
    const struct code_site *site =
        extent_has(&walker->jvm->interpreter, at.pc) ? NULL : jvm_code_site(walker->jvm, at.pc);
    return site && !site->compile_id ? walk_running(walker, at) : walk_callers(walker, at);
}

void jvm_walk(struct jvm *jvm, struct space *space, const struct thread_snapshot *snapshot,
              bool met_code, struct walk *walk)
{
    char buffer[WINDOW_LIMIT_BYTES];
    uint64_t sp = snapshot->registers.values[REGISTER_SP];
    struct stack_window window = stack_window_of(snapshot, buffer);
    struct walker walker = {jvm, {space, &window, snapshot->registers, sp}, walk};
    walk->count = 0;
    walk->whole = false;

    for (bool is_innermost = true;; is_innermost = false) {
        uint64_t pc = walker.cursor.registers.values[REGISTER_PC];
        if (!jvm_code_heap(jvm, pc) && cursor_locate(&walker.cursor))
            walk->whole = walk_to_generated_code(&walker.cursor, walk);
        if (walk->whole || !cross_java(&walker, is_innermost, met_code) || walker.is_cut)
            break;
    }

    if (!walk->count)
        walk->frames[walk->count++] = (struct raw_frame){.text = &generated_code_frame};
    if (!walk->whole)
        walk->frames[walk->count++] = (struct raw_frame){.text = &stack_cut_frame};
}
