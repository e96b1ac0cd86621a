/*
 * libgomp's barriers. The one that ends a section is inside the library, so there each thread
 * notes when it finished the body, and the starter records their waits once the section is over.
 *
 * Threads run tasks while they are at a barrier, and that is no waiting. To time it, each task's
 * function is replaced by a wrapper of its own, which leaves the task's data as it was.
 */
#include "agents/locks/acquire.h"
#include "agents/process/openmp.h"
#include "agents/process/provider.h"
#include "runtime/stacks/sampling.h"

/* The calling thread's barrier, unless it is running the program's code. */
static __thread struct lock_attempt *barrier __attribute__((tls_model("initial-exec")));
static struct lock_attempt closing_barrier; /* Never begun. */

static __thread struct membership {
    struct section *section; /* Whose body the thread is running, or NULL. */
    unsigned barriers_passed;
} running __attribute__((tls_model("initial-exec")));

static bool has_untimed_tasks;

static void begin_barrier(struct lock_attempt *attempt, const struct openmp *openmp,
                          const struct call_frame *caller)
{
    *attempt = (struct lock_attempt){ADDRESS_OF_TEAM_BARRIER, FAMILY_BARRIER};
    if (running.section && is_our_code(caller->pc))
        attempt->body = (uintptr_t)running.section->body;
    if (openmp->omp_get_num_threads() > 1 && lock_stack())
        sjp_lock_wait_begin(attempt, caller);
    if (running.section)
        STORE(running.section->latest_arrivals[running.barriers_passed % 2],
              sjp_lock_stack ? sjp_lock_stack->tid : 0);
    barrier = attempt;
}

