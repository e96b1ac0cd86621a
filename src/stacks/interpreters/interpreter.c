/* Finds a process's interpreter and its threads' states, and names their frames. */
#include "stacks/interpreters/language.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/text.h"
#include "stacks/symbols.h"

#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SEARCH_BLOCK_BYTES = 256,
    EAGER_SEARCHES = 16,  /* While it starts up. Later ones come ever more seldom. */
    FUTILE_SEARCHES = 24, /* By then half a second has passed. */
    NAME_LIMIT = 1 << 18,
    TID_BEFORE_ROBUST = 16, /* In glibc's descriptor, from the tid to the list of robust mutexes. */
};

const struct frame hidden_frame;

bool interpreter_read(const struct interpreter *interpreter, uint64_t address, void *to,
                      size_t size)
{
    return process_read(interpreter->pid, address, to, size) == size;
}

uint64_t interpreter_word(const struct interpreter *interpreter, uint64_t pointer, int64_t offset)
{
    uint64_t word;
    return pointer && interpreter_read(interpreter, pointer + offset, &word, sizeof(word)) ? word
                                                                                           : 0;
}

static uint64_t robust_list_of(int64_t tid)
{
    void *head = NULL;
    size_t size;
    return syscall(SYS_get_robust_list, (pid_t)tid, &head, &size) == 0 ? (uintptr_t)head : 0;
}

/* The kernel knows where a thread's robust list is, and every glibc has that in the same place. */
static int64_t robust_list_offset(void)
{
    static int64_t offset;
    if (!offset)
        offset = (int64_t)(robust_list_of(0) - (uintptr_t)pthread_self());
    return offset;
}

static uint64_t descriptor_of(int64_t tid)
{
    uint64_t head = robust_list_of(tid);
    return head ? head - robust_list_offset() : 0;
}

int64_t interpreter_tid(const struct interpreter *interpreter, uint64_t descriptor)
{
    return (int32_t)interpreter_word(interpreter, descriptor,
                                     robust_list_offset() - TID_BEFORE_ROBUST);
}

/*
 * Thread-local variables and pthread keys are as far from the descriptor in every thread. The
 * nearest match is taken, since beyond them lies other memory.
 */
static bool find_state_offset(struct interpreter *interpreter, int64_t tid)
{
    const struct language *language = interpreter->language;
    uint64_t descriptor = descriptor_of(tid);
    int step = language->state_reach < 0 ? -(int)sizeof(uint64_t) : (int)sizeof(uint64_t);
    uint64_t words[SEARCH_BLOCK_BYTES / sizeof(uint64_t)];
    uint64_t block = 0;
    for (int offset = step; descriptor && offset != language->state_reach; offset += step) {
        uint64_t address = descriptor + offset;
        if (address - block >= sizeof(words)) {
            block = address - address % sizeof(words);
            if (!interpreter_read(interpreter, block, words, sizeof(words)))
                return false;
        }

        uint64_t word = words[(address - block) / sizeof(word)];
        if (word && word % sizeof(word) == 0 &&
            language->is_state_of(interpreter, word, descriptor)) {
            interpreter->chain.state = offset;
            return true;
        }
    }
    return false;
}

static bool find_threads(struct interpreter *interpreter)
{
    if (interpreter->knows_threads || clock_now_ns() < interpreter->next_search_ns)
        return interpreter->knows_threads;

    int64_t doublings = clamp64(++interpreter->searches - EAGER_SEARCHES, 0, 12);
    interpreter->next_search_ns = clock_now_ns() + (NS_PER_MS << doublings);
    interpreter->knows_threads = find_state_offset(interpreter, interpreter->pid);
    if (!interpreter->knows_threads && interpreter->searches == FUTILE_SEARCHES)
        stacks_notice(
            interpreter->stacks,
            "%s functions are not shown for %s: it does not use glibc, or its main thread "
            "has not started the interpreter.",
            interpreter->language->name, interpreter->module->path);
    return interpreter->knows_threads;
}

