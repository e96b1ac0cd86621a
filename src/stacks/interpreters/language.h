/* What interpreter.c needs of each language, and offers it. */
#pragma once

#include "model/records/stack.h"
#include "stacks/interpreters/interpreter.h"
#include "stacks/runtimes.h"

enum {
    INTERPRETER_TEXT_BYTES = 4096
};

struct interpreter {
    const struct language *language; /* NULL until one is found. */
    const void *layout;              /* The language's, for this version. NULL if it is unknown. */
    struct stacks *stacks;
    int64_t pid;
    struct module *module;
    uint64_t bias;
    uint64_t symbol;    /* Where the language's symbol is in the process. */
    uint64_t code_type; /* Python's, once it has been seen. */
    struct frame_chain chain;

    size_t mappings_searched;
    bool knows_threads; /* chain.state has been found. */
    int64_t searches;
    int64_t next_search_ns;
    struct map names; /* By code, and by its stamp and the position. */
    struct chain_frames *frames;
};

struct language {
    const char *name;
    const char *gil_name;
    const char *lock_name;
    const char *symbol;    /* Only its own program or library has this. */
    const char *evaluator; /* The native function that runs frames, or NULL. */
    int state_reach;       /* How far from pthread_self() a thread's pointer to its state may be. */

    /* Sets the layout and the chain, or else says why not. */
    void (*open)(struct interpreter *interpreter);
    bool (*is_state_of)(const struct interpreter *interpreter, uint64_t state, uint64_t descriptor);
    /* NULL if its code has gone, or &hidden_frame. */
    const struct frame *(*name_frame)(struct interpreter *interpreter,
                                      const struct chain_frame *frame);
    /* Whether it is the outermost frame of one call of the evaluator. */
    bool (*is_entry)(const struct interpreter *interpreter, const struct chain_frame *frame);
    struct interpreter_wait (*describe_wait)(const struct interpreter *interpreter, uint64_t state,
                                             uint64_t futex);
};

extern const struct language python_language;
extern const struct language ruby_language;

/* For frames that the interpreter keeps for its own ends. */
extern const struct frame hidden_frame;

/* Whether all of it could be read. */
bool interpreter_read(const struct interpreter *interpreter, uint64_t address, void *to,
                      size_t size);

/* The word at an offset from a pointer. 0 if the pointer is, or it cannot be read. */
uint64_t interpreter_word(const struct interpreter *interpreter, uint64_t pointer, int64_t offset);

/* From a thread's pthread_self() to its tid in its own namespace, or 0. */
int64_t interpreter_tid(const struct interpreter *interpreter, uint64_t descriptor);

/* That of the process, once it has a language whose version is known. Or NULL. */
struct interpreter *interpreter_of(void **state, struct stacks *stacks, struct space *space);

/* Puts named frames, innermost first, in place of the interpreter's native ones. */
struct named_frame {
    const struct frame *frame;
    bool is_entry;
};
void interleave(const struct interpreter *interpreter, const struct named_frame *frames,
                size_t count, bool whole, struct walk *walk);
