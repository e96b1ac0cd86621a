/* The module gc-probes: the firings of a process's static probes, in order for each thread. */
#pragma once

#include "base/error.h"

enum {
    GC_PROBE_LIMIT = 4
};

struct gc_probe_event {
    int64_t at_ns;
    int64_t thread;
    int64_t probe; /* Its place among the request's names. */
    int64_t argument;
};

struct gc_probe_request {
    int64_t pid;
    const char *binary; /* As that process sees it. */
    const char *provider;
    const char *names[GC_PROBE_LIMIT];
    void (*on_event)(void *context, const struct gc_probe_event *event);
    void *context;
};

struct gc_probes;

struct gc_probes_module {
    struct gc_probes *(*open)(const struct gc_probe_request *request, struct error *error);
    void (*read)(struct gc_probes *probes);
    /* Removes the probes, reads the rest, and returns how many events were lost. */
    int64_t (*close)(struct gc_probes *probes);
};
