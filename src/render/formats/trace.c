/*
 * Chrome's trace event JSON. Its readers require that the slices of one track nest, so a slice that
 * crosses another goes to a further track of the same thread.
 */
#include "render/formats/formats.h"

#include "base/map.h"
#include "base/number.h"
#include "render/formats/json_texts.h"

#include <errno.h>
#include <inttypes.h>

/* Linux gives out no pid or tid this high. */
#define FIRST_MADE_UP_ID (INT64_C(1) << 22)

struct track {
    int64_t tid;
    ARRAY(int64_t) ends; /* Of the slices that are open. */
};

/* The tracks of one thread, or of one process's collector. Slices come in order of their start. */
struct tracks {
    int64_t pid;
    int64_t first_tid;
    const char *name;
    ARRAY(struct track) list;
};

struct writer {
    const struct profile *profile;
    FILE *stream;
    int64_t *pids; /* By process. The last is for what belongs to none. */
    int64_t *tids;
    int64_t next_id;
    struct json_texts texts;
    bool begun;
    bool failed;
};

static void write_text(struct writer *writer, const char *key, const char *text)
{
    fputs(key, writer->stream);
    fputs(json_texts_quote(&writer->texts, text), writer->stream);
}

static void write_integer(struct writer *writer, const char *key, int64_t value)
{
    fputs(key, writer->stream);
    fputs(known(value) ? format_integer(value).text : "null", writer->stream);
}

static void write_microseconds(struct writer *writer, const char *key, int64_t ns)
{
    ns = max64(ns, 0);
    fprintf(writer->stream, "%s%" PRId64 ".%03d", key, ns / NS_PER_US, (int)(ns % NS_PER_US));
}

static void begin_record(struct writer *writer, char phase, const char *name, int64_t pid,
                         int64_t tid)
{
    fputs(writer->begun ? ",\n{\"ph\":\"" : "\n{\"ph\":\"", writer->stream);
    fputc(phase, writer->stream);
    writer->begun = true;
    write_text(writer, "\",\"name\":", name);
    write_integer(writer, ",\"pid\":", pid);
    write_integer(writer, ",\"tid\":", tid);
}

static void write_name(struct writer *writer, const char *what, int64_t pid, int64_t tid,
                       const char *name, const char *remark)
{
    char *text = NULL;
    writer->failed |= asprintf(&text, "%s%s", name, remark) < 0;
    if (writer->failed)
        return;
    begin_record(writer, 'M', what, pid, tid);
    write_text(writer, ",\"args\":{\"name\":", pool_intern(&writer->texts.pool, text, SIZE_MAX));
    fputs("}}", writer->stream);
    free(text);
}

/* Numbers repeat across hosts and exec, where readers would take them for one. */
static int64_t unique_id(struct writer *writer, struct map *taken, int64_t id)
{
    int64_t *seen = id > 0 && id < FIRST_MADE_UP_ID ? map_at(taken, id, 0) : NULL;
    if (!seen || known(*seen))
        return writer->next_id++;
    return *seen = id;
}

static int64_t pid_of(const struct writer *writer, int64_t process)
{
    return writer->pids[known_or(process, (int64_t)writer->profile->processes.count)];
}

static void write_names(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    struct map taken = {0};
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct process *process = &profile->processes.items[i];
        char rank[2 * sizeof(struct figure)] = "";
        if (known(process->rank))
            snprintf(rank, sizeof(rank), " rank %s", format_integer(process->rank).text);
        writer->pids[i] = unique_id(writer, &taken, process->pid);
        write_name(writer, "process_name", writer->pids[i], 0, process->name, rank);
    }
    writer->pids[profile->processes.count] = writer->next_id++;
    map_free(&taken);
    for (size_t i = 0; i < profile->threads.count; i++) {
        const struct thread *thread = &profile->threads.items[i];
        writer->tids[i] = unique_id(writer, &taken, thread->tid);
        write_name(writer, "thread_name", pid_of(writer, thread->process), writer->tids[i],
                   thread->name, "");
    }
    map_free(&taken);
}

static struct track *add_track(struct writer *writer, struct tracks *tracks)
{
    struct track *track = ARRAY_PUSH(&tracks->list);
    if (!track)
        return NULL;
    bool first = tracks->list.count == 1;
    track->tid = first && known(tracks->first_tid) ? tracks->first_tid : writer->next_id++;
    if (track->tid != tracks->first_tid)
        write_name(writer, "thread_name", tracks->pid, track->tid, tracks->name,
                   first ? "" : " (overlapping)");
    return track;
}

