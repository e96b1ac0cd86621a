/* Stands in for the calls with which GCC's code starts a parallel section, to tell its workers
 * which region it was started in. */
#include "agents/chain.h"
#include "agents/process/provider.h"
#include "base/object.h"
#include "runtime/teams.h"

#include <pthread.h>

typedef void section_body(void *data);

#define STARTS(X)                              \
    X(GOMP_parallel)                           \
    X(GOMP_parallel_sections)                  \
    X(GOMP_parallel_reductions)                \
    X(GOMP_parallel_loop_dynamic)              \
    X(GOMP_parallel_loop_guided)               \
    X(GOMP_parallel_loop_nonmonotonic_dynamic) \
    X(GOMP_parallel_loop_nonmonotonic_guided)  \
    X(GOMP_parallel_loop_static)               \
    X(GOMP_parallel_loop_runtime)              \
    X(GOMP_parallel_loop_nonmonotonic_runtime) \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

#define START_INDEX(name) INDEX_OF_##name,
#define START_PROVIDER(name) {#name},

enum start {
    STARTS(START_INDEX) START_COUNT
};

enum {
    PREPARED_OBJECTS = 64
};

static struct provider providers[START_COUNT] = {STARTS(START_PROVIDER)};

/*
 * All are found at an object's first section. If that runs in a constructor, its starter holds the
 * loader's lock, and a worker that needed one for a nested section would wait for ever.
 */
static void prepare_object(uintptr_t start)
{
    static uintptr_t prepared[PREPARED_OBJECTS];
    static unsigned count;
    for (size_t i = 0; i < PREPARED_OBJECTS; i++) {
        if (ACQUIRE(prepared[i]) == start)
            return;
    }
    for (size_t i = 0; i < START_COUNT; i++)
        provider_find(&providers[i], (const void *)start);
    RELEASE(prepared[__atomic_fetch_add(&count, 1, __ATOMIC_RELAXED) % PREPARED_OBJECTS], start);
}

static void *find_next(enum start start, section_body *body)
{
    struct loaded_object object = {(uintptr_t)body};
    /* This one has no stand-in in another agent, so it tells whether libgomp itself is there. */
    if (!LOAD(providers[INDEX_OF_GOMP_parallel_sections].for_all) &&
        object_find((uintptr_t)body, &object))
        prepare_object(object.start);
    if (start == INDEX_OF_GOMP_parallel && locks_parallel)
        return (void *)locks_parallel;
    return provider_find(&providers[start], (const void *)object.start);
}

struct section {
    void *reductions; /* GOMP_parallel_reductions reads these from the start of its data. */
    section_body *body;
    void *data;
    const void *parent;
    pthread_t starter;
};

/* Ends in a tail call, so the program's stacks show no frame of ours. */
static void join_section(void *argument)
{
    const struct section *section = argument;
    if (!pthread_equal(pthread_self(), section->starter))
        sjp_team_join(section->parent);
    section->body(section->data);
}

/* Until a section starts inside a region, the workers have nothing to learn or to forget. */
static void redirect(struct section *section, section_body **body, void **data)
{
    static bool needed;
    sjp_team_body = (const void *)*body;
    *section =
        (struct section){section->reductions, *body, *data, sjp_team_parent(), pthread_self()};
    if (section->parent && !LOAD(needed))
        STORE(needed, true);
    if (!LOAD(needed))
        return;
    *body = join_section;
    *data = section;
}

#define WITHOUT_BRACKETS(...) __VA_ARGS__

/* With no OpenMP library at all, the caller's thread is the whole team. */
#define DEFINE_START(name, parameters, arguments)                                    \
    EXPORTED void name(section_body *body, void *data, WITHOUT_BRACKETS parameters); \
    void name(section_body *body, void *data, WITHOUT_BRACKETS parameters)           \
    {                                                                                \
        __typeof__(name) *next = find_next(INDEX_OF_##name, body);                   \
        struct section section = {0};                                                \
        redirect(&section, &body, &data);                                            \
        if (next)                                                                    \
            next(body, data, WITHOUT_BRACKETS arguments);                            \
        else                                                                         \
            body(data);                                                              \
    }

#define DEFINE_CHUNKED_LOOP(name)                                                                 \
    DEFINE_START(name,                                                                            \
                 (unsigned threads, long start, long end, long step, long chunk, unsigned flags), \
                 (threads, start, end, step, chunk, flags))

#define DEFINE_RUNTIME_LOOP(name)                                                           \
    DEFINE_START(name, (unsigned threads, long start, long end, long step, unsigned flags), \
                 (threads, start, end, step, flags))

DEFINE_START(GOMP_parallel, (unsigned threads, unsigned flags), (threads, flags))
DEFINE_START(GOMP_parallel_sections, (unsigned threads, unsigned count, unsigned flags),
             (threads, count, flags))
DEFINE_CHUNKED_LOOP(GOMP_parallel_loop_dynamic)
DEFINE_CHUNKED_LOOP(GOMP_parallel_loop_guided)
DEFINE_CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
DEFINE_CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
DEFINE_CHUNKED_LOOP(GOMP_parallel_loop_static)
DEFINE_RUNTIME_LOOP(GOMP_parallel_loop_runtime)
DEFINE_RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
DEFINE_RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

EXPORTED unsigned GOMP_parallel_reductions(section_body *body, void *data, unsigned threads,
                                           unsigned flags);

unsigned GOMP_parallel_reductions(section_body *body, void *data, unsigned threads, unsigned flags)
{
    __typeof__(GOMP_parallel_reductions) *next = find_next(INDEX_OF_GOMP_parallel_reductions, body);
    struct section section = {*(void **)data};
    redirect(&section, &body, &data);
    if (next)
        return next(body, data, threads, flags);
    body(data);
    return 1;
}
