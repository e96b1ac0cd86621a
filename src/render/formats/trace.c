/* What a profile knows of when things happened, as the slices and counters of a Chrome trace. */
#include "render/formats/formats.h"

#include "base/number.h"
#include "render/formats/trace_writer.h"

#include <errno.h>
#include <limits.h>

struct writer {
    const struct profile *profile;
    struct trace_writer trace;
    int64_t *pids; /* By process. The last is for what belongs to none. */
    int64_t *tids;
    bool with_idle;
};

static int64_t pid_of(const struct writer *writer, int64_t process)
{
    return writer->pids[known_or(process, (int64_t)writer->profile->processes.count)];
}

static void write_names(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct trace_writer *trace = &writer->trace;
    struct map taken = {0};
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];
        writer->pids[i] = trace_unique_id(trace, &taken, process->pid);
        if (known(process->rank))
            trace_name(trace, writer->pids[i], 0, "%s rank %s", process->name,
                       format_integer(process->rank).text);
        else
            trace_name(trace, writer->pids[i], 0, "%s", process->name);
    }
    writer->pids[profile->processes.count] = trace_unique_id(trace, &taken, UNKNOWN);
    map_free(&taken);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        writer->tids[i] = trace_unique_id(trace, &taken, thread->tid);
        trace_name(trace, pid_of(writer, thread->process), writer->tids[i], "%s", thread->name);
    }
    map_free(&taken);
}

static struct tracks tracks_of_thread(const struct writer *writer, int64_t index)
{
    const struct thread *thread = &writer->profile->threads.items[index];
    return (struct tracks){pid_of(writer, thread->process), writer->tids[index], thread->name};
}

static void write_lock_arguments(struct json_writer *json, const char *caller, const char *holder)
{
    json_open(json, "args", '{');
    json_put_text(json, "caller", caller);
    json_put_text(json, "holder", holder);
    json_close(json, '}');
}

static const char *name_of(const struct profile *profile, const struct event *event)
{
    const char *name = NULL;
    if (known(event->lock_id))
        name = profile->locks.items[event->lock_id].lock;
    else if (known(event->region) && event_state(event) == STATE_RUN)
        name = profile->regions.items[event->region].name;
    return name ? name : event->kind;
}

static void write_event(struct writer *writer, struct tracks *tracks, const struct event *event,
                        const struct event *next)
{
    const struct profile *profile = writer->profile;
    struct json_writer *json = &writer->trace.json;
    bool is_call = event_state(event) == STATE_RUN;
    /* A wait holds nothing, and must not push the calls that it crosses off their track. */
    bool crosses =
        !is_call && next && next->start_ns < add_known(event->start_ns, event->duration_ns);
    trace_begin_slice(&writer->trace, tracks,
                      (struct slice){name_of(profile, event), is_call ? "region" : event->kind,
                                     event->start_ns, event->duration_ns, crosses});
    /* A call's number is left out: speedscope would take each for a function of its own. */
    if (known(event->lock_id)) {
        const struct lock *lock = &profile->locks.items[event->lock_id];
        write_lock_arguments(json, lock->caller, lock->holder);
    } else if (known(event->collection_id)) {
        json_open(json, "args", '{');
        json_put_text(json, "cause", profile->collections.items[event->collection_id].cause);
        json_close(json, '}');
    } else if (event->open > 0) {
        json_put_raw(json, "args", "{\"open\":true}");
    }
    trace_end_slice(&writer->trace);
}

static int compare_collections(const void *left, const void *right)
{
    const struct collection *a = left;
    const struct collection *b = right;
    return a->process != b->process ? compare64(a->process, b->process)
                                    : compare64(a->start_ns, b->start_ns);
}

static int compare_lock_traces(const void *left, const void *right)
{
    const struct lock_trace *a = left;
    const struct lock_trace *b = right;
    if (a->process != b->process)
        return compare64(a->process, b->process);
    return a->tid != b->tid ? compare64(a->tid, b->tid) : compare64(a->start_ns, b->start_ns);
}

static void write_events(struct writer *writer)
{
    struct event *events = writer->profile->events.items;
    size_t count = writer->profile->events.count;
    size_t *order = ARRAY_ORDER(&writer->profile->events, event_compare);
    writer->trace.json.out_of_memory |= !order;
    for (size_t i = 0; order && i < count;) {
        int64_t thread = events[order[i]].thread;
        struct tracks tracks = tracks_of_thread(writer, thread);
        for (bool more = true; more; i++) {
            more = i + 1 < count && events[order[i + 1]].thread == thread;
            write_event(writer, &tracks, &events[order[i]], more ? &events[order[i + 1]] : NULL);
        }
        tracks_free(&tracks);
    }
    free(order);
}

