#include "instruments/gc/logs/formats.h"

#include "base/hash.h"
#include "base/number.h"
#include "base/text.h"

#include <assert.h>
#include <stdio.h>

static const char *const runtime_names[FORMAT_COUNT] = {"jvm", "go", "node", "poplog"};

struct gc_source *source_add(struct gc_log *log, enum gc_format format, int64_t pid)
{
    struct gc_source *source = pool_allocate(&log->pool, sizeof(*source));
    struct gc_source **slot = source ? ARRAY_PUSH(&log->sources) : NULL;
    if (!slot) {
        log->profile->out_of_memory = true;
        return NULL;
    }

    *source = (struct gc_source){.runtime = profile_text(log->profile, runtime_names[format]),
                                 .stream = log->stream.name,
                                 .process = UNKNOWN,
                                 .pid = log->pid ? log->pid : pid,
                                 .first_ns = UNKNOWN,
                                 .last_ns = UNKNOWN,
                                 .number = UNKNOWN,
                                 .latest = UNKNOWN,
                                 .used_bytes = UNKNOWN};
    log->stream.current[format] = *slot = source;
    return source;
}

static uint64_t kind_of_key(const struct gc_log *log, enum gc_format format)
{
    return log->stream.index * FORMAT_COUNT + format;
}

void source_file(struct gc_log *log, enum gc_format format, uint64_t key, struct gc_source *source)
{
    int64_t *place = map_at(&log->by_key, kind_of_key(log, format), key);
    if (place)
        *place = (intptr_t)source;
    log->profile->out_of_memory |= !place;
}

struct gc_source *source_find(const struct gc_log *log, enum gc_format format, uint64_t key)
{
    return (struct gc_source *)(intptr_t)known_or(
        map_get(&log->by_key, kind_of_key(log, format), key), 0);
}

static bool become_process(struct gc_log *log, struct gc_source *source)
{
    struct process *process = PROFILE_ADD(log->profile, processes);
    if (!process)
        return false;
    process->run = log->profile->runs.count ? 0 : UNKNOWN;
    process->pid = source->pid;
    process->name = source->runtime;
    process->command = profile_text(log->profile, source->stream ? source->stream : log->path);
    source->process = process - log->profile->processes.items;
    return true;
}

void source_emit(struct gc_log *log, struct gc_source *source, const struct collection *collection)
{
    struct profile *profile = log->profile;
    if (!known(source->process) && !become_process(log, source))
        return;
    struct collection *added = ARRAY_PUSH(&profile->collections);
    if (!added) {
        profile->out_of_memory = true;
        return;
    }
    *added = *collection;
    added->process = source->process;
    added->runtime = source->runtime;
    source->path = log->path;
    source->latest = added - profile->collections.items;
    source_saw(source, added->start_ns);
    source_saw(source, added->end_ns);
}

struct collection *source_latest(const struct gc_log *log, const struct gc_source *source)
{
    return source && known(source->latest) ? &log->profile->collections.items[source->latest]
                                           : NULL;
}

void log_add_pause(struct gc_log *log, struct collection *collection, int64_t ns)
{
    log->profile->out_of_memory |= !collection_add_pause(collection, &log->profile->pool, ns);
}

const char *cause_of(struct gc_log *log, const struct cause_rule *rules, const char *wording)
{
    while (!strstr(wording, rules->words))
        rules++;
    return profile_text(log->profile, rules->cause);
}

void log_note_unreadable(struct gc_log *log, const char *line, int64_t line_number)
{
    if (log->unreadable.count++)
        return;
    log->unreadable.path = log->path;
    log->unreadable.line_number = line_number;
    scan_blanks(&line);
    text_copy(log->unreadable.text, sizeof(log->unreadable.text), line);
}

void log_note_disorder(struct gc_log *log)
{
    if (log->disorder.path)
        return;
    log->disorder.path = log->path;
    log->disorder.line_number = log->line_number;
}

void log_split_line(struct gc_log *log, char *line, const char *next)
{
    assert(!log->rest && next > line);
    log->rest = line + (next - line);
    log->rest_first = *next;
    *log->rest = '\0';
}

bool looks_like_collection(const char *text)
{
    static const char *const arrows[] = {"->",       "-&gt;",  "-\\u003e",
                                         "-\\u003E", "\u2192", "\u2013>"};
    /* Most of a program's own output ends here. */
    if (!strpbrk(text, ">&\\+\xe2"))
        return false;
    if (strstr(text, " ms clock, "))
        return true;
    if (!strstr(text, "ms") && !strstr(text, " secs") && !strstr(text, "Pause"))
        return false;

    for (size_t i = 0; i < COUNT_OF(arrows); i++) {
        for (const char *at = text; (at = strstr(at, arrows[i]));) {
            const char *unit = at - (at > text && at[-1] == ' ') - 1;
            at += strlen(arrows[i]);
            if (unit > text && strchr("BKMG)", *unit) && (is_digit(unit[-1]) || unit[-1] == '%') &&
                is_digit(at[*at == ' ']))
                return true;
        }
    }
    return false;
}

static const char *unsupported_format(const char *line)
{
    if (find_text(line, "<verbosegc") || find_text(line, "<gc-end "))
        return "an OpenJ9 verbose GC log, which is not supported";
    if (strchr(line, '=') && strstr(line, " ms: pause="))
        return "V8's --trace-gc-nvp, which is not supported; use --trace-gc alone";
    return NULL;
}

