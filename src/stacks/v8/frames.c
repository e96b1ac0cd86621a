/*
 * JavaScript's frames in Node, read from outside. V8 keeps frame pointers, so the native walk has
 * passed each of them already, and they only need names.
 *
 * A frame holds its closure, but a running thread's stack is read late, and by then the collector
 * may have put another there. So a name rests on what seldom moves: optimized code, or bytecode.
 */
#include "stacks/runtimes.h"

#include "base/hash.h"
#include "stacks/cursor.h"
#include "stacks/symbols.h"
#include "stacks/v8/heap.h"

#include <string.h>

enum {
    INLINING_LIMIT = 16,
    SITE_LIMIT = 100000, /* Then all are forgotten, and found again as they are needed. */
    FRAME_LIMIT_BYTES = 64 << 20,
    RECORD_BYTES = 16, /* The caller's frame pointer, and the return address. */
    SHARED_CODE = 8,
    CONTEXT_PREVIOUS = 24,
    STAMP_BYTES = 32,
    PAGE_SHIFT = 12,
};

/* An address in optimized code; or one elsewhere, and the bytecode that it was running. */
struct site {
    uint64_t object;  /* That code or bytecode. */
    uint64_t stamp;   /* Of its header, which changes if another takes its place. */
    uint64_t closure; /* The last that was seen here. While that stays, the stamp is not read. */
    size_t first;     /* In `functions`. */
    size_t count;
};

struct v8 {
    struct v8_heap heap;
    struct module *module;
    bool is_known;
    struct map site_index;
    struct map foreign_pages; /* Generated code that is not on the heap, such as WebAssembly. */
    ARRAY(struct site) sites;
    ARRAY(const struct frame *) functions;
    char window[WINDOW_LIMIT_BYTES];
};

struct slots {
    uint64_t context;
    uint64_t closure;
    uint64_t bytecode; /* Anything, in optimized code. */
};

/* False unless a function's frame is there. V8's other frames have a number for a context. */
static bool read_slots(const struct v8 *v8, struct stack_window *window,
                       const struct raw_frame *frame, struct slots *slots)
{
    const struct v8_layout *layout = &v8->heap.layout;
    uint64_t fp = frame[1].sp - RECORD_BYTES;
    if (!frame->sp || !frame[1].sp || fp + layout->frame_function < frame->sp)
        return false;

    struct cursor cursor = {.window = window, .floor = frame->sp};
    bool has_bytecode = fp + layout->frame_bytecode >= frame->sp;
    slots->bytecode = has_bytecode ? cursor_word(&cursor, fp + layout->frame_bytecode) : 0;
    slots->closure = cursor_word(&cursor, fp + layout->frame_function);
    slots->context = cursor_word(&cursor, fp + layout->frame_context);
    return v8_is_object(slots->closure) && v8_is_object(slots->context) &&
           cursor_word(&cursor, fp) - fp < FRAME_LIMIT_BYTES;
}

static uint64_t stamp_of(const struct v8 *v8, uint64_t object)
{
    char header[STAMP_BYTES];
    return v8_copy(&v8->heap, object, 0, header, sizeof(header))
               ? hash_bytes(header, sizeof(header))
               : 0;
}

static size_t recall(struct v8 *v8, uint64_t pc, uint64_t bytecode, uint64_t closure,
                     const struct frame **functions)
{
    int64_t index = map_get(&v8->site_index, pc, bytecode);
    struct site *site = known(index) ? &v8->sites.items[index] : NULL;
    if (!site ||
        ((!closure || site->closure != closure) && site->stamp != stamp_of(v8, site->object)))
        return 0;
    site->closure = closure;
    memcpy(functions, v8->functions.items + site->first, site->count * sizeof(void *));
    return site->count;
}

static void remember(struct v8 *v8, uint64_t pc, uint64_t bytecode, struct site site,
                     const struct frame *const *functions)
{
    site.stamp = stamp_of(v8, site.object);
    site.first = v8->functions.count;
    for (size_t i = 0; i < site.count; i++) {
        if (!ARRAY_APPEND(&v8->functions, functions[i]))
            return;
    }

    if (ARRAY_APPEND(&v8->sites, site))
        map_put(&v8->site_index, pc, bytecode, (int64_t)v8->sites.count - 1);
}

/* Baseline code stands between a function and its bytecode. */
static bool has_bytecode(const struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
    uint64_t code = v8_is_object(bytecode) ? v8_field(heap, shared, SHARED_CODE) : 0;
    return code &&
           (code == bytecode || v8_field(heap, code, heap->layout.code_deoptimization) == bytecode);
}

/* The closure's function, if the frame's context bears out that it is still the same closure. */
static const struct frame *function_by_context(struct v8_heap *heap, const struct slots *slots)
{
    uint64_t context = v8_field(heap, slots->closure, heap->layout.function_context);
    if (!context ||
        (context != slots->context && context != v8_field(heap, slots->context, CONTEXT_PREVIOUS)))
        return NULL;
    return v8_function(heap, v8_field(heap, slots->closure, heap->layout.function_shared));
}

static size_t name_optimized(struct v8 *v8, struct space *space, uint64_t pc, uint64_t closure,
                             const struct frame **functions)
{
    const struct mapping *mapping = space_find(space, pc);
    struct site site = {.closure = closure};
    if (!mapping || known(map_get(&v8->foreign_pages, pc >> PAGE_SHIFT, 0)))
        return 0;

    site.count = v8_optimized_functions(&v8->heap, &mapping->extent, pc, &site.object, functions,
                                        INLINING_LIMIT);
    if (!site.object)
        map_put(&v8->foreign_pages, pc >> PAGE_SHIFT, 0, true);
    if (site.count)
        remember(v8, pc, 0, site, functions);
    return site.count;
}

