/* Tracing the collections of a program that is running already, and leaving it as it was. */
#pragma once

#include "instruments/gc/live/tail.h"

/*
 * Fills an empty profile with the collections of process `pid` until it ends, a signal asks us to
 * stop, or `duration_ns` is up if that is not 0. `on_attached` is called once none can be missed.
 */
struct gc_attachment {
    int64_t pid;
    int64_t duration_ns;
    struct collection_listener listener;
    void (*on_attached)(void *context, const char *runtime);
    void (*on_rest)(void *context); /* Before each wait. Both get the listener's context. */
};

int gc_attach(const struct gc_attachment *attachment, struct profile *profile, struct error *error);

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
