#include "runtime/counters/counters.h"

#include "base/text.h"
#include "runtime/counters/thread_events.h"
#include "runtime/regions/edges.h"
#include "runtime/threads.h"

#include <errno.h>

struct tally {
    struct metric *metric;
    struct tally_record *record;
    struct tally *next;
};

/* What a node counts. A node whose events change keeps the tallies of its earlier ones. */
struct tallies {
    const struct metric_set *common; /* What the rest was made from. */
    const struct metric_set *own;
    struct tally *all;
    size_t capacity;
    size_t count;
    bool open;
    int64_t generation;
    struct metric **metrics; /* Each of these three has `count`. */
    struct tally_record **records;
    struct event_reading *at_start;
};

/* What all regions count. It stands at `unparsed` until SOJOURN_EVENTS has been parsed. */
static const struct metric_set *common_set;
static const struct metric_set unparsed;
static char variable[EVENTS_VARIABLE_BYTES] LARGE_TABLE;

void counters_take_settings(void)
{
    const char *events = secure_getenv(EVENTS_VARIABLE);
    if (!events || !*events)
        return;
    text_copy(variable, sizeof(variable), events);
    common_set = &unparsed;
}

static NEVER_INLINE const struct metric_set *parse_variable(void)
{
    struct metric_set draft = {0};
    metrics_parse(&draft, variable);
    const struct metric_set *set = metrics_keep(&draft);
    const struct metric_set *current = &unparsed;
    return __atomic_compare_exchange_n(&common_set, &current, set, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST)
               ? set
               : current;
}

static struct tally_record *record_for(const struct node *node, struct metric *metric)
{
    struct tallies *tallies = node->tallies;
    for (const struct tally *tally = tallies->all; tally; tally = tally->next) {
        if (tally->metric == metric)
            return tally->record;
    }

    const struct metric_record *description = metric_record(metric);
    runtime_lock();
    struct tally *tally = description ? runtime_allocate(sizeof(*tally)) : NULL;
    struct tally_record *record = tally ? segment_append(&runtime.segment, sizeof(*record)) : NULL;
    runtime_unlock();
    if (!record)
        return NULL;

    record->region = node->record->head.offset;
    record->metric = description->head.offset;
    record_commit(&record->head, RECORD_TALLY);
    *tally = (struct tally){metric, record, tallies->all};
    RELEASE(tallies->all, tally);
    return record;
}

static bool make_room(struct node *node, size_t count)
{
    runtime_lock();
    struct tallies *tallies = node->tallies ? node->tallies : runtime_allocate(sizeof(*tallies));
    bool grows = tallies && tallies->capacity < count;
    struct event_reading *memory =
        grows ? runtime_allocate(count * (sizeof(*memory) + 2 * sizeof(void *))) : NULL;
    runtime_unlock();
    if (memory) {
        tallies->at_start = memory;
        tallies->metrics = (struct metric **)(memory + count);
        tallies->records = (struct tally_record **)(tallies->metrics + count);
        tallies->capacity = count;
    }
    RELEASE(node->tallies, tallies);
    return tallies && tallies->capacity >= count;
}

static void add_metrics(const struct node *node, const struct metric_set *set)
{
    struct tallies *tallies = node->tallies;
    for (size_t i = 0; set && i < set->count; i++) {
        struct tally_record *record = record_for(node, set->metrics[i]);
        for (size_t known = 0; known < tallies->count; known++)
            record = tallies->records[known] == record ? NULL : record;
        if (!record)
            continue;
        tallies->metrics[tallies->count] = set->metrics[i];
        tallies->records[tallies->count++] = record;
    }
}

static NEVER_INLINE void choose_metrics(struct node *node, const struct metric_set *common,
                                        const struct metric_set *own)
{
    if (!make_room(node, (common ? common->count : 0) + (own ? own->count : 0)))
        return;
    node->tallies->common = common;
    node->tallies->own = own;
    node->tallies->count = 0;
    add_metrics(node, own);
    add_metrics(node, common);
}