static size_t name_unoptimized(struct v8 *v8, uint64_t pc, const struct slots *slots,
                               const struct frame **functions)
{
    struct v8_heap *heap = &v8->heap;
    uint64_t shared = v8_field(heap, slots->closure, heap->layout.function_shared);
    if (!has_bytecode(heap, shared, slots->bytecode) || !(*functions = v8_function(heap, shared)))
        return 0;
    struct site site = {slots->bytecode, .closure = slots->closure, .count = 1};
    remember(v8, pc, slots->bytecode, site, functions);
    return 1;
}

/* Returns how many frames have taken this one's place. */
static size_t name_frame(struct v8 *v8, struct space *space, struct walk *walk, size_t at,
                         const struct slots *slots)
{
    const struct raw_frame native = walk->frames[at];
    bool generated = !native.module;
    uint64_t pc = native.pc - native.is_return;
    const struct frame *functions[INLINING_LIMIT + 1];
    size_t count = generated ? recall(v8, pc, 0, slots->closure, functions) : 0;
    size_t unoptimized =
        count || !slots->bytecode ? 0 : recall(v8, pc, slots->bytecode, slots->closure, functions);
    if (!count && !unoptimized && generated)
        count = name_optimized(v8, space, pc, slots->closure, functions);
    if (!count && !unoptimized)
        unoptimized = name_unoptimized(v8, pc, slots, functions);

    /* Innermost code may have made no frame, or not yet. Then the slots are its caller's. */
    bool keeps_native = !count && !unoptimized && !generated;
    bool in_doubt = !unoptimized && (!native.is_return || (!count && generated));
    const struct frame *owner = in_doubt ? function_by_context(&v8->heap, slots) : NULL;
    if (owner && (!count || functions[count - 1] != owner))
        functions[count++] = owner;
    count += unoptimized;
    if (!count)
        return 1;

    struct raw_frame named[COUNT_OF(functions)];
    for (size_t i = 0; i < count; i++)
        named[i] = (struct raw_frame){.text = functions[i], .sp = native.sp, .pc = native.pc};
    walk_splice(walk, at + keeps_native, !keeps_native, named, count);
    return count + keeps_native;
}

/* The interpreter and other built-in code are in V8's file, but have no unwinding tables. */
static bool is_built_in(const struct raw_frame *frame)
{
    const struct rule *rule = rule_at(frame->module, frame->address, frame->is_return);
    return rule && rule->kind != RULE_TABLE;
}

static struct v8 *open_v8(struct stacks *stacks, int64_t pid, const struct raw_frame *frame)
{
    struct v8 *v8 = calloc(1, sizeof(*v8));
    if (!v8)
        return NULL;
    v8->module = frame->module;
    v8->heap = (struct v8_heap){pid, stacks};

    /* A process that has just ended is no unknown version. */
    char byte;
    v8->is_known = v8_read_layout(&v8->heap, frame->module, frame->pc - frame->address);
    if (!v8->is_known && process_read(pid, frame->pc, &byte, sizeof(byte)))
        stacks_notice(stacks,
                      "JavaScript functions have no names in %s: Sojourn does not know its build "
                      "of V8 (%d.%d). Node's --perf-basic-prof names the compiled ones.",
                      basename(frame->module->path), (int)v8->heap.layout.major,
                      (int)v8->heap.layout.minor);
    return v8;
}

/* Not by built-in code, which V8 maps a second time, far from its data. */
static struct v8 *find_v8(struct stacks *stacks, int64_t pid, const struct walk *walk)
{
    for (const struct raw_frame *frame = walk->frames; frame < walk->frames + walk->count;
         frame++) {
        if (frame->module && !frame->module->is_go &&
            symbols_address(frame->module, "_ZN2v82V810GetVersionEv") && !is_built_in(frame))
            return open_v8(stacks, pid, frame);
    }
    return NULL;
}

static void clear(struct v8 *v8)
{
    v8_heap_clear(&v8->heap);
    map_free(&v8->site_index);
    map_free(&v8->foreign_pages);
    ARRAY_FREE(&v8->sites);
    ARRAY_FREE(&v8->functions);
}

static void revise(void **state, struct stacks *stacks, struct space *space,
                   const struct thread_snapshot *snapshot, struct walk *walk)
{
    struct v8 *v8 = *state ? *state : (*state = find_v8(stacks, space->pid, walk));
    if (!v8 || !v8->is_known)
        return;
    if (v8->sites.count + v8->heap.functions.count > SITE_LIMIT)
        clear(v8);

    struct stack_window window = stack_window_of(snapshot, v8->window);
    for (size_t at = 0; at + 1 < walk->count;) {
        const struct raw_frame *frame = &walk->frames[at];
        bool generated = frame->text == &generated_code_frame;
        struct slots slots;
        if ((generated || (frame->module == v8->module && is_built_in(frame))) &&
            read_slots(v8, &window, frame, &slots))
            at += name_frame(v8, space, walk, at, &slots);
        else /* Optimized code is known by its address, also before it has made its frame. */
            at += generated ? name_frame(v8, space, walk, at, &(struct slots){0}) : 1;
    }
}

static void forget(void *state)
{
    clear(state);
    free(state);
}

const struct language_runtime v8_runtime = {revise, forget};