/* Writes all but the arguments of a slice, on the first track from `lane` on in which it nests. */
static void begin_slice(struct writer *writer, struct tracks *tracks, size_t lane, const char *name,
                        const char *category, int64_t start_ns, int64_t duration_ns)
{
    int64_t end_ns = add_known(start_ns, duration_ns);
    struct track *track = NULL;
    for (size_t i = 0; !track; i++) {
        track = i < tracks->list.count ? &tracks->list.items[i] : add_track(writer, tracks);
        if (!track)
            break;
        while (track->ends.count && track->ends.items[track->ends.count - 1] <= start_ns)
            track->ends.count--;
        if (i < lane || (track->ends.count && track->ends.items[track->ends.count - 1] < end_ns))
            track = NULL;
    }
    int64_t *end = track ? ARRAY_PUSH(&track->ends) : NULL;
    if (end)
        *end = end_ns;
    writer->failed |= !end;
    begin_record(writer, 'X', name, tracks->pid, track ? track->tid : 0);
    write_text(writer, ",\"cat\":", category);
    write_microseconds(writer, ",\"ts\":", start_ns);
    write_microseconds(writer, ",\"dur\":", duration_ns);
}

static void tracks_free(struct tracks *tracks)
{
    FOR_EACH(track, &tracks->list)
        ARRAY_FREE(&track->ends);
    ARRAY_FREE(&tracks->list);
}

static struct tracks tracks_of_thread(const struct writer *writer, int64_t index)
{
    const struct thread *thread = &writer->profile->threads.items[index];
    return (struct tracks){pid_of(writer, thread->process), writer->tids[index], thread->name};
}

static void write_lock_arguments(struct writer *writer, const char *caller, const char *holder)
{
    write_text(writer, ",\"args\":{\"caller\":", caller);
    write_text(writer, ",\"holder\":", holder);
    fputc('}', writer->stream);
}

static void write_event(struct writer *writer, struct tracks *tracks, const struct event *event,
                        const struct event *next)
{
    const struct profile *profile = writer->profile;
    bool is_call = event_state(event) == STATE_RUN;
    /* A wait holds nothing, and must not push the calls that it crosses off their track. */
    bool crosses =
        !is_call && next && next->start_ns < add_known(event->start_ns, event->duration_ns);
    begin_slice(writer, tracks, crosses, event_name(profile, event),
                is_call ? "region" : event->kind, event->start_ns, event->duration_ns);
    /* A call's number is left out: speedscope would take each for a function of its own. */
    if (known(event->lock_id)) {
        const struct lock *lock = &profile->locks.items[event->lock_id];
        write_lock_arguments(writer, lock->caller, lock->holder);
    } else if (event->open > 0) {
        fputs(",\"args\":{\"open\":true}", writer->stream);
    }
    fputc('}', writer->stream);
}

static int compare_events(const void *left, const void *right, void *events)
{
    return event_compare((struct event *)events + *(const size_t *)left,
                         (struct event *)events + *(const size_t *)right);
}

static int compare_collections(const void *left, const void *right, void *collections)
{
    const struct collection *a = (struct collection *)collections + *(const size_t *)left;
    const struct collection *b = (struct collection *)collections + *(const size_t *)right;
    return a->process != b->process ? compare64(a->process, b->process)
                                    : compare64(a->start_ns, b->start_ns);
}

static int compare_lock_traces(const void *left, const void *right, void *traces)
{
    const struct lock_trace *a = (struct lock_trace *)traces + *(const size_t *)left;
    const struct lock_trace *b = (struct lock_trace *)traces + *(const size_t *)right;
    if (a->process != b->process)
        return compare64(a->process, b->process);
    return a->tid != b->tid ? compare64(a->tid, b->tid) : compare64(a->start_ns, b->start_ns);
}

/* A list's indices in order, to free. Or NULL. */
static size_t *sorted(struct writer *writer, void *items, size_t count,
                      int (*compare)(const void *, const void *, void *))
{
    size_t *order = calloc(count + 1, sizeof(*order));
    writer->failed |= !order;
    bool in_order = true;
    for (size_t i = 0; order && i < count; i++) {
        order[i] = i;
        in_order = in_order && (!i || compare(&order[i - 1], &order[i], items) <= 0);
    }
    if (!in_order)
        qsort_r(order, count, sizeof(*order), compare, items);
    return order;
}

