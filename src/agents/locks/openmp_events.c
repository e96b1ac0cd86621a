/*
 * The waits of LLVM's and Intel's OpenMP, from their callbacks, booked as those of libgomp are.
 *
 * Code from GCC that runs on such a library goes through our wrappers of libgomp's calls as well.
 * Its sections are left to those.
 */
#include "agents/locks/acquire.h"
#include "agents/process/openmp_tool.h"
#include "agents/process/provider.h"
#include "base/hash.h"
#include "runtime/stacks/sampling.h"

#include <dlfcn.h>
#include <link.h>
#include <sojourn_lock.h>

enum {
    WAIT_IMPLICIT = 2, /* At the end of a loop or of a section; later releases tell them apart. */
    WAIT_TASKS = 5,
    WAIT_TASK_GROUP = 6,
    WAIT_REDUCTION = 7,
    WAIT_SECTION_END = 9,

    MUTEX_TEST = 2,
    MUTEX_NESTED = 3,
    MUTEX_NESTED_TEST = 4,
    MUTEX_CRITICAL = 5,
    MUTEX_ATOMIC = 6,
    MUTEX_ORDERED = 7,

    GATES = 1024,
};

static __thread struct {
    struct lock_attempt attempt; /* For a lock, or at an inner barrier. */
    bool is_at_barrier;
    uintptr_t asked;       /* The lock that has counted this thread among those that want it. */
    int64_t task_start_ns; /* Of one that it runs at a barrier, */
    const union tool_data *interrupted; /* and the task that waits there. */
} self __attribute__((tls_model("initial-exec")));

/* The library does not say whether a lock is free. Two that share a gate seem a little busier. */
static struct gate {
    _Alignas(64) int32_t wanting;
    uintptr_t named;
} * gates;

/* The functions that only try a lock. Before LLVM 15 their callbacks do not say so. */
static struct extent {
    uintptr_t start;
    size_t size;
} testers[2];

static uintptr_t barrier_for(int kind, const struct section *section, uintptr_t caller)
{
    if (kind == WAIT_TASKS || kind == WAIT_TASK_GROUP)
        return ADDRESS_OF_TASKWAIT;
    bool ends_section =
        kind == WAIT_SECTION_END ||
        (kind == WAIT_IMPLICIT &&
         (!caller || is_our_code(caller) || (section && caller == (uintptr_t)section->body + 1)));
    if (!ends_section)
        return ADDRESS_OF_TEAM_BARRIER;
    return caller ? ADDRESS_OF_TEAM_END : ADDRESS_OF_TEAM_START;
}

static void end_wait(union tool_data *task)
{
    if (self.is_at_barrier && task->value == ADDRESS_OF_TEAM_BARRIER) {
        sjp_lock_wait_end(&self.attempt, OUTCOME_TAKEN);
        self.is_at_barrier = false;
    }
    task->value = 0;
    sjp_note_barrier(0, 0);
}

/* While a task waits, its data is the barrier's address. */
static void on_wait(int kind, int endpoint, const union tool_data *data, union tool_data *task,
                    uintptr_t caller)
{
    if (openmp_of_team || !task || kind == WAIT_REDUCTION || !lock_stack())
        return;
    if (endpoint != SCOPE_BEGIN) {
        end_wait(task);
        return;
    }

    struct section *section = tool_section(data);
    task->value = barrier_for(kind, section, caller);
    if (section && (task->value == ADDRESS_OF_TEAM_END || task->value == ADDRESS_OF_TEAM_START)) {
        locks_finish_section(section, task->value);
    } else if (task->value == ADDRESS_OF_TEAM_BARRIER && !self.is_at_barrier) {
        struct call_frame frame = CALLER_FRAME();
        sjp_unwind_to_return(&frame, caller);
        self.attempt = (struct lock_attempt){ADDRESS_OF_TEAM_BARRIER, FAMILY_BARRIER};
        self.is_at_barrier = true;
        sjp_lock_wait_begin(&self.attempt, &frame);
    } else {
        sjp_note_barrier(task->value, UNTIMED);
    }
}

/* A task that a thread runs while it waits is no waiting. */
static void on_task_switch(const union tool_data *from, int status, const union tool_data *to)
{
    (void)status;
    struct lock_stack *stack = sjp_lock_stack;
    if (!stack || !from || !to)
        return;

    if (from->value) {
        sjp_note_barrier(0, 0);
        if (from->value != ADDRESS_OF_TASKWAIT && !self.interrupted) {
            self.interrupted = from;
            self.task_start_ns = clock_now_ns();
        }
        if (from->value == ADDRESS_OF_TEAM_BARRIER && from == self.interrupted)
            sjp_lock_wait_pause(&self.attempt);
    }
    if (!to->value)
        return;

    if (to == self.interrupted) {
        int64_t now_ns = clock_now_ns();
        self.interrupted = NULL;
        STORE(stack->task_ns, stack->task_ns + now_ns - self.task_start_ns);
        if (to->value == ADDRESS_OF_TEAM_BARRIER)
            sjp_lock_wait_resume(&self.attempt, now_ns - self.task_start_ns);
    }
    sjp_note_barrier(to->value, UNTIMED);
}