/* The language whose interpreter is in a module, or NULL. */
static const struct language *language_in(struct module *module)
{
    if (module && symbols_address(module, python_language.symbol))
        return &python_language;
    return module && symbols_address(module, ruby_language.symbol) ? &ruby_language : NULL;
}

/* An exec may pass unseen, so another interpreter takes the place of the one that was known. */
static void consider(struct interpreter *interpreter, struct module *module, uint64_t bias)
{
    const struct language *language = language_in(module);
    if (!language || (module == interpreter->module && bias == interpreter->bias))
        return;

    map_free(&interpreter->names);
    *interpreter = (struct interpreter){
        .language = language,
        .stacks = interpreter->stacks,
        .pid = interpreter->pid,
        .module = module,
        .bias = bias,
        .symbol = bias + symbols_address(module, language->symbol),
        .frames = interpreter->frames,
    };
    language->open(interpreter);
}

static bool has_language_name(const char *path)
{
    const char *name = basename(path);
    name += starts_with(name, "lib") ? 3 : 0;
    return starts_with(name, "python") || starts_with(name, "ruby");
}

static struct interpreter *find_in_space(void **state, struct stacks *stacks, struct space *space)
{
    struct interpreter *interpreter = *state;
    if (!interpreter && (interpreter = *state = calloc(1, sizeof(*interpreter))))
        *interpreter = (struct interpreter){.stacks = stacks, .pid = space->pid};
    if (!interpreter || interpreter->language ||
        interpreter->mappings_searched == space->mappings.count)
        return interpreter;

    interpreter->mappings_searched = space->mappings.count;
    FOR_EACH(mapping, &space->mappings) {
        const struct mapping *placed = mapping->path && has_language_name(mapping->path)
                                           ? space_find(space, mapping->extent.start)
                                           : NULL;
        if (placed)
            consider(interpreter, placed->module, placed->bias);
    }
    return interpreter;
}

struct interpreter *interpreter_of(void **state, struct stacks *stacks, struct space *space)
{
    struct interpreter *interpreter = find_in_space(state, stacks, space);
    if (!interpreter || !interpreter->layout || !find_threads(interpreter))
        return NULL;
    if (!interpreter->frames)
        interpreter->frames = malloc(2 * sizeof(*interpreter->frames));
    return interpreter->frames ? interpreter : NULL;
}

const struct frame_chain *interpreter_chain(const struct interpreter *interpreter)
{
    return &interpreter->chain;
}

/* Code that was compiled from a string is often freed, and its like put in the very same place. */
static bool is_passing(const struct frame *frame)
{
    const char *file = frame->file ? frame->file : "";
    return *file == '(' ||
           (*file == '<' && !starts_with(file, "<frozen ") && !starts_with(file, "<internal:"));
}

static const struct frame *name_frame(struct interpreter *interpreter,
                                      const struct chain_frame *frame)
{
    uint64_t key = hash_pair(frame->position, (uint64_t)frame->mark << 32 | frame->stamp);
    int64_t earlier = map_get(&interpreter->names, frame->code, key);
    if (known(earlier))
        return (const struct frame *)earlier;

    const struct frame *named = interpreter->language->name_frame(interpreter, frame);
    if (interpreter->names.count > NAME_LIMIT)
        map_free(&interpreter->names);
    int64_t *place =
        named && !is_passing(named) ? map_at(&interpreter->names, frame->code, key) : NULL;
    if (place)
        *place = (intptr_t)named;
    return named ? named : &unknown_frame;
}

static size_t name_frames(struct interpreter *interpreter, const struct chain_frame *frames,
                          size_t count, struct named_frame *named)
{
    const struct language *language = interpreter->language;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = name_frame(interpreter, &frames[i]);
        if (frame != &hidden_frame)
            named[kept++] = (struct named_frame){frame};
        if (kept && language->is_entry && language->is_entry(interpreter, &frames[i]))
            named[kept - 1].is_entry = true;
    }
    return kept;
}