/* Under the lock, so that it cannot undo the flag of a change that is being made. */
static void return_to_fast_paths(struct node *node, const struct metric_set *common,
                                 const struct metric_set *own)
{
    runtime_lock();
    if (LOAD(common_set) == common && LOAD(node->timer->metrics) == own)
        STORE(node->counted, false);
    runtime_unlock();
}

void counters_prepare(struct thread_state *self, struct node *node)
{
    const struct metric_set *common = ACQUIRE(common_set);
    const struct metric_set *own = ACQUIRE(node->timer->metrics);
    if (UNLIKELY(common == &unparsed))
        common = parse_variable();
    if (node->tallies ? node->tallies->common != common || node->tallies->own != own
                      : common || own)
        choose_metrics(node, common, own);
    bool counts = false;
    for (size_t i = 0; node->tallies && i < node->tallies->count; i++)
        counts |= thread_events_open(self, node->tallies->metrics[i]);
    if (node->tallies)
        node->tallies->open = counts;
    if (!counts)
        return_to_fast_paths(node, common, own);
}

void counters_start(struct thread_state *self, const struct node *node)
{
    struct tallies *tallies = node->tallies;
    if (tallies && tallies->open)
        tallies->generation = thread_events_read(self->events, tallies->metrics, tallies->count,
                                                 true, tallies->at_start);
}

static void add_call(struct tally_record *record, struct event_reading call)
{
    /* The time off the PMU is exact; the two times themselves may come from different clocks. */
    int64_t missed_ns = max64(call.enabled_ns - call.running_ns, 0);
    int64_t running_ns = max64(call.running_ns, 0);
    BUMP(record->raw, max64(call.raw, 0));
    BUMP(record->running_ns, running_ns);
    BUMP(record->enabled_ns, running_ns + missed_ns);
    BUMP(record->calls, 1);
}

void counters_stop(struct thread_state *self, const struct node *node)
{
    struct tallies *tallies = node->tallies;
    struct event_reading now[2 * REGION_EVENT_LIMIT];
    if (!tallies || !tallies->open)
        return;

    int64_t generation =
        thread_events_read(self->events, tallies->metrics, tallies->count, false, now);
    tallies->open = false;
    for (size_t i = 0; i < tallies->count; i++) {
        if (generation == tallies->generation && known(now[i].raw) &&
            known(tallies->at_start[i].raw))
            add_call(tallies->records[i], event_reading_since(now[i], tallies->at_start[i]));
        else if (!ACQUIRE(tallies->metrics[i]->problem))
            BUMP(tallies->records[i]->missed_calls, 1);
    }
}

void counters_reset(const struct node *node)
{
    const struct tallies *tallies = node->tallies;
    if (!tallies)
        return;

    for (const struct tally *tally = tallies->all; tally; tally = tally->next) {
        STORE(tally->record->raw, 0);
        STORE(tally->record->enabled_ns, 0);
        STORE(tally->record->running_ns, 0);
        STORE(tally->record->calls, 0);
        STORE(tally->record->missed_calls, 0);
    }

    /* Another thread's reset is noticed late, perhaps at the stop, whose reading it has zeroed. */
    for (size_t i = 0; node->depth && !tallies->open && i < tallies->count; i++)
        STORE(tallies->records[i]->missed_calls, !ACQUIRE(tallies->metrics[i]->problem));
    if (node->depth)
        counters_start(node->thread, node);
}

void counters_end_thread(struct thread_state *self)
{
    if (self->events)
        thread_events_close(self->events, true);
}

void counters_after_fork(void)
{
    for (const struct thread_state *thread = runtime.threads; thread; thread = thread->next) {
        if (thread->events)
            thread_events_close(thread->events, false);
    }
    metrics_after_fork();
}

