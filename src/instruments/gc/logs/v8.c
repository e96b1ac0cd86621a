/*
 * V8's --trace-gc:
 *   [4711:0x44ef4600]  33 ms: Scavenge 3.9 (4.0) -> 3.7 (5.0) MB, 1.70 / 0.00 ms  (...) reason;
 * Sizes are of objects and, in brackets, of the heap. The first time is the pause.
 */
#include "instruments/gc/logs/formats.h"

#include <ctype.h>

static const struct cause_rule causes[] = {
    {"testing", CAUSE_USER},
    {"external memory", CAUSE_EXTERNAL},
    {"last resort", CAUSE_LAST},
    {"heap profiler", CAUSE_TOOL},
    {"debugger", CAUSE_TOOL},
    {"memory reducer", CAUSE_TIME},
    {"idle", CAUSE_TIME},
    {"alloc", CAUSE_AUTO},
    {"task", CAUSE_AUTO},
    {"finalize", CAUSE_AUTO},
    {"", CAUSE_MISC},
};

struct v8_head {
    const char *start;
    int64_t pid;
    uint64_t isolate;
    int64_t at_ns;
};

/* Returns what follows "[PID:ISOLATE] TIME ms: ", or NULL. Windows gives the address no 0x. */
static const char *scan_head(const char *line, struct v8_head *head)
{
    for (const char *at = strchr(line, '['); at; at = strchr(at, '[')) {
        head->start = at++;
        head->pid = scan_whole(&at);
        if (!known(head->pid) || !scan_text(&at, ":"))
            continue;
        /* Two processes may have an isolate at the same address. */
        head->isolate = (uint64_t)head->pid;
        for (; isxdigit((unsigned char)*at) || *at == 'x'; at++)
            head->isolate = head->isolate * 131 + (unsigned char)*at;
        if (!scan_word(&at, "]"))
            continue;
        head->at_ns = scan_scaled(&at, NS_PER_MS);
        if (known(head->at_ns) && scan_word(&at, "ms:"))
            return at;
    }
    return NULL;
}

static bool scan_sizes(const char **at, int64_t *used, int64_t *heap)
{
    *used = scan_scaled(at, MIB);
    if (!known(*used) || !scan_word(at, "("))
        return false;
    *heap = scan_scaled(at, MIB);
    return known(*heap) && scan_word(at, ")");
}

/* The reason follows the remarks in brackets, or in old versions is in square ones. */
static void scan_reason(struct gc_log *log, const char *at, struct collection *collection)
{
    for (const char *end; scan_word(&at, "(") && (end = strchr(at, ')'));)
        at = end + 1;
    scan_blanks(&at);
    at += *at == '[';
    size_t length = strcspn(at, ";]\"");
    if (!length)
        return;
    collection->runtime_cause = profile_text_cut(log->profile, at, length);
    collection->cause = cause_of(log, causes, collection->runtime_cause);
}

static bool parse(struct gc_log *log, const char *kind, struct collection *collection)
{
    const char *at = kind;
    while (*at && !is_digit(*at))
        at++;
    if (at == kind)
        return false;
    size_t kind_length = at - kind - 1;

    int64_t heap;
    if (!scan_sizes(&at, &collection->used_before_bytes, &heap) || !scan_word(&at, "->") ||
        !scan_sizes(&at, &collection->used_bytes, &heap) || !scan_word(&at, "MB,"))
        return false;
    if (scan_word(&at, "pooled:") && (!known(scan_scaled(&at, MIB)) || !scan_word(&at, "MB,")))
        return false;

    int64_t pause_ns = scan_scaled(&at, NS_PER_MS);
    if (scan_word(&at, "/"))
        scan_decimal(&at);
    if (!known(pause_ns) || !scan_word(&at, "ms"))
        return false;

    log_add_pause(log, collection, pause_ns);
    collection_set_heap(collection, heap);
    collection->kind = profile_text_cut(log->profile, kind, kind_length);
    collection->full = memmem(kind, kind_length, "Mark", strlen("Mark")) &&
                       !memmem(kind, kind_length, "Minor", strlen("Minor"));
    collection->algorithm = profile_text(
        log->profile, begins_with(kind, "Scavenge") ? ALGORITHM_COPYING : ALGORITHM_NON_COPYING);
    scan_reason(log, at, collection);
    return true;
}

bool v8_position(const char *line, struct gc_position *position)
{
    struct v8_head head;
    if (!scan_head(line, &head))
        return false;
    *position = (struct gc_position){head.isolate, UNKNOWN, head.at_ns};
    return true;
}

/* Any line with a collection's figures is one, whatever a version calls it. */
enum verdict v8_read(struct gc_log *log, char *line)
{
    struct v8_head head;
    const char *at = scan_head(line, &head);
    if (!at && log->stream.current[FORMAT_V8] && find_text(line, "<--- Last few GCs"))
        log->stream.v8_repeats = true;
    if (!at)
        return LINE_FOREIGN;

    struct v8_head next;
    if (scan_head(at, &next))
        log_split_line(log, line, next.start);
    struct collection collection = log->blank;
    if (!parse(log, at, &collection)) {
        bool named =
            begins_with(at, "Scavenge") || strstr(at, "Mark-") || looks_like_collection(at);
        if (named)
            return LINE_UNREADABLE;
        /* A line is split only once. */
        return log->rest ? LINE_TAKEN : LINE_FOREIGN;
    }

    uint64_t key = head.isolate;
    struct gc_source *source = source_find(log, FORMAT_V8, key);
    /* Out of memory, V8 prints its last lines again. */
    if (source && log->stream.v8_repeats && head.at_ns <= source->last_ns)
        return LINE_TAKEN;
    log->stream.v8_repeats = false;
    if (!source || head.at_ns < source->last_ns) {
        source = source_add(log, FORMAT_V8, head.pid);
        if (!source)
            return LINE_TAKEN;
        source_file(log, FORMAT_V8, key, source);
        source->clock = GC_CLOCK_UPTIME;
    }
    collection.end_ns = head.at_ns;
    collection.start_ns = max64(head.at_ns - collection.pause_ns, 0);
    source_emit(log, source, &collection);
    return LINE_TAKEN;
}
