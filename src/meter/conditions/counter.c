/*
 * A perf event. It stays open between turns but stopped, and a stopped event holds no counter.
 * An event of several like PMUs (memory channels) takes them one a turn, and each turn counts for
 * that share of its time, so the entry's rate is the sum of them all.
 */
#include "meter/conditions/cumulative.h"

#include "base/clock.h"
#include "pmu/open.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct opening {
    bool is_open;
    int descriptor;
    struct event_reading last;
};

struct counter_condition {
    struct condition condition;
    const char *text;
    struct event_list events;
    struct cpus *carriers;    /* For each instance, the CPUs that carry it. */
    struct opening *openings; /* For each CPU, each instance. */
    size_t current[];         /* For each CPU, an instance. */
};

static struct opening *opening_of(const struct counter_condition *counter, int cpu, size_t instance)
{
    return &counter->openings[cpu * counter->events.count + instance];
}

static void close_opening(struct opening *opening)
{
    if (opening->is_open)
        close(opening->descriptor);
    *opening = (struct opening){0};
}

static int64_t count_instances(const struct counter_condition *counter, int cpu)
{
    int64_t count = 0;
    for (size_t i = 0; i < counter->events.count; i++)
        count += cpus_has(&counter->carriers[i], cpu);
    return count;
}

static int open_instance(struct counter_condition *counter, size_t instance, int cpu,
                         struct error *error)
{
    return event_open(&counter->events.items[instance],
                      (struct event_target){-1, cpu, -1, OPEN_STOPPED | OPEN_BACKGROUND}, error);
}

static int start(struct condition *condition, struct turn turn, struct error *error)
{
    struct counter_condition *counter = (struct counter_condition *)condition;
    size_t *instance = &counter->current[turn.cpu];
    for (size_t tried = 0; tried < counter->events.count; tried++) {
        *instance = (*instance + 1) % counter->events.count;
        if (cpus_has(&counter->carriers[*instance], turn.cpu))
            break;
    }

    struct opening *opening = opening_of(counter, turn.cpu, *instance);
    if (!opening->is_open) {
        int descriptor = open_instance(counter, *instance, turn.cpu, error);
        if (descriptor < 0)
            return descriptor;
        *opening = (struct opening){true, descriptor};
    }

    int result = event_start(opening->descriptor);
    if (result == 0)
        return 0;
    close_opening(opening);
    return FAIL(error, -result, "cannot start it on CPU %d: %s", turn.cpu, strerror(-result));
}

static struct meter_tally stop(struct condition *condition, struct turn turn)
{
    struct counter_condition *counter = (struct counter_condition *)condition;
    struct opening *opening = opening_of(counter, turn.cpu, counter->current[turn.cpu]);
    struct event_reading now;
    /* An event whose CPU has been offline never runs again, so the next turn opens another. */
    if (event_stop(opening->descriptor) < 0 || event_read(opening->descriptor, &now) < 0 ||
        now.running_ns <= opening->last.running_ns) {
        close_opening(opening);
        return (struct meter_tally){0};
    }

    struct event_reading gain = event_reading_since(now, opening->last);
    opening->last = now;
    return (struct meter_tally){gain.raw,
                                gain.running_ns / max64(count_instances(counter, turn.cpu), 1)};
}

static void release(struct condition *condition, int cpu)
{
    struct counter_condition *counter = (struct counter_condition *)condition;
    for (size_t i = 0; i < counter->events.count; i++)
        close_opening(opening_of(counter, cpu, i));
}

static bool is_carried(struct condition *condition, int cpu, int first_cpu)
{
    (void)first_cpu;
    return count_instances((struct counter_condition *)condition, cpu) > 0;
}

static void destroy(struct condition *condition)
{
    struct counter_condition *counter = (struct counter_condition *)condition;
    ARRAY_FREE(&counter->events);
    free(counter->carriers);
    free(counter->openings);
}

static const struct condition_type counter_type = {start, stop, release, is_carried, destroy};

static void find_carriers(struct counter_condition *counter, const struct event_list *events)
{
    struct cpus online;
    cpus_online(&online);
    for (size_t i = 0; i < events->count; i++)
        event_cpus(&events->items[i], &online, &counter->carriers[i]);
}

void counter_follow_hotplug(struct condition *condition)
{
    if (condition->type != &counter_type)
        return;
    struct counter_condition *counter = (struct counter_condition *)condition;
    struct event_list events = {0};
    struct error ignored;
    bool same = event_list_add(&events, counter->text, &ignored) == 0 &&
                events.count == counter->events.count;
    find_carriers(counter, same ? &events : &counter->events);
    ARRAY_FREE(&events);
}

