/* What a futex is for. The kernel does not know, but the stack above the call does. */
#include "instruments/wall/sampler.h"

#include "analysis/wall/lock_functions.h"

#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

enum futex_use {
    USE_UNKNOWN,
    USE_IN_LIBC, /* Stripped, it has no name for where it waits for a semaphore or a thread. */
    USE_CONDITION,
    USE_MUTEX,
    USE_RWLOCK,
    USE_BARRIER,
    USE_JOIN,
    USE_LOCK_FUNCTION,
    USE_GO_RUNTIME, /* The thread has no goroutine of the program. */
};

enum {
    USE_BITS = 8,
    TELLING_FRAMES = 8,
    CONTENDED = 2, /* The value of a mutex's futex while threads wait for it. */
};

/* Parts of function names. */
static const struct {
    const char *name;
    enum futex_use use;
} users[] = {
    {"pthread_cond_", USE_CONDITION}, {"cnd_wait", USE_CONDITION},
    {"cnd_timedwait", USE_CONDITION}, {"sem_wait", USE_CONDITION},
    {"sem_timedwait", USE_CONDITION}, {"sem_clockwait", USE_CONDITION},
    {"Condvar", USE_CONDITION},       {"pthread_mutex_", USE_MUTEX},
    {"pthread_rwlock_", USE_RWLOCK},  {"pthread_barrier_wait", USE_BARRIER},
    {"GOMP_barrier", USE_BARRIER},    {"barrier_wait", USE_BARRIER},
    {"pthread_join", USE_JOIN},       {"pthread_clockjoin", USE_JOIN},
};

static enum futex_use use_of(const char *function)
{
    for (size_t i = 0; function && i < COUNT_OF(users); i++) {
        if (strstr(function, users[i].name))
            return users[i].use;
    }
    return USE_UNKNOWN;
}

static bool is_in_go_runtime(const struct walk *walk)
{
    static const char *const functions[] = {"runtime.findRunnable", "runtime.findrunnable",
                                            "runtime.stopm",        "runtime.stoplockedm",
                                            "runtime.sysmon",       "runtime.templateThread"};
    for (size_t i = 0; i < walk->count && i < TELLING_FRAMES; i++) {
        const char *function = stacks_symbol(&walk->frames[i]);
        for (size_t each = 0; function && each < COUNT_OF(functions); each++) {
            if (strcmp(function, functions[each]) == 0)
                return true;
        }
    }
    return false;
}

void note_stack_kind(struct wall_sampler *sampler, uint32_t stack, const struct walk *walk)
{
    int64_t *kind = stack ? map_at(&sampler->stack_kinds, stack, 0) : NULL;
    if (!kind || known(*kind))
        return;

    note_java_call(sampler, stack, walk);

    enum futex_use use = USE_UNKNOWN;
    const char *lock = NULL;
    for (size_t i = 0; i < walk->count && i < DEEPEST_LOCK_FRAME; i++) {
        const char *function = stacks_symbol(&walk->frames[i]);
        const char *outer_lock = lock_function_kind(function);
        lock = outer_lock ? outer_lock : lock;
        /* Abseil waits for a condition in the same function as for the lock. */
        lock = lock && function && strstr(function, "LockWhen") ? NULL : lock;
        use = use || i >= TELLING_FRAMES ? use : use_of(function);
    }

    /* Other runtimes call the kernel themselves, or through libc's syscall(). */
    const char *module = stacks_module(walk->frames);
    const char *leaf = stacks_symbol(walk->frames);
    if (!use && module && (strstr(module, "/libc.") || strstr(module, "/libpthread")) &&
        !(leaf && strcmp(leaf, "syscall") == 0))
        use = USE_IN_LIBC;
    if (is_in_go_runtime(walk))
        use = USE_GO_RUNTIME;

    struct doing name = {0};
    if (lock)
        tallies_name(&sampler->tallies, &name, lock);
    *kind = (int64_t)name.object << USE_BITS | (lock ? USE_LOCK_FUNCTION : use);
}

static int64_t kind_of(const struct wall_sampler *sampler, const struct wait *wait)
{
    return known_or(map_get(&sampler->stack_kinds, wait->doing.stack, 0), USE_UNKNOWN);
}

/* Names the object after its variable, if it is in one. The futex lies somewhere inside it. */
static void name_variable(struct wall_sampler *sampler, const struct polled_thread *thread,
                          uint64_t address, struct wait *wait)
{
    const char *variable = stacks_variable(session_stacks(sampler->session), thread->pid, address);
    char name[256];
    if (!variable)
        return;
    snprintf(name, sizeof(name), "%s", variable);
    char *offset = strrchr(name, '+');
    if (offset)
        *offset = '\0';
    tallies_name(&sampler->tallies, &wait->doing, name);
}

void make_lock_wait(struct wait *wait)
{
    wait->doing.flags = wait->doing.state == STATE_LOCK ? 0 : DOING_BOOKED_AS_SLEEP;
    wait->doing.state = STATE_LOCK;
    wait->doing.cause = CAUSE_NONE;
    wait->hindsight = HINDSIGHT_NONE;
    lead_to(wait, NULL, LINK_NONE, false);
}

void describe_lock_function(struct wall_sampler *sampler, const struct polled_thread *thread,
                            struct wait *wait)
{
    int64_t kind = kind_of(sampler, wait);
    if ((uint8_t)kind != USE_LOCK_FUNCTION || wait->doing.state == STATE_LOCK)
        return;
    make_lock_wait(wait);
    wait->doing.object_kind = OBJECT_TEXT;
    wait->doing.object = kind >> USE_BITS;
    if (!wait->futex)
        return;
    name_variable(sampler, thread, wait->futex, wait);
    wait->hindsight = HINDSIGHT_WAKER;
}

