#include "render/formats/trace_writer.h"

#include "base/number.h"

#include <inttypes.h>
#include <stdarg.h>

/* Linux gives out no pid or tid this high. */
#define FIRST_MADE_UP_ID (INT64_C(1) << 22)

static void put_microseconds(struct json_writer *json, const char *key, int64_t ns)
{
    struct figure figure;
    ns = max64(ns, 0);
    snprintf(figure.text, sizeof(figure.text), "%" PRId64 ".%03d", ns / NS_PER_US,
             (int)(ns % NS_PER_US));
    json_put_raw(json, key, figure.text);
}

static void begin_record(struct json_writer *json, const char *phase, const char *name, int64_t pid,
                         int64_t tid)
{
    json_end_line(json);
    json_open(json, NULL, '{');
    json_put_text(json, "ph", phase);
    json_put_text(json, "name", name);
    json_put_integer(json, "pid", pid);
    json_put_integer(json, "tid", tid);
}

/* Closes its arguments too. */
static void end_record(struct json_writer *json)
{
    json_close(json, '}');
    json_close(json, '}');
}

static int64_t make_up_id(struct trace_writer *trace)
{
    return FIRST_MADE_UP_ID + trace->made_up_ids++;
}

int64_t trace_unique_id(struct trace_writer *trace, struct map *taken, int64_t id)
{
    int64_t *seen = id > 0 && id < FIRST_MADE_UP_ID ? map_at(taken, id, 0) : NULL;
    if (!seen || known(*seen))
        return make_up_id(trace);
    return *seen = id;
}

void trace_name(struct trace_writer *trace, int64_t pid, int64_t tid, const char *format, ...)
{
    struct json_writer *json = &trace->json;
    char *name;
    va_list arguments;
    va_start(arguments, format);
    json->out_of_memory |= vasprintf(&name, format, arguments) < 0;
    va_end(arguments);
    if (json->out_of_memory)
        return;
    begin_record(json, "M", tid ? "thread_name" : "process_name", pid, tid);
    json_open(json, "args", '{');
    json_put_text(json, "name", name);
    end_record(json);
    free(name);
}

static struct track *add_track(struct trace_writer *trace, struct tracks *tracks)
{
    struct track *track = ARRAY_PUSH(&tracks->list);
    if (!track)
        return NULL;
    bool first = tracks->list.count == 1;
    track->tid = first && known(tracks->first_tid) ? tracks->first_tid : make_up_id(trace);
    if (track->tid != tracks->first_tid)
        trace_name(trace, tracks->pid, track->tid, "%s%s", tracks->name,
                   first ? "" : " (overlapping)");
    return track;
}

/* Puts a slice on the first track in which it nests. NULL without memory. */
static const struct track *place_slice(struct trace_writer *trace, struct tracks *tracks,
                                       const struct slice *slice)
{
    int64_t end_ns = add_known(slice->start_ns, slice->duration_ns);
    for (size_t i = 0;; i++) {
        struct track *track =
            i < tracks->list.count ? &tracks->list.items[i] : add_track(trace, tracks);
        if (!track)
            return NULL;
        while (track->ends.count && track->ends.items[track->ends.count - 1] <= slice->start_ns)
            track->ends.count--;
        if ((slice->aside && !i) ||
            (track->ends.count && track->ends.items[track->ends.count - 1] < end_ns))
            continue;
        return ARRAY_APPEND(&track->ends, end_ns) ? track : NULL;
    }
}

void trace_begin_slice(struct trace_writer *trace, struct tracks *tracks, struct slice slice)
{
    struct json_writer *json = &trace->json;
    const struct track *track = place_slice(trace, tracks, &slice);
    json->out_of_memory |= !track;
    begin_record(json, "X", slice.name, tracks->pid, track ? track->tid : 0);
    json_put_text(json, "cat", slice.category);
    put_microseconds(json, "ts", slice.start_ns);
    put_microseconds(json, "dur", slice.duration_ns);
}

void trace_end_slice(struct trace_writer *trace)
{
    json_close(&trace->json, '}');
}

void trace_level(struct trace_writer *trace, const char *name, int64_t pid, int64_t at_ns,
                 int64_t value)
{
    struct json_writer *json = &trace->json;
    if (!known(value) || !known(at_ns))
        return;
    begin_record(json, "C", name, pid, 0);
    put_microseconds(json, "ts", at_ns);
    json_open(json, "args", '{');
    json_put_integer(json, "value", value);
    end_record(json);
}

void tracks_free(struct tracks *tracks)
{
    FOR_EACH(track, &tracks->list)
        ARRAY_FREE(&track->ends);
    ARRAY_FREE(&tracks->list);
}
