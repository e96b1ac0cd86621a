/*
 * How a language's runtime puts its own frames into a walk.
 *
 * Each runtime in stacks.c's list sees every walk, once the native frames are there. It knows its
 * own by their module, their symbol or `generated_code_frame`, and each has its sp. It reads what
 * it needs with process_read, names frames with stacks_text_frame, and puts them in with
 * walk_splice.
 */
#pragma once

#include "stacks/space.h"

/* The text of a frame in code that is in no file. Its address is the one in the process. */
extern const struct frame generated_code_frame;
extern const struct frame unknown_frame;

struct language_runtime {
    /* `*state` is its own for this process image, and NULL at first. */
    void (*revise)(void **state, struct stacks *stacks, struct space *space,
                   const struct thread_snapshot *snapshot, struct walk *walk);
    /* Frees a state that is not NULL. */
    void (*forget)(void *state);
};

/* What `revise` has left for a live process, or NULL. */
void *stacks_runtime_state(struct stacks *stacks, int64_t pid,
                           const struct language_runtime *runtime);

/* Tells the user why a runtime's frames are missing: one warning for each distinct text. */
__attribute__((format(printf, 2, 3))) void stacks_notice(struct stacks *stacks, const char *format,
                                                         ...);

/* HotSpot. It walks anew, so it comes first. */
extern const struct language_runtime jvm_runtime;

/* CPython and Ruby; see interpreters/interpreter.h. */
extern const struct language_runtime interpreter_runtime;

/* JavaScript in Node. */
extern const struct language_runtime v8_runtime;

/* Names generated code by the process's /tmp/perf-PID.map. */
extern const struct language_runtime perf_map_runtime;
