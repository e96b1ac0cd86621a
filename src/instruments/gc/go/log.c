#include "instruments/gc/go/log.h"

#include "base/number.h"
#include "instruments/gc/go/filter.h"

#include <stdio.h>
#include <unistd.h>

/* The runtime collects at least this often. */
#define TIMER_NS (120 * NS_PER_S)

/* A record is its kind, the identity, the kind's figures in hexadecimal, and any text. */
enum kind {
    KIND_LINE = 'L',
    KIND_CYCLE = 'C',
    KIND_UNSEEN = 'U',
    KIND_NOTICE = 'N',
};

enum {
    FIGURE_LIMIT = sizeof(struct go_cycle) / sizeof(int64_t),
    FIGURE_BYTES = 17,
    RECORD_BYTES = (FIGURE_LIMIT + 3) * FIGURE_BYTES + GO_LINE_BYTES
};

static void append(struct go_log *log, enum kind kind, struct go_identity who,
                   const int64_t *figures, size_t count, const char *text)
{
    char record[RECORD_BYTES];
    char *at = record + sprintf(record, "%c %lx %lx", kind, who.key, who.pid);
    for (size_t i = 0; i < count; i++)
        at += sprintf(at, " %lx", figures[i]);
    at += sprintf(at, ";%.*s\n", GO_LINE_BYTES, text);

    /* After a torn record, the next would be joined to it. */
    if (log->descriptor >= 0 && !log->failed)
        log->failed = write(log->descriptor, record, at - record) != at - record;
}

void go_log_line(struct go_log *log, struct go_identity who, int64_t born_ns, bool timer_fired,
                 const char *text)
{
    append(log, KIND_LINE, who, (int64_t[]){born_ns, timer_fired}, 2, text);
}

void go_log_cycle(struct go_log *log, struct go_identity who, const struct go_cycle *cycle)
{
    int64_t figures[FIGURE_LIMIT];
    memcpy(figures, cycle, sizeof(figures));
    append(log, KIND_CYCLE, who, figures, FIGURE_LIMIT, "");
}

void go_log_unseen(struct go_log *log, struct go_identity who, int64_t count)
{
    if (count > 0)
        append(log, KIND_UNSEEN, who, &count, 1, "");
}

void go_log_notice(struct go_log *log, enum go_notice notice)
{
    append(log, KIND_NOTICE, (struct go_identity){0}, (int64_t[]){1 << notice}, 1, "");
}

static struct gc_source *source_of(struct gc_log *log, struct go_identity who)
{
    struct gc_source *source = source_find(log, FORMAT_GO, who.key);
    if (!source && (source = source_add(log, FORMAT_GO, who.pid))) {
        source->used_bytes = 0;
        source_file(log, FORMAT_GO, who.key, source);
    }
    /* A spawned program may collect before its parent has told its pid. */
    if (source && known(source->process) && known(who.pid))
        log->profile->processes.items[source->process].pid = who.pid;
    return source;
}

static void add_cycle(struct gc_log *log, struct gc_source *source, const struct go_cycle *cycle)
{
    const struct collection *latest = source_latest(log, source);
    bool follows_sizes = !latest || known(latest->used_bytes);
    bool timer = latest && known(latest->end_ns) && cycle->end_ns - latest->end_ns >= TIMER_NS;
    const char *cause = cycle->forced ? CAUSE_USER : (timer ? CAUSE_TIME : CAUSE_AUTO);
    struct collection collection = go_collection(log, known(cycle->forced) ? cause : NULL);

    collection.end_ns = cycle->end_ns;
    collection.start_ns = known_or(cycle->start_ns, cycle->end_ns - cycle->pause_ns);
    if (known(cycle->first_pause_ns)) {
        log_add_pause(log, &collection, cycle->first_pause_ns);
        log_add_pause(log, &collection, cycle->pause_ns - cycle->first_pause_ns);
    } else {
        log_add_pause(log, &collection, cycle->pause_ns);
        collection.estimated = profile_text(log->profile, "start_ns\npauses\nmax_pause_ns");
    }

    collection.used_before_bytes = cycle->bytes[0];
    collection.used_bytes = cycle->bytes[2];
    if (known(collection.used_bytes)) {
        collection.allocated_bytes = max64(cycle->bytes[1] - source->used_bytes, 0);
        collection.estimated = profile_text(log->profile, follows_sizes ? NULL : "allocated_bytes");
        source->used_bytes = collection.used_bytes;
    }
    source_emit(log, source, &collection);
}

bool go_log_read(void *context, char *line, size_t length)
{
    struct go_log_reader *reader = context;
    struct gc_log *log = &reader->log;
    char *at = line + (length > 0);
    struct go_identity who;
    who.key = (int64_t)strtoull(at, &at, 16);
    who.pid = (int64_t)strtoull(at, &at, 16);
    int64_t figures[FIGURE_LIMIT] = {0};
    for (size_t i = 0; i < FIGURE_LIMIT && *at == ' '; i++)
        figures[i] = (int64_t)strtoull(at, &at, 16);

    struct gc_source *source = *at == ';' && *line != KIND_NOTICE ? source_of(log, who) : NULL;
    struct go_line parsed;
    if (*line == KIND_NOTICE) {
        reader->notices |= figures[0];
    } else if (source && *line == KIND_LINE && go_line_parse(at, &parsed)) {
        parsed.start_ns += figures[0];
        log->stream.go_timer_fired = figures[1];
        go_add_line(log, source, &parsed);
    } else if (source && *line == KIND_CYCLE) {
        struct go_cycle cycle;
        memcpy(&cycle, figures, sizeof(cycle));
        add_cycle(log, source, &cycle);
    } else if (source && *line == KIND_UNSEEN) {
        struct collection collection = go_collection(log, NULL);
        for (int64_t i = 0; i < figures[0] && !log->profile->out_of_memory; i++)
            source_emit(log, source, &collection);
        reader->unseen += figures[0];
    }
    return !log->profile->out_of_memory;
}

void go_log_add_notices(const struct go_log_reader *reader, struct profile *profile)
{
#define USE_GODEBUG " With GODEBUG=gctrace=1 it prints every figure, and the lines stay on stderr."
    static const char *const warnings[] = {
        [GO_NOTICE_POLLED] =
            "A Go program was polled, since a trace could have gone into its own files or its "
            "children's. Collections just before its exit may be missing." USE_GODEBUG,
        [GO_NOTICE_UNREADABLE] =
            "A Go program was not traced: its memory may not be read." USE_GODEBUG,
        [GO_NOTICE_UNSURE] = "Go's lines name no process, so those of programs that started "
                             "together may be listed under each other's pid.",
    };

    for (size_t i = 0; i < COUNT_OF(warnings); i++) {
        if (reader->notices & 1U << i)
            profile_warn(profile, "%s", warnings[i]);
    }
    profile_drop(profile, "figures of Go collections", reader->unseen,
                 "a program exited in mid-line, two printed at once, or one collected faster than "
                 "it was polled; trace one at a time");
}
