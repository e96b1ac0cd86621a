#include "runtime/counters/metrics.h"

#include "base/text.h"
#include "runtime/runtime.h"

#include <errno.h>

/* Under the runtime's lock. */
static struct metric *metrics[METRIC_LIMIT] LARGE_TABLE;
static int metric_count;
static struct metric_set *sets;

/* Under the lock. A metric is known by its name and by what that resolved to. */
static struct metric *find_or_add(const struct pmu_event *event)
{
    for (int i = 0; i < metric_count; i++) {
        const struct perf_event_attr *kept = &metrics[i]->parts[0]->attributes;
        if (strcmp(metrics[i]->name, event->name) == 0 &&
            kept->config == event->attributes.config &&
            kept->exclude_user == event->attributes.exclude_user &&
            kept->exclude_kernel == event->attributes.exclude_kernel)
            return metrics[i];
    }

    struct metric *metric = metric_count < METRIC_LIMIT ? runtime_allocate(sizeof(*metric)) : NULL;
    if (!metric || !(metric->parts[0] = runtime_allocate(sizeof(*event))))
        return NULL;

    *metric->parts[0] = *event;
    metric->part_count = 1;
    metric->source = event->source;
    metric->number = metric_count;
    text_copy(metric->name, sizeof(metric->name), event->name);
    return metrics[metric_count++] = metric;
}

/* Under the lock. Threads that parse the same name at once each offer every part. */
static void add_part(struct metric *metric, int number, const struct pmu_event *event)
{
    if (number != metric->part_count || number == METRIC_PART_LIMIT ||
        !(metric->parts[number] = runtime_allocate(sizeof(*event))))
        return;
    *metric->parts[number] = *event;
    RELEASE(metric->part_count, number + 1);
}

struct drafting {
    struct metric_set *draft;
    struct metric *latest;
    int index;
    int parts;
};

static int add_instance(void *context, const struct pmu_event *event)
{
    struct drafting *drafting = context;
    struct metric_set *draft = drafting->draft;
    bool is_further_part = drafting->latest && event->index == drafting->index;
    runtime_lock();
    if (is_further_part)
        add_part(drafting->latest, drafting->parts++, event);
    else
        *drafting = (struct drafting){draft, find_or_add(event), event->index, 1};
    runtime_unlock();
    for (size_t i = 0; i < draft->count; i++) {
        if (draft->metrics[i] == drafting->latest)
            return 0;
    }

    if (!drafting->latest || draft->count == REGION_EVENT_LIMIT) {
        runtime_count_drop(DROP_TOO_MANY_EVENTS);
        return -E2BIG;
    }
    draft->metrics[draft->count++] = drafting->latest;
    return 0;
}

static NEVER_INLINE int add_misspelt(struct metric_set *draft, const char *item,
                                     const char *problem)
{
    struct pmu_event event = {.source = SOURCE_MISSING, .missing = ""};
    struct drafting drafting = {draft};
    text_copy(event.name, sizeof(event.name), item);
    add_instance(&drafting, &event);
    if (drafting.latest)
        metric_note_problem(drafting.latest, problem);
    return -EINVAL;
}

/* Up to the comma that ends an event. A group in braces is one item. */
static size_t item_length(const char *text)
{
    const char *start = text + strspn(text, " \t");
    bool has_terms = !starts_with(start, "mem:");
    bool in_terms = false;
    bool in_braces = false;
    size_t length = 0;
    for (; text[length] && (text[length] != ',' || in_terms || in_braces); length++) {
        in_terms ^= has_terms && !in_braces && text[length] == '/';
        in_braces = text[length] == '{' || (in_braces && text[length] != '}');
    }
    return length;
}

int metrics_parse(struct metric_set *draft, const char *events)
{
    int first_failure = 0;
    /* One at a time, so that a mistake in one does not cost the rest. */
    for (events += strspn(events, ", \t\r\n"); *events; events += strspn(events, ", \t\r\n")) {
        char item[4 * EVENT_NAME_BYTES];
        struct error error;
        size_t length = item_length(events);
        text_copy(item, min64((int64_t)length + 1, sizeof(item)), events);
        events += length;
        int result = event_parse(item, add_instance, &(struct drafting){draft}, &error);
        if (result < 0 && result != -E2BIG)
            result = add_misspelt(draft, item, error.message);
        first_failure = first_failure ? first_failure : result;
    }
    return first_failure;
}

const struct metric_set *metrics_keep(const struct metric_set *draft)
{
    if (!draft->count)
        return NULL;
    runtime_lock();
    struct metric_set *set = sets;
    while (set && (set->count != draft->count ||
                   memcmp(set->metrics, draft->metrics, draft->count * sizeof(*set->metrics)) != 0))
        set = set->next;
    if (!set && (set = runtime_allocate(sizeof(*set)))) {
        *set = *draft;
        set->next = sets;
        sets = set;
    }
    runtime_unlock();
    return set;
}

/* Under the lock. */
static void record_problem(const struct metric *metric)
{
    if (metric->record && metric->problem)
        STORE(metric->record->problem,
              segment_append_text(&runtime.segment, metric->problem, strlen(metric->problem)));
}

struct metric_record *metric_record(struct metric *metric)
{
    runtime_lock();
    size_t size = strlen(metric->name) + 1;
    if (!metric->record &&
        (metric->record = segment_append(&runtime.segment, sizeof(*metric->record) + size))) {
        memcpy(metric->record->name, metric->name, size);
        metric->record->is_time = strcmp(metric->parts[0]->unit, "ns") == 0;
        record_problem(metric);
        record_commit(&metric->record->head, RECORD_METRIC);
    }

    struct metric_record *record = metric->record;
    runtime_unlock();
    return record;
}

void metric_note_problem(struct metric *metric, const char *problem)
{
    runtime_lock();
    size_t size = strlen(problem) + 1;
    char *copy = metric->problem ? NULL : runtime_allocate(size);
    if (copy) {
        memcpy(copy, problem, size);
        RELEASE(metric->problem, copy);
        record_problem(metric);
    }
    runtime_unlock();
}

void metrics_after_fork(void)
{
    for (int i = 0; i < metric_count; i++)
        metrics[i]->record = NULL;
}
