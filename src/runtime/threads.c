#include "runtime/threads.h"

#include "linux/switches.h"
#include "runtime/guards/guards.h"
#include "runtime/locks/hooks.h"
#include "runtime/private.h"
#include "runtime/queueing.h"
#include "runtime/regions/edges.h"
#include "runtime/stacks/bounds.h"
#include "runtime/stacks/sampling.h"
#include "runtime/ticks.h"

#include <limits.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

/*
 * This many threads that have ended keep records of their own. After that, a new thread takes over
 * the records of an ended one with the same start routine, so memory follows the live threads.
 */
enum {
    SEPARATE_THREADS = 4096
};

/* Sanitizers take a thread apart in the last round of destructors, so ours is the one before. */
enum {
    LAST_EXIT_ROUND = PTHREAD_DESTRUCTOR_ITERATIONS - 1
};

static pthread_key_t exit_key;
static bool has_exit_key;
static struct thread_launch *free_launches;

static void store_sample(struct task_sample *to, const struct task_sample *from)
{
    STORE(to->cpu_ns, from->cpu_ns);
    STORE(to->ready_ns, from->ready_ns);
    RELEASE(to->at_ns, from->at_ns);
}

static void store_name(struct thread_record *record, const char name[TASK_NAME_BYTES])
{
    for (int i = 0; i < TASK_NAME_BYTES; i++)
        STORE(record->name[i], name[i]);
}

static void store_own_name(struct thread_record *record)
{
    char name[TASK_NAME_BYTES] = "";
    prctl(PR_GET_NAME, name);
    store_name(record, name);
}

static void sample_self(struct thread_state *self)
{
    struct task_sample sample =
        queueing_sample(self->routine ? self->record->first.at_ns : UNKNOWN);
    store_own_name(self->record);
    store_sample(&self->record->last, &sample);
}

static void detach(struct thread_state *self)
{
    sampling_thread_ending();
    locks_thread_ending(self);
    if (self->ledger.open)
        tree_abandon(self, edge_catch_up(self, ticks_now(), false));
    ledger_close(self);

    counters_end_thread(self);
    sample_self(self);
    RELEASE(self->record->ended, true);
    local.self = NULL;
    local.exited = true;
    runtime_lock();
    STORE(self->live, false);
    if (++runtime.ended_threads > SEPARATE_THREADS) {
        self->next_spare = runtime.spare_threads;
        runtime.spare_threads = self;
    }
    runtime_unlock();
}

static void on_thread_exit(void *value)
{
    /* The program's own destructors may still use timers, so let them go first. */
    if (local.self && ++local.self->exit_rounds < LAST_EXIT_ROUND &&
        pthread_setspecific(exit_key, value) == 0)
        return;

    if (!sjp_may_call_kernel() || runtime_enter() < 0)
        return;
    if (local.self)
        detach(local.self);
    runtime_leave();
}

