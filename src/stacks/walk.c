#include "stacks/walk.h"

#include "model/records/stack.h"
#include "stacks/runtimes.h"
#include "stacks/search.h"
#include "stacks/symbols.h"

#include <assert.h>
#include <string.h>

const struct frame stack_cut_frame = {STACK_CUT_NAME, .kind = FRAME_MARKER};
const struct frame generated_code_frame = {"[generated code]", .kind = FRAME_JIT};
static const struct frame signal_frame = {"[signal]", .kind = FRAME_MARKER};
const struct frame unknown_frame = {"[unknown]", .kind = FRAME_MARKER};

static struct raw_frame frame_at(const struct cursor *cursor)
{
    struct raw_frame frame = {cursor->module,    NULL,
                              cursor->address,   cursor->floor,
                              cursor->is_return, cursor->registers.values[REGISTER_PC]};
    if (!cursor->module)
        frame.text = &generated_code_frame;
    else if (cursor_kind(cursor) == RULE_SIGNAL)
        frame = (struct raw_frame){.text = &signal_frame, .sp = cursor->floor};
    else if (cursor->rule && cursor->rule->starts_here)
        frame.is_return = false;
    return frame;
}

static bool lacks_frame_pointer(const struct cursor *cursor)
{
    return cursor_kind(cursor) <= RULE_CODE && cursor->rule->cfa.base == REGISTER_FP &&
           !registers_have(&cursor->registers, REGISTER_FP);
}

/* Adds the caller's frame. */
static bool climb(struct cursor *cursor, struct walk *walk)
{
    enum search_result found =
        cursor->is_return || !cursor->rule ? SEARCH_FAILED : search_leaf_caller(cursor);
    if (found == SEARCH_FAILED &&
        ((lacks_frame_pointer(cursor) && !search_frame_pointer(cursor)) || !cursor_step(cursor)))
        return false;

    if (found == SEARCH_CALLERS_CALLER)
        walk->frames[walk->count++] = (struct raw_frame){.text = &unknown_frame};
    struct raw_frame *frame = &walk->frames[walk->count++];
    *frame = frame_at(cursor);
    /* The function is certain, but not the line. */
    struct extent function;
    if (found == SEARCH_SOME_CALL && symbols_extent(frame->module, frame->address - 1, &function))
        *frame =
            (struct raw_frame){frame->module, NULL, function.start, frame->sp, false, frame->pc};
    return true;
}

bool walk_native(struct space *space, struct stack_window *window, struct walk *walk)
{
    struct cursor cursor = {space, window, window->snapshot->registers};
    cursor.floor = cursor.registers.values[REGISTER_SP];
    bool going = registers_have(&cursor.registers, REGISTER_PC) && cursor_locate(&cursor);
    walk->frames[0] = going ? frame_at(&cursor) : (struct raw_frame){.text = &unknown_frame};
    walk->count = 1;

    /* A climb can add two frames, and the marker is a third. */
    going = going && registers_have(&cursor.registers, REGISTER_SP);
    while (going && cursor_kind(&cursor) != RULE_ROOT)
        going = walk->count + 3 <= WALK_DEPTH_LIMIT &&
                (cursor.module || !space->has_own_unwinder) && climb(&cursor, walk);

    walk->whole = going;
    if (!going)
        walk->frames[walk->count++] = (struct raw_frame){.text = &stack_cut_frame};
    return cursor.mapping;
}

bool walk_to_generated_code(struct cursor *cursor, struct walk *walk)
{
    if (walk->count + 2 > WALK_DEPTH_LIMIT)
        return false;
    walk->frames[walk->count++] = frame_at(cursor);
    while (cursor->module && cursor_kind(cursor) != RULE_ROOT) {
        if (walk->count + 3 > WALK_DEPTH_LIMIT || !climb(cursor, walk))
            return false;
    }
    walk->count -= !cursor->module;
    return cursor->module;
}

void stacks_cut(struct walk *walk, size_t depth)
{
    if (depth >= walk->count)
        return;
    walk->frames[depth] = (struct raw_frame){.text = &stack_cut_frame};
    walk->count = depth + 1;
    walk->whole = false;
}

void walk_splice(struct walk *walk, size_t at, size_t removed, const struct raw_frame *frames,
                 size_t count)
{
    assert(at + removed <= walk->count);
    size_t rest = walk->count - at - removed;
    bool fits = at + count + rest <= WALK_DEPTH_LIMIT;
    count = min64((int64_t)count, (int64_t)(WALK_DEPTH_LIMIT - at));
    rest = min64((int64_t)rest, (int64_t)(WALK_DEPTH_LIMIT - at - count));

    memmove(walk->frames + at + count, walk->frames + at + removed, rest * sizeof(*frames));
    if (count)
        memcpy(walk->frames + at, frames, count * sizeof(*frames));
    walk->count = at + count + rest;
    if (!fits)
        stacks_cut(walk, WALK_DEPTH_LIMIT - 1);
}
