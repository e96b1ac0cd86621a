/* Tracing the collections of a program that is running already, and leaving it as it was. */
#pragma once

#include "instruments/gc/tail.h"
#include "session/session.h"

/* Set the listener and `on_attached`, which gets its context once no collection can be missed. */
struct gc_attachment {
    struct gc_findings findings;
    void (*on_attached)(void *context, const char *runtime);

    const struct runtime *runtime;
    void *state;
    bool announced;
};

struct instrument gc_attach_instrument(struct gc_attachment *attachment);

/* One way in. `start` returns its state, or NULL; `stop` reads the rest and frees that. */
struct gc_attacher {
    void *(*start)(int64_t pid, const char *binary, struct gc_findings *findings,
                   struct error *error);
    void (*read)(void *state);
    void (*stop)(void *state, struct profile *notices);
};

extern const struct gc_attacher jvm_attacher;
extern const struct gc_attacher python_attacher;
extern const struct gc_attacher ruby_attacher;
