/* What an interpreter adds: its own kinds of wait, and running frames where there is no timer. */
#include "instruments/wall/sampler.h"

#include "stacks/interpreters/interpreter.h"

/* A new process is left to load its libraries, and to show whether it has timers. */
#define SETTLING_CPU_NS (10 * NS_PER_MS)

enum {
    INTERPRETER_KEY = 1, /* In stack_kinds. */
};

static struct interpreter *interpreter_of(const struct wall_sampler *sampler,
                                          const struct polled_thread *thread)
{
    struct stacks *stacks = session_stacks(sampler->session);
    return stacks ? stacks_interpreter(stacks, thread->pid) : NULL;
}

void note_interpreter_stack(struct wall_sampler *sampler, uint32_t stack, const struct walk *walk)
{
    struct interpreter_wait found = python_describe_stack(walk);
    int64_t *kind =
        stack && found.kind ? map_at(&sampler->stack_kinds, stack, INTERPRETER_KEY) : NULL;
    if (kind)
        *kind = found.kind;
}

static void lead_to_holder(const struct wall_sampler *sampler, const struct polled_thread *thread,
                           int64_t own_tid, struct wait *wait)
{
    const struct polled_thread *holder = threads_find_own(sampler, thread->pid, own_tid);
    if (holder && holder != thread)
        lead_to(wait, holder, LINK_HOLDER, false);
}

static void make_named_lock_wait(struct wall_sampler *sampler, const char *name, struct wait *wait)
{
    make_lock_wait(wait);
    wait->owner_address = 0;
    tallies_name(&sampler->tallies, &wait->doing, name);
}

static void make_sleep(enum cause cause, struct wait *wait)
{
    wait->doing.cause = cause;
    wait->doing.flags = 0;
    name_after(wait, NULL);
}

void describe_interpreter_wait(struct wall_sampler *sampler, const struct polled_thread *thread,
                               struct wait *wait)
{
    struct interpreter *interpreter = interpreter_of(sampler, thread);
    if (!interpreter || wait->doing.state == STATE_GC)
        return;
    struct interpreter_wait found =
        interpreter_describe_wait(interpreter, thread->tid, wait->futex);
    if (!found.kind && wait->doing.cause == CAUSE_CONDITION)
        found.kind =
            known_or(map_get(&sampler->stack_kinds, wait->doing.stack, INTERPRETER_KEY), 0);
    wait->interpreter_may_change_it = found.may_change;

    if (found.kind == INTERPRETER_WAIT_GIL) {
        make_named_lock_wait(sampler, interpreter_lock_name(interpreter, found.kind), wait);
        wait->doing.cause = CAUSE_GIL;
        lead_to_holder(sampler, thread, found.holder, wait);
    } else if (wait->doing.state != STATE_SLEEP) {
        return;
    } else if (found.kind == INTERPRETER_WAIT_LOCK) {
        make_named_lock_wait(sampler, interpreter_lock_name(interpreter, found.kind), wait);
        lead_to_holder(sampler, thread, found.holder, wait);
        /* Python's keeps no note of its holder, but that is who wakes the waiter. */
        wait->hindsight = wait->futex && !found.may_change ? HINDSIGHT_WAKER : HINDSIGHT_NONE;
    } else if (found.kind == INTERPRETER_WAIT_JOIN) {
        make_sleep(CAUSE_JOIN, wait);
    } else if (found.kind == INTERPRETER_WAIT_THREAD) {
        /* Ruby's main thread may wait on a descriptor, where no waker is noted. */
        make_sleep(CAUSE_CONDITION, wait);
        lead_to(wait, thread == thread->main ? thread : NULL, LINK_PROCESS, true);
    } else if (found.kind == INTERPRETER_WAIT_TIMER) {
        /* Whoever last signalled it only handed it the global lock. */
        make_sleep(CAUSE_TIMER, wait);
        wait->hindsight = HINDSIGHT_NONE;
        lead_to(wait, NULL, LINK_NONE, false);
    }
}

bool interpreter_wait_holds(struct wall_sampler *sampler, struct polled_thread *thread)
{
    struct wait *wait = &thread->wait;
    struct interpreter *interpreter =
        wait->interpreter_may_change_it ? interpreter_of(sampler, thread) : NULL;
    if (!interpreter)
        return true;

    struct interpreter_wait found =
        interpreter_describe_wait(interpreter, thread->tid, wait->futex);
    if ((found.kind == INTERPRETER_WAIT_GIL) != (wait->doing.cause == CAUSE_GIL))
        return false;
    lead_to_holder(sampler, thread, found.holder, wait);
    return true;
}

bool poll_interpreter(struct wall_sampler *sampler, struct polled_thread *thread,
                      struct cpu_sample *sample)
{
    bool settled =
        sampler->session->target.attached || thread->main->process_cpu_ns >= SETTLING_CPU_NS;
    struct interpreter *interpreter =
        settled && !inside_has_timer(sampler->inside, thread->pid, thread->tid)
            ? interpreter_of(sampler, thread)
            : NULL;
    if (!interpreter) {
        thread->frames_are_polled = false;
        return false;
    }
    if (!interpreter_walk(interpreter, thread->tid, &sampler->walk))
        return false;

    struct thread_doing doing;
    inside_doing(sampler->inside, thread->pid, thread->tid, &doing);
    thread->frames_are_polled = thread->main->had_frames_polled = true;
    *sample = (struct cpu_sample){thread->pid,
                                  thread->tid,
                                  sampler->now_ns,
                                  sampler->now_ns - thread->polled_ns,
                                  stacks_intern(session_stacks(sampler->session), &sampler->walk),
                                  doing.region,
                                  doing.state == STATE_GC ? STATE_GC : STATE_RUN};
    return true;
}
