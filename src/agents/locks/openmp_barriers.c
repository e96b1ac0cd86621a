/*
 * libgomp's barriers. The one that ends a section is inside the library, so there each thread
 * notes when it finished the body, and the starter records their waits once the section is over.
 */
#include "agents/chain.h"
#include "agents/locks/acquire.h"
#include "agents/locks/openmp.h"
#include "runtime/teams.h"

enum {
    TEAM_LIMIT = 512
};

struct section {
    section_body *body;
    void *data;
    struct openmp *openmp;
    _Alignas(SEGMENT_LINE_BYTES) uint32_t arrivals;
    int64_t arrivals_ns[TEAM_LIMIT];
};

/* Threads run tasks in their barriers, and that work cannot be told from waiting. */
static bool has_tasks;

static void begin_barrier(struct lock_attempt *attempt, const struct openmp *openmp,
                          const struct call_frame *caller)
{
    *attempt = (struct lock_attempt){ADDRESS_OF_TEAM_BARRIER, FAMILY_BARRIER};
    if (openmp->omp_get_num_threads() > 1 && lock_stack())
        sjp_lock_wait_begin(attempt, caller);
}

static void end_barrier(const struct lock_attempt *attempt)
{
    bool worked = LOAD(has_tasks);
    if (worked && attempt->start_ns)
        sjp_lock_barrier_skipped();
    sjp_lock_wait_end(attempt, worked ? OUTCOME_REFUSED : OUTCOME_TAKEN);
}

#define DEFINE_BARRIER(name)                                   \
    void name(void)                                            \
    {                                                          \
        const struct openmp *openmp = openmp_for(CALLER_PC()); \
        struct lock_attempt attempt;                           \
        begin_barrier(&attempt, openmp, &CALLER_FRAME());      \
        openmp->name();                                        \
        end_barrier(&attempt);                                 \
    }                                                          \
                                                               \
    bool name##_cancel(void)                                   \
    {                                                          \
        const struct openmp *openmp = openmp_for(CALLER_PC()); \
        struct lock_attempt attempt;                           \
        begin_barrier(&attempt, openmp, &CALLER_FRAME());      \
        bool cancelled = openmp->name##_cancel();              \
        end_barrier(&attempt);                                 \
        return cancelled;                                      \
    }

DEFINE_BARRIER(GOMP_barrier)
DEFINE_BARRIER(GOMP_loop_end)
DEFINE_BARRIER(GOMP_sections_end)

#define DEFINE_TASK(name)                                        \
    void name(section_body *body, TASK_PARAMETERS)               \
    {                                                            \
        if (!LOAD(has_tasks))                                    \
            STORE(has_tasks, true);                              \
        openmp_for((uintptr_t)body)->name(body, TASK_ARGUMENTS); \
    }

DEFINE_TASK(GOMP_task)
DEFINE_TASK(GOMP_taskloop)
DEFINE_TASK(GOMP_taskloop_ull)

static void run_body(void *argument)
{
    struct section *section = argument;
    struct openmp *outer = openmp_of_team;
    openmp_of_team = section->openmp;
    section->body(section->data);
    openmp_of_team = outer;
    int64_t now_ns = clock_now_ns();
    uint32_t place = __atomic_fetch_add(&section->arrivals, 1, __ATOMIC_RELAXED);
    if (place < TEAM_LIMIT)
        STORE(section->arrivals_ns[place], now_ns);
}

void locks_parallel(section_body *body, void *data, unsigned threads, unsigned flags)
{
    uintptr_t code = (uintptr_t)(sjp_team_body ? sjp_team_body : (const void *)body);
    sjp_team_body = NULL;
    struct section section;
    section.body = body;
    section.data = data;
    section.openmp = openmp_for(code);
    section.arrivals = 0;
    section.openmp->GOMP_parallel(run_body, &section, threads, flags);
    uint32_t count = LOAD(section.arrivals);
    if (!count) /* There is no OpenMP library, so this thread is the whole team. */
        body(data);
    if (count < 2 || !lock_stack())
        return;
    if (LOAD(has_tasks) || count > TEAM_LIMIT)
        sjp_lock_barrier_skipped();
    else
        sjp_lock_team_waited(code, section.arrivals_ns, count, clock_now_ns());
}

/* NOLINTNEXTLINE(readability-redundant-declaration) */
__typeof__(locks_parallel) GOMP_parallel YIELDS_TO_PROCESS_AGENT(locks_parallel);