bool counter_is_hardware(const struct condition *condition)
{
    return condition->type == &counter_type &&
           event_takes_counter(((const struct counter_condition *)condition)->events.items);
}

bool counter_competes(const struct condition *condition, const struct holder *holder)
{
    FOR_EACH(event, &((const struct counter_condition *)condition)->events) {
        if (event->on_core ? holder->on_core : event->attributes.type == holder->pmu_type)
            return true;
    }
    return false;
}

static int read_clock(struct cumulative *cumulative, struct turn turn, struct reading *point,
                      struct error *error)
{
    (void)turn;
    (void)error;
    point->at_ns = clock_now_ns();
    point->total = cumulative->choices == SOURCE_DURATION ? point->at_ns : clock_counter();
    return 0;
}

/* The names that `stat` takes for what no PMU counts. */
static int make_clock(struct machine *machine, struct table_line line, int slot,
                      enum event_source source, struct condition **condition, struct error *error)
{
    if (source == SOURCE_USER_TIME || source == SOURCE_SYSTEM_TIME) {
        line.detail = source == SOURCE_USER_TIME ? "user" : "kernel";
        line.is_duration = true;
        return make_mode(machine, &line, slot, condition, error);
    }
    struct cumulative *cumulative = cumulative_new(machine, read_clock, false, 0);
    if (!cumulative)
        return FAIL(error, ENOMEM, "out of memory");
    cumulative->choices = source;
    *condition = &cumulative->condition;
    return 0;
}

static int check_events(const struct table_line *line, const struct event_list *events,
                        struct error *error)
{
    const struct pmu_event *event = &events->items[0];
    if (events->items[events->count - 1].index != event->index)
        return FAIL(error, EINVAL,
                    "'%s' is several events; give each a line, and begin one with + to count it "
                    "together with the one before",
                    line->detail);
    if (event->source == SOURCE_MISSING)
        return FAIL(error, ENOENT, "%s: %s", line->detail, event->missing);
    if (event->snapshot)
        return FAIL(error, EINVAL, "%s is a level, which cannot be added up", line->detail);

    bool is_time = event_is_clock(event) ||
                   (event->source != SOURCE_PERF && event->source != SOURCE_ELAPSED_CYCLES);
    if (line->is_duration && !is_time)
        return FAIL(error, EINVAL, "%s does not count time; use event, not duration", line->detail);
    return 0;
}

static int prepare(struct counter_condition *counter, const struct table_line *line, int cpu_count,
                   struct error *error)
{
    const struct pmu_event *event = &counter->events.items[0];
    counter->condition =
        (struct condition){&counter_type, event->scope == SCOPE_SHARED || event->per_package};
    if (!line->is_duration) {
        counter->condition.scale = event->scale == 1 ? 0 : event->scale;
        counter->condition.unit = *event->unit ? event->unit : NULL;
    }

    counter->text = line->detail;
    counter->carriers = calloc(counter->events.count, sizeof(*counter->carriers));
    counter->openings = calloc(cpu_count * counter->events.count, sizeof(*counter->openings));
    if (!counter->carriers || !counter->openings)
        return FAIL(error, ENOMEM, "out of memory");

    find_carriers(counter, &counter->events);
    int descriptor =
        open_instance(counter, 0, (int)max64(cpus_next(counter->carriers, -1), 0), error);
    if (descriptor < 0)
        return FAIL(error, -descriptor, "%s: %s", line->detail, error->message);
    close(descriptor);
    return 0;
}

int make_counter(struct machine *machine, const struct table_line *line, int slot,
                 struct condition **condition, struct error *error)
{
    struct counter_condition *counter =
        calloc(1, sizeof(*counter) + machine->cpu_count * sizeof(*counter->current));
    if (!counter)
        return FAIL(error, ENOMEM, "out of memory");

    int result = event_list_add(&counter->events, line->detail, error);
    if (result == 0)
        result = check_events(line, &counter->events, error);
    enum event_source source = result == 0 ? counter->events.items[0].source : SOURCE_MISSING;
    if (source == SOURCE_PERF)
        result = prepare(counter, line, machine->cpu_count, error);
    else if (result == 0)
        result = make_clock(machine, *line, slot, source, condition, error);
    if (source == SOURCE_PERF && result == 0) {
        *condition = &counter->condition;
        return 0;
    }

    destroy(&counter->condition);
    free(counter);
    return result;
}