void describe_parked_thread(const struct wall_sampler *sampler, const struct polled_thread *thread,
                            const struct blocked_call *call, struct wait *wait)
{
    if ((uint8_t)kind_of(sampler, wait) != USE_GO_RUNTIME)
        return;

    /* One thread polls for all goroutines, and also watches a pipe by which the others wake it. */
    bool polls = call->number != SYS_futex && call->number != SYS_nanosleep;
    bool from_within =
        wait->peer != NOBODY && sampler->threads.items[wait->peer]->main == thread->main;
    if (polls && !from_within && wait->hindsight != HINDSIGHT_TIMING)
        return;
    if (polls && (wait->doing.cause == CAUSE_NETWORK || wait->doing.flags))
        return;

    bool has_timer = polls && (int)call->arguments[3] > 0;
    wait->doing.cause = has_timer ? CAUSE_TIMER : wait->doing.cause;
    wait->doing.flags = DOING_PARKED;
    wait->hindsight = HINDSIGHT_NONE;
    name_after(wait, NULL);
    lead_to(wait, thread->main, LINK_PROCESS, false);
}

void find_lock_holder(struct wall_sampler *sampler, const struct polled_thread *thread,
                      struct wait *wait)
{
    int32_t owner = 0;
    process_read(thread->pid, wait->owner_address, &owner, sizeof(owner));
    const struct polled_thread *holder = threads_find_own(sampler, thread->pid, owner);
    /* A lock in shared memory may be held in another process. */
    holder = holder || thread->own_tid != thread->tid ? holder : threads_find(sampler, 0, owner);
    if (holder)
        lead_to(wait, holder, LINK_HOLDER, false);
}

static void describe_pthread_lock(struct wall_sampler *sampler, const struct polled_thread *thread,
                                  enum futex_use use, struct wait *wait)
{
    const size_t first_futex = offsetof(pthread_rwlock_t, __data.__wrphase_futex);
    uint64_t lock = use == USE_RWLOCK ? (wait->futex & ~UINT64_C(7)) - first_futex : wait->futex;
    wait->owner_address =
        lock + (use == USE_RWLOCK ? offsetof(pthread_rwlock_t, __data.__cur_writer)
                                  : offsetof(pthread_mutex_t, __data.__owner));
    bool is_named = wait->doing.state == STATE_LOCK;
    make_lock_wait(wait);
    /* The ledger has these wherever it measures locks, even if this one ended as we asked. */
    if ((uint8_t)kind_of(sampler, wait) == use)
        wait->doing.flags = 0;
    find_lock_holder(sampler, thread, wait);
    if (!is_named)
        name_variable(sampler, thread, lock, wait);
}

static enum futex_use find_use(const struct wall_sampler *sampler, const struct wait *wait,
                               const struct blocked_call *call, const struct polled_thread *joined)
{
    enum futex_use use = (uint8_t)kind_of(sampler, wait);
    int command = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)call->arguments[2];
    bool in_libc = use == USE_IN_LIBC || use == USE_CONDITION;
    bool awaits_tid =
        joined || (use == USE_IN_LIBC && command == FUTEX_WAIT_BITSET && value > CONTENDED);
    if (awaits_tid && !(call->arguments[1] & FUTEX_PRIVATE_FLAG) && use != USE_CONDITION)
        return USE_JOIN;
    /* A condition variable takes its mutex again before it returns. */
    if (command == FUTEX_LOCK_PI || (in_libc && command == FUTEX_WAIT && value == CONTENDED))
        return USE_MUTEX;
    return use == USE_IN_LIBC && command == FUTEX_WAIT_BITSET && value == 0 ? USE_CONDITION : use;
}

void find_joined_thread(const struct wall_sampler *sampler, const struct polled_thread *thread,
                        struct wait *wait)
{
    if (wait->doing.cause != CAUSE_JOIN || !wait->joined_tid || wait->peer != NOBODY)
        return;
    const struct polled_thread *joined = threads_find_own(sampler, thread->pid, wait->joined_tid);
    name_after(wait, joined);
    lead_to(wait, joined, LINK_RELEASER, false);
    wait->hindsight = joined ? HINDSIGHT_NONE : HINDSIGHT_TIMING;
}

void describe_futex(struct wall_sampler *sampler, const struct polled_thread *thread,
                    const struct blocked_call *call, struct wait *wait)
{
    /* A thread's id is the value of the futex that its end clears. */
    const struct polled_thread *joined =
        threads_find_own(sampler, thread->pid, (uint32_t)call->arguments[2]);
    enum futex_use use = find_use(sampler, wait, call, joined);
    bool at_noted_barrier = wait->doing.cause == CAUSE_BARRIER;
    wait->futex = at_noted_barrier ? wait->futex : call->arguments[0];
    if (use == USE_MUTEX || use == USE_RWLOCK) {
        describe_pthread_lock(sampler, thread, use, wait);
        return;
    }
    if (wait->doing.state != STATE_SLEEP)
        return;
    if (use == USE_JOIN) {
        wait->doing.cause = CAUSE_JOIN;
        wait->joined_tid = (uint32_t)call->arguments[2];
        find_joined_thread(sampler, thread, wait);
        return;
    }

    wait->doing.cause = use == USE_CONDITION ? CAUSE_CONDITION : CAUSE_FUTEX;
    if (at_noted_barrier || use == USE_BARRIER)
        wait->doing.cause = CAUSE_BARRIER;
    wait->hindsight = HINDSIGHT_WAKER;
    wait->wakers_are_noted &= wait->doing.cause != CAUSE_FUTEX;
    name_variable(sampler, thread, wait->futex, wait);
}
