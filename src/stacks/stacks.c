#include "stacks/stacks.h"

#include "base/clock.h"
#include "base/hash.h"
#include "linux/task.h"
#include "stacks/interpreters/language.h"
#include "stacks/runtimes.h"
#include "stacks/symbols.h"
#include "stacks/table.h"
#include "stacks/walk.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define CONFIRMED_FOR_NS (2 * NS_PER_MS)

static const struct language_runtime *const runtimes[] = {&jvm_runtime, &interpreter_runtime,
                                                          &v8_runtime, &perf_map_runtime};

enum {
    TOP_SLOTS = 4096,
    /* So many times the cost of reading a process's mappings passes before they are read again. */
    PATIENCE_IF_LOST = 100, /* An address is in none, and the last reading was of no help. */
    PATIENCE_IF_UNSURE = 1000,
    PATIENCE_OF_ALL = 400, /* Before those of any process are read only to be sure. */
};

struct process_image {
    struct space space;
    void *states[COUNT_OF(runtimes)];
};

struct stacks {
    struct stack_table table;
    ARRAY(struct process_image) images;
    ARRAY(int64_t) unused_images;
    struct map image_of_pid; /* And whether it is the replayed one. */
    struct map text_frames;
    int64_t unsure_from_ns;
    uint64_t tops[TOP_SLOTS]; /* By tid. Only hints, so threads may share one. */
    char buffer[WINDOW_LIMIT_BYTES];
};

struct stacks *stacks_open(struct segment_writer *journal)
{
    struct stacks *stacks = calloc(1, sizeof(*stacks));
    if (stacks)
        stacks->table.journal = journal;
    return stacks;
}

static void clear_image(struct process_image *image)
{
    space_clear(&image->space);
    for (size_t i = 0; i < COUNT_OF(runtimes); i++) {
        if (image->states[i])
            runtimes[i]->forget(image->states[i]);
        image->states[i] = NULL;
    }
}

void stacks_close(struct stacks *stacks)
{
    if (!stacks)
        return;
    FOR_EACH(image, &stacks->images)
        clear_image(image);
    ARRAY_FREE(&stacks->images);
    ARRAY_FREE(&stacks->unused_images);
    map_free(&stacks->image_of_pid);
    map_free(&stacks->text_frames);
    stack_table_free(&stacks->table);
    free(stacks);
}

/* Empty if it is new, and then it has no threads. Valid until the next call. NULL without memory.
 */
static struct process_image *image_of(struct stacks *stacks, int64_t pid, bool replayed)
{
    int64_t *index = map_at(&stacks->image_of_pid, pid, replayed);
    if (index && known(*index))
        return &stacks->images.items[*index];

    if (index && stacks->unused_images.count)
        *index = stacks->unused_images.items[--stacks->unused_images.count];
    else if (index && ARRAY_PUSH(&stacks->images))
        *index = (int64_t)stacks->images.count - 1;
    else
        return NULL;
    stacks->images.items[*index].space.pid = pid;
    return &stacks->images.items[*index];
}

static void remove_image(struct stacks *stacks, int64_t pid, bool replayed)
{
    int64_t index = map_get(&stacks->image_of_pid, pid, replayed);
    if (!known(index))
        return;
    clear_image(&stacks->images.items[index]);
    if (map_put(&stacks->image_of_pid, pid, replayed, UNKNOWN))
        ARRAY_APPEND(&stacks->unused_images, index);
}

/* One that is new starts from /proc. */
static struct process_image *known_image(struct stacks *stacks, int64_t pid, int64_t tid,
                                         bool replayed)
{
    struct process_image *image = image_of(stacks, pid, replayed);
    if (image && !image->space.threads) {
        struct task_status status;
        image->space.threads = replayed && task_status(pid, &status) ? status.threads : 1;
        space_read(&image->space, tid);
    }
    return image;
}

static bool may_read_again(struct stacks *stacks, const struct space *space, int64_t now_ns,
                           bool is_lost)
{
    int64_t waited_ns = now_ns - space->read_ns;
    if (is_lost)
        return !space->was_futile || waited_ns >= PATIENCE_IF_LOST * space->cost_ns;
    if (waited_ns < PATIENCE_IF_UNSURE * space->cost_ns || now_ns < stacks->unsure_from_ns)
        return false;
    stacks->unsure_from_ns = now_ns + PATIENCE_OF_ALL * space->cost_ns;
    return true;
}

/*
 * Nothing tells us when a library is unloaded and another takes its place, or of an exec. A build
 * id can be checked at little cost. For code without one, all mappings are read again now and then.
 */
static bool is_outdated(struct stacks *stacks, struct space *space, int64_t tid,
                        const struct walk *walk, bool is_lost)
{
    int64_t now_ns = clock_now_ns();
    struct mapping *due[CONFIRMED_LIMIT];
    size_t count = 0;
    bool is_unsure = !walk->whole;
    const struct module *previous = NULL;
    for (const struct raw_frame *frame = walk->frames; frame < walk->frames + walk->count;
         frame++) {
        is_unsure |= frame->text == &generated_code_frame;
        if (!frame->module || frame->module == previous)
            continue;
        previous = frame->module;
        struct mapping *mapping = space_find(space, frame->pc - frame->is_return);
        if (!mapping || mapping->is_stale) {
            is_lost = true;
        } else if (!mapping->module || !mapping->module->build_id.size) {
            is_unsure = true;
        } else if (now_ns - mapping->checked_ns >= CONFIRMED_FOR_NS && count < COUNT_OF(due)) {
            mapping->checked_ns = now_ns;
            due[count++] = mapping;
        }
    }

    return (count && !space_confirm(space, tid, due, count)) ||
           ((is_lost || is_unsure) && may_read_again(stacks, space, now_ns, is_lost));
}