static void write_events(struct writer *writer)
{
    struct event *events = writer->profile->events.items;
    size_t count = writer->profile->events.count;
    size_t *order = sorted(writer, events, count, compare_events);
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

static void write_level(struct writer *writer, const char *name, int64_t pid, int64_t at_ns,
                        int64_t value)
{
    if (!known(value) || !known(at_ns))
        return;
    begin_record(writer, 'C', name, pid, 0);
    write_microseconds(writer, ",\"ts\":", at_ns);
    write_integer(writer, ",\"args\":{\"value\":", value);
    fputs("}}", writer->stream);
}

static void write_collection(struct writer *writer, struct tracks *tracks,
                             const struct collection *collection)
{
    if (!known(collection->start_ns))
        return;
    int64_t end_ns =
        known_or(collection->end_ns, add_known(collection->start_ns, collection->pause_ns));
    begin_slice(writer, tracks, 0, collection->kind ? collection->kind : "collection", "collection",
                collection->start_ns, add_known(end_ns, -collection->start_ns));
    write_text(writer, ",\"args\":{\"cause\":", collection->cause);
    write_integer(writer, ",\"pauses\":", collection->pauses);
    write_integer(writer, ",\"pause_ns\":", collection->pause_ns);
    fputs("}}", writer->stream);
    write_level(writer, "heap bytes used", tracks->pid, collection->start_ns,
                collection->used_before_bytes);
    write_level(writer, "heap bytes used", tracks->pid, end_ns, collection->used_bytes);
}

static void write_collections(struct writer *writer)
{
    struct collection *collections = writer->profile->collections.items;
    size_t count = writer->profile->collections.count;
    size_t *order = sorted(writer, collections, count, compare_collections);
    for (size_t i = 0; order && i < count;) {
        int64_t process = collections[order[i]].process;
        struct tracks tracks = {pid_of(writer, process), UNKNOWN, "collections"};
        for (; i < count && collections[order[i]].process == process; i++)
            write_collection(writer, &tracks, &collections[order[i]]);
        tracks_free(&tracks);
    }
    free(order);
}

static void write_lock_traces(struct writer *writer)
{
    struct lock_trace *traces = writer->profile->lock_traces.items;
    size_t count = writer->profile->lock_traces.count;
    size_t *order = sorted(writer, traces, count, compare_lock_traces);
    for (size_t i = 0; order && i < count;) {
        const struct lock_trace *first = &traces[order[i]];
        char name[2 * sizeof(struct figure)];
        snprintf(name, sizeof(name), "locks of thread %s", format_integer(first->tid).text);
        struct tracks tracks = {pid_of(writer, first->process), UNKNOWN, name};
        for (; i < count && traces[order[i]].process == first->process &&
               traces[order[i]].tid == first->tid;
             i++) {
            const struct lock_trace *trace = &traces[order[i]];
            begin_slice(writer, &tracks, 0, trace->lock ? trace->lock : "lock",
                        trace->event ? trace->event : "lock", trace->start_ns, trace->duration_ns);
            write_lock_arguments(writer, trace->caller, trace->holder);
            fputc('}', writer->stream);
        }
        tracks_free(&tracks);
    }
    free(order);
}

/* All that a run without a timeline knows of when things happened. */
static void write_lives(struct writer *writer)
{
    for (size_t i = 0; i < writer->profile->threads.count; i++) {
        const struct thread *thread = &writer->profile->threads.items[i];
        if (!known(thread->start_ns) || !known(thread->tid))
            continue;
        struct tracks tracks = tracks_of_thread(writer, (int64_t)i);
        begin_slice(writer, &tracks, 0, "thread (for its calls, record with --timeline)", "thread",
                    thread->start_ns, thread->time.wall_ns);
        fputc('}', writer->stream);
        tracks_free(&tracks);
    }
}

static void write_drops(struct writer *writer)
{
    fputs("\n],\"otherData\":{\"drops\":[", writer->stream);
    FOR_EACH(drop, &writer->profile->drops) {
        write_text(writer,
                   drop == writer->profile->drops.items ? "{\"what\":" : ",{\"what\":", drop->what);
        write_integer(writer, ",\"count\":", drop->count);
        write_text(writer, ",\"remedy\":", drop->remedy);
        fputc('}', writer->stream);
    }
    fputs("]}}\n", writer->stream);
}

int render_trace(const struct profile *profile, const struct view *view, FILE *stream,
                 struct error *error)
{
    (void)view;
    struct writer writer = {
        .profile = profile,
        .stream = stream,
        .pids = calloc(profile->processes.count + 1, sizeof(int64_t)),
        .tids = calloc(profile->threads.count + 1, sizeof(int64_t)),
        .next_id = FIRST_MADE_UP_ID,
    };
    writer.failed = !writer.pids || !writer.tids;
    if (!writer.failed) {
        fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", stream);
        write_names(&writer);
        if (!profile->events.count)
            write_lives(&writer);
        write_events(&writer);
        write_collections(&writer);
        write_lock_traces(&writer);
        FOR_EACH(counter, &profile->counters) {
            if (!known(counter->cpu) && counter->event)
                write_level(&writer, counter->event, pid_of(&writer, UNKNOWN),
                            counter->interval_end_ns, counter->value);
        }
        write_drops(&writer);
    }
    writer.failed |= !json_texts_free(&writer.texts);
    free(writer.pids);
    free(writer.tids);
    return writer.failed ? FAIL(error, ENOMEM, "out of memory while writing the trace") : 0;
}