bool gc_line_position(const char *line, struct gc_position *position)
{
    return jvm_position(line, position) || go_position(line, position) ||
           v8_position(line, position) || jvm8_position(line, position);
}

static void switch_stream(struct gc_log *log, size_t index)
{
    log->streams.items[log->stream.index] = log->stream;
    log->stream = log->streams.items[index];
}

void gc_log_select_stream(struct gc_log *log, const char *name)
{
    if (log->stream.name ? strcmp(name, log->stream.name) == 0 : !*name)
        return;
    if (!*name) {
        switch_stream(log, 0);
        return;
    }

    int64_t *index = map_at(&log->stream_of_name, hash_bytes(name, strlen(name)), 0);
    if (index && !known(*index) && (log->streams.count || ARRAY_PUSH(&log->streams))) {
        char *copy = pool_allocate(&log->pool, strlen(name) + 1);
        struct gc_stream *added = copy ? ARRAY_PUSH(&log->streams) : NULL;
        if (added) {
            added->name = memcpy(copy, name, strlen(name) + 1);
            added->index = *index = added - log->streams.items;
        }
    }
    if (index && known(*index))
        switch_stream(log, *index);
    else
        log->profile->out_of_memory = true;
}

static void read_record(struct gc_log *log, char *record)
{
    static enum verdict (*const readers[])(struct gc_log *, char *) = {
        jvm_read_numbered, go_read, v8_read, poplog_read, jvm8_read, jvm_read_other};
    enum verdict verdict = LINE_FOREIGN;
    for (size_t i = 0; verdict == LINE_FOREIGN && i < COUNT_OF(readers); i++)
        verdict = readers[i](log, record);
    log->lines_taken += verdict != LINE_FOREIGN;

    const char *unsupported = verdict == LINE_FOREIGN ? unsupported_format(record) : NULL;
    log->unsupported = unsupported ? unsupported : log->unsupported;
    if (verdict == LINE_UNREADABLE || unsupported ||
        (verdict == LINE_FOREIGN && looks_like_collection(record)))
        log_note_unreadable(log, record, log->line_number);
}

bool gc_log_line(void *context, char *line, size_t length)
{
    struct gc_log *log = context;
    if (UNLIKELY(!log->blank.start_ns))
        log->blank = collection_unknown();
    log->line_number++;
    while (length && (line[length - 1] == ' ' || line[length - 1] == '\r'))
        line[--length] = '\0';

    for (char *record = line; record; record = log->rest) {
        if (log->rest)
            *record = log->rest_first;
        log->rest = NULL;
        read_record(log, record);
    }
    return !log->profile->out_of_memory;
}

void gc_log_finish(struct gc_log *log)
{
    for (size_t i = 0; !i || i < log->streams.count; i++) {
        if (log->streams.count)
            switch_stream(log, i);
        poplog_finish(log);
        jvm8_finish(log);
    }
    FOR_EACH(source, &log->sources) {
        if ((*source)->jvm)
            jvm_finish(log, *source);
    }
}

static int64_t first_date(const struct gc_log *log)
{
    int64_t ns = UNKNOWN;
    FOR_EACH(each, &log->sources) {
        const struct gc_source *source = *each;
        if (source->clock == GC_CLOCK_UNIX && known(source->first_ns))
            ns = min64(known_or(ns, source->first_ns), source->first_ns);
    }
    return ns;
}

int64_t gc_log_settle(struct gc_log *log)
{
    struct profile *profile = log->profile;
    int64_t date_ns = first_date(log);
    int64_t *origins = calloc(profile->processes.count + 1, sizeof(*origins));
    profile->out_of_memory |= !origins;

    bool shifted = false;
    FOR_EACH(each, &log->sources) {
        const struct gc_source *source = *each;
        if (!origins || !known(source->process) || !known(source->first_ns))
            continue;
        int64_t origin_ns = source->clock == GC_CLOCK_UNIX        ? date_ns
                            : source->clock == GC_CLOCK_MONOTONIC ? source->first_ns
                                                                  : 0;
        struct process *process = &profile->processes.items[source->process];
        process->start_ns = source->first_ns - origin_ns;
        process->elapsed_ns = add_known(source->last_ns, -source->first_ns);
        origins[source->process] = origin_ns;
        shifted |= origin_ns != 0;
    }

    for (size_t i = 0; shifted && i < profile->collections.count; i++) {
        struct collection *collection = &profile->collections.items[i];
        collection_shift(collection, -origins[collection->process]);
    }
    free(origins);
    return date_ns;
}

void gc_log_add_notices(const struct gc_log *log, struct profile *profile)
{
    if (log->unreadable.count) {
        char *remedy = text_to_utf8(log->unreadable.text);
        profile_drop(profile, "GC lines that could not be read", log->unreadable.count,
                     profile_format(profile, "the first is line %s of %s: %s",
                                    format_integer(log->unreadable.line_number).text,
                                    log->unreadable.path, remedy ? remedy : ""));
        free(remedy);
    }
    if (log->disorder.path)
        profile_warn(profile,
                     "Line %s of %s does not follow from the collections before it: lines are out "
                     "of order or repeated, or several JVMs share them, so heaps and allocation "
                     "may be wrong. Give each JVM its own file, prefix or pid decorator.",
                     format_integer(log->disorder.line_number).text, log->disorder.path);
}

void gc_log_free(struct gc_log *log)
{
    ARRAY_FREE(&log->sources);
    ARRAY_FREE(&log->streams);
    map_free(&log->stream_of_name);
    map_free(&log->by_key);
    pool_free(&log->pool);
}
