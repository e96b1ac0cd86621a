#include "instruments/gc/logs/formats.h"

#include "base/number.h"
#include "base/text.h"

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
                                 .process = UNKNOWN,
                                 .pid = log->pid ? log->pid : pid,
                                 .first_ns = UNKNOWN,
                                 .last_ns = UNKNOWN,
                                 .number = UNKNOWN,
                                 .latest = UNKNOWN,
                                 .used_bytes = UNKNOWN};
    log->current[format] = *slot = source;
    return source;
}

void source_file(struct gc_log *log, enum gc_format format, uint64_t key, struct gc_source *source)
{
    int64_t *place = map_at(&log->by_key, format, key);
    if (place)
        *place = (intptr_t)source;
    log->profile->out_of_memory |= !place;
}

struct gc_source *source_find(const struct gc_log *log, enum gc_format format, uint64_t key)
{
    return (struct gc_source *)(intptr_t)known_or(map_get(&log->by_key, format, key), 0);
}

static bool become_process(struct gc_log *log, struct gc_source *source)
{
    struct process *process = PROFILE_ADD(log->profile, processes);
    if (!process)
        return false;
    process->run = log->profile->runs.count ? 0 : UNKNOWN;
    process->pid = source->pid;
    process->name = source->runtime;
    process->command = profile_text(log->profile, log->path);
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

/* Docker and log shippers put each line in a JSON string, where > is \u003e. */
static void undo_json_escapes(char *line)
{
    char *to = line;
    for (const char *from = line; *from;) {
        if (scan_text(&from, "\\u003e") || scan_text(&from, "\\u003E"))
            *to++ = '>';
        else if (scan_text(&from, "\\/"))
            *to++ = '/';
        else if (begins_with(from, "\\n\"") || begins_with(from, "\\r\\n\""))
            break;
        else
            *to++ = *from++;
    }
    *to = '\0';
}

static const char *unsupported_format(const char *line)
{
    static const char old_jvm[] = "a GC log of JDK 8 or earlier, which is not supported; JDK 9 "
                                  "and later write a unified log with -Xlog:gc*";
    static const struct {
        const char *mark;
        const char *name;
    } formats[] = {
        {"[GC ", old_jvm},
        {"[GC--", old_jvm},
        {"[Full GC", old_jvm},
        {"CommandLine flags: -XX:", old_jvm},
        {"<verbosegc", "an OpenJ9 verbose GC log, which is not supported"},
        {" ms: pause=", "V8's --trace-gc-nvp, which is not supported; use --trace-gc alone"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strstr(line, formats[i].mark))
            return formats[i].name;
    }
    return NULL;
}

bool gc_log_line(void *context, char *line, size_t length)
{
    struct gc_log *log = context;
    static enum verdict (*const readers[])(struct gc_log *, const char *) = {
        jvm_read_numbered, go_read, v8_read, poplog_read, jvm_read_other};
    if (UNLIKELY(!log->sources.count && !log->line_number))
        log->blank = collection_unknown();
    log->line_number++;
    while (length && line[length - 1] == ' ')
        line[--length] = '\0';
    if (length && line[length - 1] == '}')
        undo_json_escapes(line);
    enum verdict verdict = LINE_FOREIGN;
    for (size_t i = 0; verdict == LINE_FOREIGN && i < COUNT_OF(readers); i++)
        verdict = readers[i](log, line);
    log->lines_taken += verdict != LINE_FOREIGN;
    if (verdict == LINE_UNREADABLE)
        log_note_unreadable(log, line, log->line_number);
    else if (verdict == LINE_FOREIGN && !log->unsupported && !log->lines_taken)
        log->unsupported = unsupported_format(line);
    return !log->profile->out_of_memory;
}

void gc_log_finish(struct gc_log *log)
{
    poplog_finish(log);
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
    if (log->nested_ns)
        profile_warn(profile,
                     "The JVM logged full collections inside young ones, so the total pause "
                     "holds %s twice.",
                     format_duration(log->nested_ns).text);
}

void gc_log_free(struct gc_log *log)
{
    ARRAY_FREE(&log->sources);
    map_free(&log->by_key);
    pool_free(&log->pool);
}