static void write_collection(struct trace_writer *trace, struct tracks *tracks,
                             const struct collection *collection)
{
    static const char heap[] = "heap bytes used";
    int64_t start_ns = collection->start_ns;
    if (!known(start_ns))
        return;
    int64_t end_ns = known_or(collection->end_ns, add_known(start_ns, collection->pause_ns));
    trace_begin_slice(trace, tracks,
                      (struct slice){collection->kind ? collection->kind : "collection",
                                     "collection", start_ns, add_known(end_ns, -start_ns)});
    json_open(&trace->json, "args", '{');
    json_put_text(&trace->json, "cause", collection->cause);
    json_put_integer(&trace->json, "pauses", collection->pauses);
    json_put_integer(&trace->json, "pause_ns", collection->pause_ns);
    json_close(&trace->json, '}');
    trace_end_slice(trace);
    trace_level(trace, heap, tracks->pid, start_ns, collection->used_before_bytes);
    trace_level(trace, heap, tracks->pid, end_ns, collection->used_bytes);
}

static void write_collections(struct writer *writer)
{
    struct collection *collections = writer->profile->collections.items;
    size_t count = writer->profile->collections.count;
    size_t *order = ARRAY_ORDER(&writer->profile->collections, compare_collections);
    writer->trace.json.out_of_memory |= !order;
    for (size_t i = 0; order && i < count;) {
        int64_t process = collections[order[i]].process;
        struct tracks tracks = {pid_of(writer, process), UNKNOWN, "collections"};
        for (; i < count && collections[order[i]].process == process; i++)
            write_collection(&writer->trace, &tracks, &collections[order[i]]);
        tracks_free(&tracks);
    }
    free(order);
}

static void write_lock_trace(struct trace_writer *trace, struct tracks *tracks,
                             const struct lock_trace *event)
{
    trace_begin_slice(trace, tracks,
                      (struct slice){event->lock ? event->lock : "lock",
                                     event->event ? event->event : "lock", event->start_ns,
                                     event->duration_ns});
    write_lock_arguments(&trace->json, event->caller, event->holder);
    trace_end_slice(trace);
}

static void write_lock_traces(struct writer *writer)
{
    struct lock_trace *traces = writer->profile->lock_traces.items;
    size_t count = writer->profile->lock_traces.count;
    size_t *order = ARRAY_ORDER(&writer->profile->lock_traces, compare_lock_traces);
    writer->trace.json.out_of_memory |= !order;
    for (size_t i = 0; order && i < count;) {
        const struct lock_trace *first = &traces[order[i]];
        char name[2 * sizeof(struct figure)];
        snprintf(name, sizeof(name), "locks of thread %s", format_integer(first->tid).text);
        struct tracks tracks = {pid_of(writer, first->process), UNKNOWN, name};
        for (; i < count && traces[order[i]].process == first->process &&
               traces[order[i]].tid == first->tid;
             i++)
            write_lock_trace(&writer->trace, &tracks, &traces[order[i]]);
        tracks_free(&tracks);
    }
    free(order);
}

/* Without events, as in a build, what is known is when each thread lived. */
static void write_life(struct writer *writer, struct tracks *tracks, const struct thread *thread)
{
    const struct profile *profile = writer->profile;
    struct json_writer *json = &writer->trace.json;
    if (!known(thread->start_ns) || !known(thread->tid))
        return;

    const char *name =
        profile->regions.count ? "thread (for its calls, record with --timeline)" : thread->name;
    trace_begin_slice(&writer->trace, tracks,
                      (struct slice){name, "thread", thread->start_ns, thread->time.wall_ns});
    json_open(json, "args", '{');
    json_put_text(json, "command", profile->processes.items[thread->process].command);
    json_put_breakdown(json, "time", &thread->time);
    json_close(json, '}');
    trace_end_slice(&writer->trace);
}