void threads_prepare(void)
{
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

static struct thread_state *take_spare(const void *routine)
{
    struct thread_state **link = &runtime.spare_threads;
    while (*link && (*link)->routine != routine)
        link = &(*link)->next_spare;
    struct thread_state *spare = *link;
    if (!spare)
        return NULL;

    *link = spare->next_spare;
    struct thread_record *record = spare->record;
    struct task_sample spent = sample_since(&record->last, &record->first);
    struct task_sample earlier = record->earlier;
    earlier.at_ns = add_known(earlier.at_ns, spent.at_ns);
    earlier.cpu_ns = add_known(earlier.cpu_ns, spent.cpu_ns);
    earlier.ready_ns = add_known(earlier.ready_ns, spent.ready_ns);
    store_sample(&record->earlier, &earlier);
    return spare;
}

static struct thread_state *add_thread(const void *routine, int64_t start_ns)
{
    struct thread_record *record = segment_append(&runtime.segment, sizeof(*record));
    struct thread_state *self = record ? runtime_allocate(sizeof(*self)) : NULL;
    if (!self)
        return NULL;

    record->first_start_ns = start_ns;
    record->earlier = (struct task_sample){0, UNKNOWN, UNKNOWN};
    self->record = record;
    self->routine = routine;
    self->next = runtime.threads;
    RELEASE(runtime.threads, self);
    return self;
}

struct thread_state *thread_attach(struct task_sample first, const void *routine)
{
    runtime_lock();
    struct thread_state *self = take_spare(routine);
    if (!self)
        self = add_thread(routine, first.at_ns);
    runtime_unlock();
    if (!self)
        return NULL;

    struct thread_record *record = self->record;
    self->exit_rounds = local.exited ? LAST_EXIT_ROUND : 0;
    STORE(self->tid, gettid());
    STORE(record->tid, self->tid);
    BUMP(record->count, 1);
    store_own_name(record);
    store_sample(&record->first, &first);
    store_sample(&record->settled, &first);
    STORE(record->ended, false);
    record_commit(&record->head, RECORD_THREAD);
    RELEASE(self->live, true);
    if (has_exit_key)
        pthread_setspecific(exit_key, &exit_key);
    local.self = self;
    sampling_thread_begin(self);
    return self;
}

/* All that needs a descriptor is done at once, as each such errand may take a helper thread. */
struct first_look {
    int64_t tid;
    bool wants_status;
    bool wants_page;
    struct task_sample sample;
    struct task_status status;
    void *page;
};

static void take_first_look(void *context)
{
    struct first_look *look = context;
    if (look->wants_page)
        look->page = switches_map_thread(look->tid);
    if (look->wants_status)
        task_status(look->tid, &look->status);
    task_sample(0, look->tid, &look->sample);
}

/* Of a thread whose start we did not see. */
static struct thread_state *adopt(bool for_regions)
{
    if (!sjp_may_call_kernel())
        return NULL;

    struct switch_counts before = queueing_switches();
    struct first_look look = {
        .tid = gettid(),
        .wants_status = before.sleeps != 0 && !local.exited, /* Or else its times give its age. */
        .wants_page = for_regions && !LOAD(runtime.spare_threads) && !time_sources_are_replaced(),
        .sample = {.ready_ns = UNKNOWN},
        .status = {.born_tick = UNKNOWN},
    };
    with_descriptor(take_first_look, &look);
    queueing_note(look.sample.ready_ns, before);
    struct task_sample first = known(look.sample.ready_ns) ? look.sample : task_sample_self();

    /* A thread whose account was closed already starts a second one, from here. */
    if (!local.exited && (known(look.status.born_tick) || !look.wants_status)) {
        int64_t born_ns = task_birth_ns(look.status.born_tick, &first);
        if (born_ns >= runtime.segment.header->started_ns || look.tid != runtime.pid)
            first = (struct task_sample){born_ns, 0, 0};
    }

    struct thread_state *self = thread_attach(first, NULL);
    if (self)
        self->ledger.page = look.page;
    else if (look.page)
        switches_unmap(look.page);
    return self;
}

struct thread_state *thread_self(void)
{
    return local.self ? local.self : adopt(false);
}

struct thread_state *thread_self_for_regions(void)
{
    return local.self ? local.self : adopt(true);
}

static void sample_others(void *self)
{
    for (struct thread_state *thread = ACQUIRE(runtime.threads); thread; thread = thread->next) {
        struct task_sample sample;
        char name[TASK_NAME_BYTES] = "";
        int64_t tid = LOAD(thread->tid);
        if (thread == self || !ACQUIRE(thread->live) || !task_sample(0, tid, &sample))
            continue;

        if (task_name(0, tid, name))
            store_name(thread->record, name);
        store_sample(&thread->record->last, &sample);
    }
}

void threads_sample_all(void)
{
    const struct thread_state *first = ACQUIRE(runtime.threads);
    if (first && (first->next || first != local.self))
        with_descriptor(sample_others, local.self);
    if (local.self)
        sample_self(local.self);
}

void threads_after_fork(void)
{
    runtime.threads = runtime.spare_threads = NULL;
    runtime.ended_threads = 0;
    free_launches = NULL;
    queueing_forget();
}

struct thread_launch *sjp_thread_launch(void *routine, void *argument, size_t stack_bytes)
{
    if (runtime_enter() < 0)
        return NULL;
    runtime_lock();
    struct thread_launch *launch =
        free_launches ? free_launches : runtime_allocate(sizeof(*launch));
    if (launch) {
        free_launches = launch->next_free;
        *launch = (struct thread_launch){routine, argument, stack_bytes, clock_now_ns(), NULL};
    }

    runtime_unlock();
    runtime_leave();
    return launch;
}

static void take_back(struct thread_launch *launch, bool began)
{
    if (runtime_enter() < 0)
        return;
    if (began && !local.self && sjp_may_call_kernel())
        thread_attach((struct task_sample){launch->start_ns, 0, 0}, launch->routine);
    runtime_lock();
    launch->next_free = free_launches;
    free_launches = launch;
    runtime_unlock();
    runtime_leave();
}

void sjp_thread_launch_failed(struct thread_launch *launch)
{
    take_back(launch, false);
}

void sjp_thread_begin(struct thread_launch *launch)
{
    stack_bounds_set(launch->stack_bytes);
    take_back(launch, true);
}
