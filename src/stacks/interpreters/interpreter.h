/*
 * Interpreters that keep their frames in memory of their own, read from outside: CPython and Ruby.
 *
 * A blocked thread's frames are read where they are. A running one's come with its sample, if the
 * process has been told where to find them (segment/frame_chain.h). Frames of one instant are never
 * put into the native stack of another.
 */
#pragma once

#include "segment/frame_chain.h"
#include "stacks/stacks.h"

struct interpreter;

enum interpreter_wait_kind {
    INTERPRETER_WAIT_UNKNOWN,
    INTERPRETER_WAIT_GIL,
    INTERPRETER_WAIT_LOCK,
    INTERPRETER_WAIT_JOIN,
    INTERPRETER_WAIT_THREAD, /* Only another thread of the process can end it. */
    INTERPRETER_WAIT_TIMER,
};

struct interpreter_wait {
    enum interpreter_wait_kind kind;
    int64_t holder;  /* Of the lock: a tid in its own namespace; or 0. */
    bool may_change; /* Even while the thread stays off the CPU. */
};

/* That of a process, once its threads' frames can be found; or NULL. Valid until the next walk. */
struct interpreter *stacks_interpreter(struct stacks *stacks, int64_t pid);

const struct frame_chain *interpreter_chain(const struct interpreter *interpreter);

/* The interpreter's frames alone, of a thread that may be running. False if it has none. */
bool interpreter_walk(struct interpreter *interpreter, int64_t tid, struct walk *walk);

/* What the interpreter's own state says of a blocked thread. `futex` is 0 in other calls. */
struct interpreter_wait interpreter_describe_wait(struct interpreter *interpreter, int64_t tid,
                                                  uint64_t futex);

/* For people, of the GIL or of a lock. */
const char *interpreter_lock_name(const struct interpreter *interpreter,
                                  enum interpreter_wait_kind kind);

/* What a stack says of a wait for a semaphore, which is how Python's locks are made. */
struct interpreter_wait python_describe_stack(const struct walk *walk);

bool walk_is_interpreted(const struct walk *walk);