/* Cut to its thread's life, in which it must nest. */
static void write_wait(struct writer *writer, struct tracks *tracks, const struct interval *wait,
                       int64_t from_ns, int64_t limit_ns)
{
    const struct profile *profile = writer->profile;
    struct json_writer *json = &writer->trace.json;
    int64_t start_ns = max64(wait->start_ns, from_ns);
    int64_t end_ns = min64(add_known(wait->start_ns, wait->duration_ns), limit_ns);
    if (end_ns <= start_ns || (state_named(wait->state) == STATE_RUN && !wait->cause) ||
        (wait->idle > 0 && !writer->with_idle))
        return;

    char name[PATH_MAX];
    snprintf(name, sizeof(name), "%s%s%s", wait->cause ? wait->cause : wait->state,
             wait->object ? " " : "", wait->object ? wait->object : "");
    trace_begin_slice(&writer->trace, tracks,
                      (struct slice){name, "wait", start_ns, end_ns - start_ns});

    json_open(json, "args", '{');
    json_put_text(json, "state", wait->state);
    json_put_text(json, "cause", wait->cause);
    json_put_text(json, "object", wait->object);
    json_put_text(json, "function", stack_own_function(profile, wait->stack));
    json_put_boolean(json, "idle", wait->idle);
    json_put_boolean(json, "critical", wait->critical);
    json_close(json, '}');
    trace_end_slice(&writer->trace);
}

static int compare_intervals(const void *left, const void *right)
{
    const struct interval *a = left;
    const struct interval *b = right;
    return a->thread != b->thread ? compare64(a->thread, b->thread)
                                  : compare64(a->start_ns, b->start_ns);
}

/* Sampled waits begin and end less exactly than calls, so beside those they get their own track. */
static void write_threads(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct interval *intervals = profile->intervals.items;
    size_t *order = ARRAY_ORDER(&profile->intervals, compare_intervals);
    writer->trace.json.out_of_memory |= !order;
    size_t next = 0;
    for (int64_t i = 0; order && i < (int64_t)profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        struct tracks tracks = tracks_of_thread(writer, i);
        char name[2 * NAME_MAX];
        snprintf(name, sizeof(name), "%s (waits)", thread->name);
        if (profile->events.count)
            tracks = (struct tracks){tracks.pid, UNKNOWN, name};
        else
            write_life(writer, &tracks, thread);

        bool timed = known(thread->start_ns) && known(thread->tid) && known(thread->time.wall_ns);
        int64_t end_ns = timed ? add_known(thread->start_ns, thread->time.wall_ns) : INT64_MAX;
        for (; next < profile->intervals.count && intervals[order[next]].thread == i; next++)
            write_wait(writer, &tracks, &intervals[order[next]], max64(thread->start_ns, 0),
                       end_ns);
        tracks_free(&tracks);
    }
    free(order);
}

static void write_records(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    write_names(writer);
    write_threads(writer);
    write_events(writer);
    write_collections(writer);
    write_lock_traces(writer);
    FOR_EACH(counter, &profile->counters) {
        if (!known(counter->cpu) && counter->event)
            trace_level(&writer->trace, counter->event, pid_of(writer, UNKNOWN),
                        counter->interval_end_ns, counter->value);
    }
}

static void write_drops(struct json_writer *json, const struct profile *profile)
{
    json_open(json, "drops", '[');
    FOR_EACH(drop, &profile->drops) {
        json_open(json, NULL, '{');
        json_put_text(json, "what", drop->what);
        json_put_integer(json, "count", drop->count);
        json_put_text(json, "remedy", drop->remedy);
        json_close(json, '}');
    }
    json_close(json, ']');
}

int render_trace(const struct profile *profile, const struct view *view, FILE *stream,
                 struct error *error)
{
    struct writer writer = {
        .profile = profile,
        .trace = {{stream}},
        .pids = calloc(profile->processes.count + 1, sizeof(int64_t)),
        .tids = calloc(profile->threads.count + 1, sizeof(int64_t)),
        .with_idle = view_shows_idle(view, profile),
    };
    struct json_writer *json = &writer.trace.json;
    json->out_of_memory = !writer.pids || !writer.tids;
    if (!json->out_of_memory) {
        json_open(json, NULL, '{');
        json_put_text(json, "displayTimeUnit", "ns");
        json_open(json, "traceEvents", '[');
        write_records(&writer);
        json_close(json, ']');
        json_end_line(json);
        json_open(json, "otherData", '{');
        write_drops(json, profile);
        json_close(json, '}');
        json_close(json, '}');
        fputc('\n', stream);
    }
    free(writer.pids);
    free(writer.tids);
    return json->out_of_memory ? FAIL(error, ENOMEM, "out of memory while writing the trace") : 0;
}