static void end_barrier(const struct lock_attempt *attempt)
{
    barrier = NULL;
    int32_t last =
        running.section ? LOAD(running.section->latest_arrivals[running.barriers_passed++ % 2]) : 0;
    if (last && attempt->start_ns)
        sjp_note_waker_as(ADDRESS_OF_TEAM_BARRIER, last);

    bool untimed = LOAD(has_untimed_tasks);
    if (untimed && attempt->start_ns)
        sjp_lock_barrier_skipped();
    sjp_lock_wait_end(attempt, untimed ? OUTCOME_REFUSED : OUTCOME_TAKEN);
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

/* A wait that is in no record of locks. */
#define DEFINE_WAIT(name, address, parameters, arguments)                   \
    void name parameters                                                    \
    {                                                                       \
        const struct openmp *openmp = openmp_for(CALLER_PC());              \
        struct lock_attempt *outer = barrier;                               \
        barrier = &closing_barrier;                                         \
        sjp_note_barrier(LOAD(has_untimed_tasks) ? 0 : (address), UNTIMED); \
        openmp->name arguments;                                             \
        sjp_note_barrier(0, 0);                                             \
        barrier = outer;                                                    \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses) */
DEFINE_WAIT(GOMP_taskwait, ADDRESS_OF_TASKWAIT, (void), ())
DEFINE_WAIT(GOMP_taskwait_depend, ADDRESS_OF_TASKWAIT, (void *depend), (depend))
DEFINE_WAIT(GOMP_taskgroup_end, ADDRESS_OF_TASKWAIT, (void), ())
DEFINE_WAIT(GOMP_ordered_start, ADDRESS_OF_ORDERED, (void), ())
/* NOLINTEND(bugprone-macro-parentheses) */

void locks_run_section(struct section *section)
{
    struct openmp *outer = openmp_of_team;
    openmp_of_team = section->openmp;
    struct membership outer_membership = running;
    running = (struct membership){section};
    barrier = NULL;
    bool is_starter = pthread_equal(pthread_self(), section->starter);
    if (is_starter)
        sjp_note_waker(ADDRESS_OF_TEAM_START, WAKER_WORD, false);
    sjp_note_barrier(0, 0);

    section->body(section->data);
    running = outer_membership;
    openmp_of_team = outer;
    barrier = &closing_barrier;
    locks_finish_section(section, is_starter ? ADDRESS_OF_TEAM_END : ADDRESS_OF_TEAM_START);
}

void locks_finish_section(struct section *section, uintptr_t address)
{
    const struct lock_stack *stack = lock_stack();
    int64_t now_ns = clock_now_ns();
    uint32_t slot = __atomic_fetch_add(&section->finished, 1, __ATOMIC_RELAXED);
    if (slot < TEAM_LIMIT) {
        STORE(section->arrivals[slot].at_ns, now_ns - (stack ? stack->task_ns : 0));
        STORE(section->arrivals[slot].stack, stack);
    }
    sjp_note_barrier(address, now_ns);
}

void locks_end_section(const struct section *section)
{
    barrier = NULL;
    sjp_note_barrier(0, 0);
    uint32_t count = LOAD(section->finished);
    if (count < 2 || !lock_stack())
        return;

    const struct lock_stack *last =
        count <= TEAM_LIMIT ? LOAD(section->arrivals[count - 1].stack) : NULL;
    if (last)
        sjp_note_waker_as(ADDRESS_OF_TEAM_END, LOAD(last->tid));
    if (LOAD(has_untimed_tasks) || count > TEAM_LIMIT)
        sjp_lock_barrier_skipped();
    else
        sjp_lock_team_waited((uintptr_t)section->body, section->arrivals, count);
}

/* Each digit of a wrapper's number is one of four. */
#define FOUR(X, n) X(n##0) X(n##1) X(n##2) X(n##3)
#define SIXTEEN(X, n) FOUR(X, n##0) FOUR(X, n##1) FOUR(X, n##2) FOUR(X, n##3)
#define SIXTY_FOUR(X, n) SIXTEEN(X, n##0) SIXTEEN(X, n##1) SIXTEEN(X, n##2) SIXTEEN(X, n##3)
#define WRAPPERS(X) SIXTY_FOUR(X, 0) SIXTY_FOUR(X, 1) SIXTY_FOUR(X, 2) SIXTY_FOUR(X, 3)

#define WRAPPER_NUMBER(n) TASK_##n,
enum {
    WRAPPERS(WRAPPER_NUMBER) TASK_LIMIT
};

static uintptr_t task_bodies[TASK_LIMIT] LARGE_TABLE;

static void time_task(section_body *body, void *data, struct lock_attempt *paused,
                      struct lock_stack *stack)
{
    sjp_lock_wait_pause(paused);
    int64_t earlier_ns = stack->task_ns;
    int64_t start_ns = clock_now_ns();
    body(data);
    int64_t worked_ns = clock_now_ns() - start_ns;
    STORE(stack->task_ns, earlier_ns + worked_ns);
    sjp_lock_wait_resume(paused, worked_ns);
}

static NEVER_INLINE void run_task(void *data, size_t number)
{
    section_body *body = (section_body *)LOAD(task_bodies[number]);
    struct lock_attempt *paused = barrier;
    struct lock_stack *stack = sjp_lock_stack;
    if (!paused || !stack) {
        body(data);
        return;
    }

    struct openmp *outer = openmp_of_team;
    openmp_of_team = openmp_for((uintptr_t)body);
    barrier = NULL;
    uintptr_t address = sjp_note_barrier(0, 0);
    if (address == ADDRESS_OF_TASKWAIT)
        body(data);
    else
        time_task(body, data, paused, stack);
    sjp_note_barrier(address, UNTIMED);
    barrier = paused;
    openmp_of_team = outer;
}

#define WRAPPER(n)                       \
    static void run_task_##n(void *data) \
    {                                    \
        run_task(data, TASK_##n);        \
    }
WRAPPERS(WRAPPER)

/* A table of them would have to be relocated in every process. */
static section_body *wrapper_for(section_body *body)
{
#define WRAPPER_CASE(n) \
    case TASK_##n:      \
        return run_task_##n;
    switch (claim_slot(task_bodies, TASK_LIMIT, (uintptr_t)body)) {
        WRAPPERS(WRAPPER_CASE)
    default:
        STORE(has_untimed_tasks, true);
        return body;
    }
}

#define DEFINE_TASK(name)                                                         \
    void name(section_body *body, TASK_PARAMETERS)                                \
    {                                                                             \
        section_body *timed = LOAD(has_untimed_tasks) ? body : wrapper_for(body); \
        openmp_for((uintptr_t)body)->name(timed, TASK_ARGUMENTS);                 \
    }

DEFINE_TASK(GOMP_task)
DEFINE_TASK(GOMP_taskloop)
DEFINE_TASK(GOMP_taskloop_ull)