/* For one timer, or with NULL for all. */
static int set_events(struct timer *timer, const char *const *lists, size_t count)
{
    struct metric_set draft = {0};
    int first_failure = 0;
    for (size_t i = 0; i < count; i++) {
        int result = lists[i] ? metrics_parse(&draft, lists[i]) : 0;
        first_failure = first_failure ? first_failure : result;
    }

    const struct metric_set *set = metrics_keep(&draft);
    runtime_lock();
    RELEASE(*(timer ? &timer->metrics : &common_set), set);
    for (struct node *node = timer ? timer->nodes : NULL; node; node = node->next_of_timer)
        STORE(node->counted, true);
    for (const struct thread_state *thread = runtime.threads; !timer && thread;
         thread = thread->next) {
        for (struct node *node = thread->tree.nodes; node; node = node->next_of_thread)
            STORE(node->counted, true);
    }
    runtime_unlock();
    return first_failure;
}

int sj_set_events(const char *events)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);
    result = set_events(NULL, &events, 1);
    runtime_leave();
    return result;
}

int sjp_timer_set_events(sj_timer timer, const char *const *events, size_t count)
{
    int result = runtime_enter();
    if (result < 0)
        return runtime_refusal(result);
    struct timer *found = timer_of_handle(timer);
    result = found ? set_events(found, events, count) : -EINVAL;
    runtime_leave();
    return result;
}

const char *sjp_event_refusal(const char *event)
{
    if (runtime_enter() < 0)
        return "Sojourn is turned off";
    struct metric_set draft = {0};
    metrics_parse(&draft, event);
    struct thread_state *self = thread_self();
    const char *problem = NULL;
    if (!self || !draft.count || !thread_events_open(self, draft.metrics[0])) {
        problem = draft.count ? ACQUIRE(draft.metrics[0]->problem) : NULL;
        problem = problem ? problem : "there is no room for another event";
    }
    runtime_leave();
    return problem;
}

/* As for times, a call made inside another of the same timer is part of that one's count. */
static bool is_nested_in_itself(const struct node *node)
{
    const struct node *above = node->parent;
    while (above && above->handle != node->handle)
        above = above->parent;
    return above;
}

static int64_t count_in(const struct node *node, const char *event)
{
    const struct tallies *tallies = ACQUIRE(node->tallies);
    const struct tally *tally = tallies ? ACQUIRE(tallies->all) : NULL;
    while (tally && strcmp(tally->metric->name, event) != 0)
        tally = tally->next;
    if (!tally)
        return UNKNOWN;

    const struct tally_record *record = tally->record;
    bool current =
        LOAD(node->record->reset_at) >= max64(LOAD(runtime.reset_at), LOAD(node->timer->reset_at));
    if (!current || !LOAD(record->calls))
        return ACQUIRE(tally->metric->problem) || LOAD(record->missed_calls) ? UNKNOWN : 0;
    return event_reading_scaled((struct event_reading){LOAD(record->raw), LOAD(record->enabled_ns),
                                                       LOAD(record->running_ns)});
}

int sj_query_event(const char *name, const char *event, enum sj_threads threads, int64_t *value)
{
    if (!name || !event || !value || (unsigned)threads > SJ_ALL_THREADS)
        return -EINVAL;
    *value = SJ_NOT_MEASURED;
    int result = runtime_enter();
    if (result < 0)
        return runtime_query_refusal(result);

    const struct timer *timer = timer_find(name);
    int64_t sum = UNKNOWN;
    for (const struct node *node = timer ? ACQUIRE(timer->nodes) : NULL; node;
         node = node->next_of_timer) {
        if ((threads == SJ_ALL_THREADS || node->thread == local.self) && !is_nested_in_itself(node))
            sum = add_known(sum, count_in(node, event));
    }

    runtime_leave();
    *value = known_or(sum, SJ_NOT_MEASURED);
    if (!timer)
        return -ENOENT;
    return known(sum) ? 0 : -ENODATA;
}