void stacks_walk(struct stacks *stacks, const struct thread_snapshot *snapshot, struct walk *walk)
{
    struct process_image nowhere = {0};
    struct process_image *image =
        known_image(stacks, snapshot->pid, snapshot->tid, snapshot->replayed);
    image = image ? image : &nowhere;
    uint64_t *top = &stacks->tops[(uint64_t)snapshot->tid % TOP_SLOTS];
    struct stack_window window = stack_window_of(snapshot, stacks->buffer);
    window.top = *top;
    bool is_lost = !walk_native(&image->space, &window, walk);
    if (image == &nowhere)
        return;

    if (!snapshot->replayed && is_outdated(stacks, &image->space, snapshot->tid, walk, is_lost) &&
        space_read(&image->space, snapshot->tid))
        walk_native(&image->space, &window, walk);
    if (walk->whole)
        *top = walk->frames[walk->count - 1].sp;

    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        runtimes[i]->revise(&image->states[i], stacks, &image->space, snapshot, walk);
}

uint32_t stacks_intern(struct stacks *stacks, const struct walk *walk)
{
    struct segment_writer *journal = stacks->table.journal;
    return journal && journal->header ? stack_table_add(&stacks->table, walk) : 0;
}

const char *stacks_symbol(const struct raw_frame *frame)
{
    if (frame->text || !frame->module)
        return frame->text ? frame->text->function : NULL;
    return symbols_function(frame->module, frame->address, frame->is_return ? SYMBOL_RETURN : 0);
}

const char *stacks_module(const struct raw_frame *frame)
{
    if (frame->text || !frame->module)
        return frame->text ? frame->text->module : NULL;
    return frame->module->path;
}

const char *stacks_variable(struct stacks *stacks, int64_t pid, uint64_t address)
{
    struct process_image *image = known_image(stacks, pid, 0, false);
    return image ? space_variable(&image->space, address) : NULL;
}

struct interpreter *stacks_interpreter(struct stacks *stacks, int64_t pid)
{
    size_t index = 0;
    while (runtimes[index] != &interpreter_runtime)
        index++;
    struct process_image *image = known_image(stacks, pid, 0, false);
    return image ? interpreter_of(&image->states[index], stacks, &image->space) : NULL;
}

void *stacks_runtime_state(struct stacks *stacks, int64_t pid,
                           const struct language_runtime *runtime)
{
    int64_t index = map_get(&stacks->image_of_pid, pid, false);
    for (size_t i = 0; known(index) && i < COUNT_OF(runtimes); i++) {
        if (runtimes[i] == runtime)
            return stacks->images.items[index].states[i];
    }
    return NULL;
}

void stacks_remember(struct stacks *stacks, int64_t pid)
{
    known_image(stacks, pid, 0, false);
}

void stacks_forget(struct stacks *stacks, int64_t pid)
{
    remove_image(stacks, pid, false);
}

void stacks_map(struct stacks *stacks, int64_t pid, const struct code_range *range)
{
    struct process_image *image = known_image(stacks, pid, 0, true);
    if (image)
        space_map(&image->space, range, true);
}

void stacks_exec(struct stacks *stacks, int64_t pid)
{
    struct process_image *image = image_of(stacks, pid, true);
    if (image) {
        clear_image(image);
        image->space.threads = 1;
    }
}

void stacks_fork(struct stacks *stacks, int64_t parent_pid, int64_t pid)
{
    if (pid != parent_pid)
        stacks_exec(stacks, pid);
    struct process_image *parent = known_image(stacks, parent_pid, 0, true);
    int64_t child = map_get(&stacks->image_of_pid, pid, true);
    if (parent && pid == parent_pid)
        parent->space.threads++;
    else if (parent && known(child))
        space_copy(&stacks->images.items[child].space, &parent->space);
}

void stacks_exit(struct stacks *stacks, int64_t pid)
{
    int64_t index = map_get(&stacks->image_of_pid, pid, true);
    if (known(index) && --stacks->images.items[index].space.threads <= 0)
        remove_image(stacks, pid, true);
}

void stacks_notice(struct stacks *stacks, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    if (stacks->table.journal && stacks->table.journal->header)
        stack_table_notice(&stacks->table, module_text(text));
}

static const char *kept_text(const char *text)
{
    return text ? module_text(text) : NULL;
}

const struct frame *stacks_text_frame(struct stacks *stacks, const struct frame *frame)
{
    struct frame own = {kept_text(frame->function),
                        kept_text(frame->module),
                        kept_text(frame->file),
                        frame->line,
                        UNKNOWN,
                        kept_text(frame->kind)};
    int64_t *slot =
        map_at(&stacks->text_frames, (uintptr_t)own.function, hash_bytes(&own, sizeof(own)));
    if (slot && !known(*slot)) {
        struct frame *kept = module_allocate(sizeof(*kept));
        if (kept)
            *slot = (int64_t)memcpy(kept, &own, sizeof(own));
    }
    return slot && known(*slot) ? (const struct frame *)*slot : NULL;
}
