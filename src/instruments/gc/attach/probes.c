/* CPython and Ruby, through the static probes that their builds may carry. */
#include "instruments/gc/attach/instrument.h"

#include "base/clock.h"
#include "base/map.h"
#include "instruments/gc/bpf/loader.h"
#include "session/installation.h"

#include <stdio.h>

/* Ruby sweeps in steps, and marks no last one. After this long without any, the line is printed. */
#define QUIET_NS (500 * NS_PER_MS)

enum {
    OLDEST_GENERATION = 2
};

struct probed {
    const struct gc_probes_module *module;
    struct gc_probes *probes;
    struct profile *profile;
    struct map began; /* CPython: by thread, the start and the generation. */

    /* Ruby */
    struct collection current; /* Its start is UNKNOWN if there is none. */
    bool published;
    bool swept;
    int64_t depth;
    int64_t pause_start_ns;
};

static struct collection begin_collection(const struct probed *probed, int64_t start_ns)
{
    struct collection collection = collection_unknown();
    collection.process = 0;
    collection.runtime = probed->profile->processes.items[0].name;
    collection.algorithm = ALGORITHM_NON_COPYING;
    collection.start_ns = start_ns;
    return collection;
}

static void add(struct probed *probed, const struct collection *collection)
{
    struct collection *added = PROFILE_ADD(probed->profile, collections);
    if (added)
        *added = *collection;
}

enum {
    PYTHON_START,
    PYTHON_DONE
};

static void take_python_event(void *context, const struct gc_probe_event *event)
{
    struct probed *probed = context;
    int64_t start_ns = map_get(&probed->began, event->thread, 0);
    int64_t generation = map_get(&probed->began, event->thread, 1);
    const int64_t next[] = {event->probe == PYTHON_START ? event->at_ns : UNKNOWN, event->argument};
    for (size_t i = 0; i < COUNT_OF(next); i++) {
        int64_t *place = map_at(&probed->began, event->thread, i);
        if (place)
            *place = next[i];
    }

    if (event->probe == PYTHON_START || !known(start_ns))
        return;
    struct collection collection = begin_collection(probed, start_ns);
    collection.end_ns = event->at_ns;
    collection.kind = profile_format(probed->profile, "generation %d", (int)generation);
    collection.full = generation == OLDEST_GENERATION;
    collection_add_pause(&collection, NULL, event->at_ns - start_ns);
    add(probed, &collection);
}

enum {
    RUBY_MARK_BEGIN,
    RUBY_MARK_END,
    RUBY_SWEEP_BEGIN,
    RUBY_SWEEP_END
};

/* A collection that has been printed may still sweep, which its record must show. */
static void publish_ruby(struct probed *probed)
{
    struct profile *profile = probed->profile;
    if (!known(probed->current.pauses))
        return;
    if (probed->published && profile->collections.count)
        profile->collections.items[profile->collections.count - 1] = probed->current;
    else
        add(probed, &probed->current);
    probed->published = true;
}

static void take_ruby_event(void *context, const struct gc_probe_event *event)
{
    struct probed *probed = context;
    struct collection *current = &probed->current;
    if (event->probe == RUBY_MARK_BEGIN) {
        /* It never nests, which also mends the depth after a lost event. */
        probed->depth = 0;
        if (probed->swept || !known(current->start_ns)) {
            publish_ruby(probed);
            *current = begin_collection(probed, event->at_ns);
            current->estimated = "pauses\npause_ns\nmax_pause_ns";
            probed->published = probed->swept = false;
        }
    }

    if (!known(current->start_ns))
        return;
    probed->swept |= event->probe == RUBY_SWEEP_BEGIN;
    if (event->probe == RUBY_MARK_BEGIN || event->probe == RUBY_SWEEP_BEGIN) {
        if (!probed->depth++)
            probed->pause_start_ns = event->at_ns;
    } else if (probed->depth && !--probed->depth) {
        current->end_ns = event->at_ns;
        probed->profile->out_of_memory |= !collection_add_pause(
            current, &probed->profile->pool, event->at_ns - probed->pause_start_ns);
    }
}

static void *start(struct gc_probe_request request, struct gc_findings *findings,
                   struct error *error)
{
    const struct gc_probes_module *module = module_load("gc-probes", "gc_probes_module", error);
    if (!module)
        return NULL;

    struct probed *probed = calloc(1, sizeof(*probed));
    struct process *process = PROFILE_ADD(&findings->profile, processes);
    if (!probed || !process) {
        error_format(error, "out of memory");
        free(probed);
        return NULL;
    }

    process->pid = request.pid;
    process->name = request.provider;
    *probed = (struct probed){module, NULL, &findings->profile, .current = collection_unknown()};
    request.context = probed;

    probed->probes = module->open(&request, error);
    if (probed->probes)
        return probed;
    free(probed);
    return NULL;
}

static void *start_python(int64_t pid, const char *binary, struct gc_findings *findings,
                          struct error *error)
{
    return start(
        (struct gc_probe_request){
            pid, binary, "python", {"gc__start", "gc__done"}, take_python_event},
        findings, error);
}

static void *start_ruby(int64_t pid, const char *binary, struct gc_findings *findings,
                        struct error *error)
{
    return start((struct gc_probe_request){pid,
                                           binary,
                                           "ruby",
                                           {"gc__mark__begin", "gc__mark__end", "gc__sweep__begin",
                                            "gc__sweep__end"},
                                           take_ruby_event},
                 findings, error);
}

static void read_events(void *state)
{
    struct probed *probed = state;
    probed->module->read(probed->probes);
    if (probed->swept && !probed->depth && known(probed->current.end_ns) &&
        clock_now_ns() - probed->current.end_ns > QUIET_NS)
        publish_ruby(probed);
}

static void stop(void *state, struct profile *notices)
{
    struct probed *probed = state;
    profile_drop(notices, "probe events that came faster than they were read",
                 probed->module->close(probed->probes),
                 "start the program with `sojourn gc -- COMMAND` instead");
    publish_ruby(probed);
    map_free(&probed->began);
    free(probed);
}

const struct gc_attacher python_attacher = {start_python, read_events, stop};
const struct gc_attacher ruby_attacher = {start_ruby, read_events, stop};
