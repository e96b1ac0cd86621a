/* Finds a JVM in a process, and has its frames take the place of generated code's. */
#include "stacks/jvm/jvm.h"

#include "stacks/runtimes.h"

#include <string.h>

struct jvm_state {
    int64_t searched_ns; /* The mappings in which there was none: when they were read, */
    size_t searched;     /* and how many they were. */
    bool is_refused;
    bool is_ready;
    struct jvm *jvm;
};

static const struct mapping *find_library(struct space *space)
{
    FOR_EACH(mapping, &space->mappings) {
        if (mapping->path && strcmp(basename(mapping->path), JVM_LIBRARY) == 0) {
            const struct mapping *placed = space_find(space, mapping->extent.start);
            return placed && placed->module ? placed : NULL;
        }
    }
    return NULL;
}

static void search(struct jvm_state *state, struct stacks *stacks, struct space *space)
{
    if (state->searched_ns == space->read_ns && state->searched == space->mappings.count)
        return;
    const struct mapping *library = find_library(space);
    struct jvm *jvm = library ? calloc(1, sizeof(*jvm)) : NULL;
    const char *why_not = NULL;
    if (jvm && jvm_layout_read(&jvm->layout, space->pid, library, &why_not)) {
        jvm->pid = space->pid;
        jvm->stacks = stacks;
        state->jvm = jvm;
        return;
    }

    free(jvm);
    state->searched_ns = space->read_ns;
    state->searched = space->mappings.count;
    state->is_refused = why_not;
    if (why_not)
        stacks_notice(stacks, "a Java program has only native frames: %s.", why_not);
}

static bool has_generated_code(const struct walk *walk)
{
    for (size_t i = 0; i < walk->count; i++) {
        if (walk->frames[i].text == &generated_code_frame)
            return true;
    }
    return false;
}

static void revise(void **place, struct stacks *stacks, struct space *space,
                   const struct thread_snapshot *snapshot, struct walk *walk)
{
    /* A JVM that runs generated code has filled its tables. */
    bool met_code = has_generated_code(walk);
    if (met_code && !*place)
        *place = calloc(1, sizeof(struct jvm_state));
    struct jvm_state *state = *place;
    if (!state || state->is_refused)
        return;
    if (met_code && !state->jvm)
        search(state, stacks, space);
    if (!state->jvm)
        return;
    if (!state->is_ready)
        space->has_own_unwinder = state->is_ready = jvm_find_code(state->jvm);

    if (state->is_ready && (met_code || !walk->whole) &&
        registers_have(&snapshot->registers, REGISTER_SP)) {
        state->jvm->now_ns = clock_now_ns();
        jvm_walk(state->jvm, space, snapshot, met_code, walk);
    }
}

static void forget(void *context)
{
    struct jvm_state *state = context;
    struct jvm *jvm = state->jvm;
    if (jvm) {
        ARRAY_FREE(&jvm->sites);
        ARRAY_FREE(&jvm->inlined);
        ARRAY_FREE(&jvm->methods);
        ARRAY_FREE(&jvm->threads);
        map_free(&jvm->site_of_pc);
        map_free(&jvm->method_of_position);
        map_free(&jvm->field_offsets);
        map_free(&jvm->thread_of_tid);
    }
    free(jvm);
    free(state);
}

const struct language_runtime jvm_runtime = {revise, forget};

struct jvm *stacks_jvm(struct stacks *stacks, int64_t pid)
{
    struct jvm_state *state = stacks_runtime_state(stacks, pid, &jvm_runtime);
    return state && state->is_ready ? state->jvm : NULL;
}