static struct gate *gate_of(uintptr_t lock)
{
    return &gates[hash_pair(lock, 0) % GATES];
}

static bool only_tests(int kind, uintptr_t pc)
{
    return kind == MUTEX_TEST || kind == MUTEX_NESTED_TEST ||
           pc - testers[0].start < testers[0].size || pc - testers[1].start < testers[1].size;
}

/* A lock's wait may begin inside a task that is run at a barrier, whose attempt must be kept. */
static __thread struct lock_attempt lock_wait __attribute__((tls_model("initial-exec")));

static void on_acquire(int kind, unsigned hint, unsigned implementation, uintptr_t lock,
                       uintptr_t caller)
{
    (void)hint;
    (void)implementation;
    if (openmp_of_team || !lock_stack())
        return;
    if (kind == MUTEX_ORDERED) {
        sjp_note_barrier(ADDRESS_OF_ORDERED, UNTIMED);
        return;
    }
    if (only_tests(kind, CALLER_PC()) || (kind == MUTEX_NESTED && sjp_lock_is_held(lock)))
        return;

    struct call_frame frame = CALLER_FRAME();
    sjp_unwind_to_return(&frame, caller);
    sjp_lock_intend(lock, &frame);
    struct gate *gate = gate_of(lock);
    self.asked = lock;
    lock_wait.start_ns = 0;
    if (__atomic_fetch_add(&gate->wanting, 1, __ATOMIC_RELAXED) <= 0)
        return;

    if (kind >= MUTEX_CRITICAL && !LOAD(gate->named)) {
        STORE(gate->named, lock);
        sj_lock_name((const void *)lock, kind == MUTEX_ATOMIC ? "omp atomic" : "omp critical");
    }
    lock_wait = (struct lock_attempt){lock, FAMILY_MUTEX, .may_spin = true};
    sjp_lock_wait_begin(&lock_wait, &frame);
}

static void on_acquired(int kind, uintptr_t lock, uintptr_t caller)
{
    if (openmp_of_team || !lock_stack())
        return;
    if (kind == MUTEX_ORDERED) {
        sjp_note_barrier(0, 0);
        return;
    }

    struct call_frame frame = CALLER_FRAME();
    sjp_unwind_to_return(&frame, caller);
    if (self.asked == lock) {
        sjp_lock_wait_end(&lock_wait, OUTCOME_TAKEN);
    } else {
        __atomic_fetch_add(&gate_of(lock)->wanting, 1, __ATOMIC_RELAXED);
        sjp_lock_intend(lock, &frame);
    }
    self.asked = 0;
    sjp_lock_taken(lock, &frame);
}

static void on_released(int kind, uintptr_t lock, uintptr_t caller)
{
    if (openmp_of_team || kind == MUTEX_ORDERED || !lock_stack())
        return;
    __atomic_fetch_sub(&gate_of(lock)->wanting, 1, __ATOMIC_RELAXED);
    if (release_quickly((const void *)lock))
        return;

    struct call_frame frame = CALLER_FRAME();
    sjp_unwind_to_return(&frame, caller);
    struct lock_release hold;
    begin_release(&hold, lock, FAMILY_MUTEX, 0, &frame);
    sjp_lock_released(&hold, &frame);
}

static void on_lock_init(int kind, unsigned hint, unsigned implementation, uintptr_t lock,
                         uintptr_t caller)
{
    (void)kind;
    (void)hint;
    (void)implementation;
    struct call_frame frame = CALLER_FRAME();
    sjp_unwind_to_return(&frame, caller);
    if (frame.pc == caller && !is_our_code(caller))
        sjp_lock_created(lock, &frame);
}

static struct extent find_extent(struct provider *provider, const void *runtime)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    void *start = provider_find(provider, runtime);
    bool found = start && dladdr1(start, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol;
    return found ? (struct extent){(uintptr_t)start, symbol->st_size} : (struct extent){0};
}

void locks_set_callbacks(callback_setter *set, const void *runtime)
{
    static struct provider providers[] = {{"__kmpc_test_lock"}, {"__kmpc_test_nest_lock"}};
    for (size_t i = 0; i < COUNT_OF(testers); i++)
        testers[i] = find_extent(&providers[i], runtime);

    set(CALLBACK_WAIT, (any_function *)on_wait);
    set(CALLBACK_TASK_SCHEDULE, (any_function *)on_task_switch);
    if (!map_table(&gates, GATES * sizeof(*gates)))
        return;
    set(CALLBACK_LOCK_INIT, (any_function *)on_lock_init);
    set(CALLBACK_MUTEX_ACQUIRE, (any_function *)on_acquire);
    set(CALLBACK_MUTEX_ACQUIRED, (any_function *)on_acquired);
    set(CALLBACK_MUTEX_RELEASED, (any_function *)on_released);
}