static long copy_from(int64_t tid, const struct iovec *to, const struct iovec *from, size_t count)
{
    return process_vm_readv((pid_t)tid, to, 1, from, count, 0);
}

/* How many of the outer frames held still between two readings. */
static size_t count_steady(const struct chain_frames *first, const struct chain_frames *second)
{
    size_t steady = 0;
    while (steady < first->count && steady < second->count) {
        const struct chain_frame *a = &first->frames[first->count - 1 - steady];
        const struct chain_frame *b = &second->frames[second->count - 1 - steady];
        if (a->code != b->code || a->stamp != b->stamp)
            break;
        steady++;
        if (a->position != b->position)
            break;
    }
    return steady;
}

bool interpreter_walk(struct interpreter *interpreter, int64_t tid, struct walk *walk)
{
    struct chain_frames *readings = interpreter->frames;
    uint64_t descriptor = descriptor_of(tid);
    frame_chain_read(&interpreter->chain, tid, descriptor, copy_from, &readings[0]);
    frame_chain_read(&interpreter->chain, tid, descriptor, copy_from, &readings[1]);

    struct named_frame named[CHAIN_DEPTH_LIMIT];
    size_t steady = count_steady(&readings[0], &readings[1]);
    walk->count =
        name_frames(interpreter, readings->frames + readings->count - steady, steady, named);
    walk->whole = readings->whole;
    for (size_t i = 0; i < walk->count; i++)
        walk->frames[i] = (struct raw_frame){.text = named[i].frame};
    if (walk->count && !walk->whole)
        walk->frames[walk->count++] = (struct raw_frame){.text = &stack_cut_frame};
    return walk->count;
}

struct interpreter_wait interpreter_describe_wait(struct interpreter *interpreter, int64_t tid,
                                                  uint64_t futex)
{
    uint64_t state = interpreter_word(interpreter, descriptor_of(tid), interpreter->chain.state);
    return interpreter->language->describe_wait(interpreter, state, futex);
}

const char *interpreter_lock_name(const struct interpreter *interpreter,
                                  enum interpreter_wait_kind kind)
{
    return kind == INTERPRETER_WAIT_GIL ? interpreter->language->gil_name
                                        : interpreter->language->lock_name;
}

bool walk_is_interpreted(const struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        if (walk->frames[i].text && frame_is_interpreted(walk->frames[i].text))
            return true;
    }
    return false;
}

static void forget(void *state)
{
    struct interpreter *interpreter = state;
    map_free(&interpreter->names);
    free(interpreter->frames);
    free(interpreter);
}

/* A program of any name may have an interpreter linked into it. */
static void find_in_walk(struct interpreter *interpreter, struct space *space,
                         const struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        const struct raw_frame *frame = &walk->frames[i];
        if ((i && frame->module == frame[-1].module) || !language_in(frame->module))
            continue;
        const struct mapping *mapping = space_find(space, frame->pc - frame->is_return);
        if (mapping)
            consider(interpreter, mapping->module, mapping->bias);
        return;
    }
}

static void revise(void **state, struct stacks *stacks, struct space *space,
                   const struct thread_snapshot *snapshot, struct walk *walk)
{
    struct interpreter *interpreter =
        snapshot->replayed ? NULL : find_in_space(state, stacks, space);
    if (interpreter)
        find_in_walk(interpreter, space, walk);
    if (!interpreter || !interpreter_of(state, stacks, space))
        return;

    const struct chain_frames *frames = snapshot->chain;
    if (snapshot->stopped) {
        frame_chain_read(&interpreter->chain, snapshot->tid, descriptor_of(snapshot->tid),
                         copy_from, interpreter->frames);
        frames = interpreter->frames;
    }
    struct named_frame named[CHAIN_DEPTH_LIMIT];
    size_t count = frames ? name_frames(interpreter, frames->frames, frames->count, named) : 0;
    if (count)
        interleave(interpreter, named, count, frames->whole, walk);
}

const struct language_runtime interpreter_runtime = {revise, forget};
