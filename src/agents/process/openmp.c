/*
 * Stands in for the calls with which GCC's code starts a parallel section: to tell its workers
 * which region it was started in, and for the lock agent to time the barrier that ends it.
 */
#include "agents/process/openmp.h"

#include "runtime/regions/teams.h"

/* Set once a section starts inside a region. Until then workers have nothing to learn or forget. */
static bool has_parents;

/* Ends in a tail call, so without the lock agent the program's stacks show no frame of ours. */
static void join_section(void *argument)
{
    struct section *section = argument;
    if (LOAD(has_parents) && !pthread_equal(pthread_self(), section->starter))
        sjp_team_join(section->parent);
    if (locks_run_section)
        locks_run_section(section);
    else
        section->body(section->data);
}

static void begin_section(struct section *section, section_body **body, void **data)
{
    section->body = *body;
    section->data = *data;
    section->openmp = openmp_for((uintptr_t)*body);
    section->parent = sjp_team_parent();
    section->starter = pthread_self();
    section->finished = 0;
    if (section->parent && !LOAD(has_parents))
        STORE(has_parents, true);
    if (!LOAD(has_parents) && !locks_run_section)
        return;
    *body = join_section;
    *data = section;
}

static void end_section(const struct section *section)
{
    if (locks_end_section)
        locks_end_section(section);
}

#define WITHOUT_BRACKETS(...) __VA_ARGS__

/* With no OpenMP library at all, the caller's thread is the whole team. */
#define DEFINE_START(name, parameters, arguments)                          \
    void name(section_body *body, void *data, WITHOUT_BRACKETS parameters) \
    {                                                                      \
        struct section section;                                            \
        begin_section(&section, &body, &data);                             \
        if ((void *)section.openmp->name != (void *)openmp_missing)        \
            section.openmp->name(body, data, WITHOUT_BRACKETS arguments);  \
        else                                                               \
            body(data);                                                    \
        end_section(&section);                                             \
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

unsigned GOMP_parallel_reductions(section_body *body, void *data, unsigned threads, unsigned flags)
{
    struct section section;
    section.reductions = *(void **)data;
    begin_section(&section, &body, &data);
    unsigned count = 1;
    if ((void *)section.openmp->GOMP_parallel_reductions != (void *)openmp_missing)
        count = section.openmp->GOMP_parallel_reductions(body, data, threads, flags);
    else
        body(data);
    end_section(&section);
    return count;
}
