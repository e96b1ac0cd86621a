/*
 * Makes one stack of an interpreter's frames and the native ones. Each call of the evaluator gives
 * way to the frames that it runs, and the interpreter's other native frames are left out.
 */
#include "stacks/interpreters/language.h"

#include <string.h>

/* Generated code is its JIT's, and nameless. */
static bool is_inside(const struct interpreter *interpreter, const struct raw_frame *frame)
{
    return frame->module == interpreter->module || frame->text == &generated_code_frame;
}

static bool is_evaluator(const struct interpreter *interpreter, const struct raw_frame *frame)
{
    const char *wanted = interpreter->language->evaluator;
    const char *name = wanted && frame->module == interpreter->module ? stacks_symbol(frame) : NULL;
    return name && strcmp(name, wanted) == 0;
}

/* Whether the frames from `first` on do more than start the interpreter. */
static bool has_host(const struct interpreter *interpreter, const struct walk *walk, size_t first)
{
    for (size_t i = first; i + 1 < walk->count; i++) {
        const struct raw_frame *frame = &walk->frames[i];
        if (frame->module && !is_inside(interpreter, frame) && !module_is_system(frame->module) &&
            strncasecmp(basename(frame->module->path), interpreter->language->name,
                        strlen(interpreter->language->name)) != 0)
            return true;
    }
    return false;
}

/* They do not while one is being entered or left, or where part of the evaluator has no symbol. */
static bool calls_match(const struct interpreter *interpreter, const struct named_frame *frames,
                        size_t count, const struct walk *walk)
{
    size_t calls = 0;
    size_t entries = 0;
    for (size_t i = 0; i < walk->count; i++)
        calls += is_evaluator(interpreter, &walk->frames[i]);
    for (size_t i = 0; i < count; i++)
        entries += frames[i].is_entry;
    return calls && (walk->whole ? calls == entries : calls <= entries);
}

void interleave(const struct interpreter *interpreter, const struct named_frame *frames,
                size_t count, bool whole, struct walk *walk)
{
    static struct raw_frame merged[WALK_DEPTH_LIMIT + CHAIN_DEPTH_LIMIT + 1];
    bool match = calls_match(interpreter, frames, count, walk);
    size_t end = walk->count - !walk->whole;
    size_t length = 0;
    size_t used = 0;
    size_t at = 0;

    /* Without a match, only the native frames that lie beyond all the interpreter's have a place.
     */
    for (; at < end && used < count && (match || !is_inside(interpreter, &walk->frames[at]));
         at++) {
        const struct raw_frame *native = &walk->frames[at];
        if (!is_inside(interpreter, native))
            merged[length++] = *native;
        for (bool more = is_evaluator(interpreter, native); more && used < count; used++) {
            merged[length++] = (struct raw_frame){.text = frames[used].frame, .sp = native->sp};
            more = !frames[used].is_entry;
        }
    }
    while (used < count)
        merged[length++] = (struct raw_frame){.text = frames[used++].frame};
    for (size_t i = at; !match && i < end; i++)
        at = is_inside(interpreter, &walk->frames[i]) ? i + 1 : at;

    bool keeps_root = whole && walk->whole && has_host(interpreter, walk, at);
    for (; keeps_root && at < end; at++) {
        if (!is_inside(interpreter, &walk->frames[at]))
            merged[length++] = walk->frames[at];
    }
    if (!whole)
        merged[length++] = (struct raw_frame){.text = &stack_cut_frame};
    walk->whole = whole;
    walk_splice(walk, 0, walk->count, merged, length);
}
