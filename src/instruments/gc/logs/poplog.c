/*
 * Poplog's popgctrace, old and new, and the trace that Sojourn itself prints:
 *   ;;; GC-auto(C) TIME: 0.99, MEM: used 239006 + free 121442 + stack 0 = 360448
 *   ;;; GC-auto(C) 0.12  MEM: l 1000 + u 238006 + f 121442 + s 0 = 360448
 *   ;;;            CALLSTACK: 79
 *   ;;;            PROLOG: trail 7 + free 2008 + contn 33 = 2048
 * A line that ends too early is kept, and joined with one that completes it.
 */
#include "instruments/gc/logs/formats.h"

#include "base/text.h"

#include <stdio.h>

enum {
    CAUSE_LETTERS = 4,
    WRAP_DISTANCE = 8 /* How many lines of other output may part the two halves. */
};

struct unit {
    const char *name;
    int64_t size;
};

static const struct unit time_units[] = {
    {"ns", 1}, {"us", NS_PER_US}, {"ms", NS_PER_MS}, {"s", NS_PER_S}, {0}};
static const struct unit size_units[] = {{"B", 1},     {"KiB", KIB},      {"MiB", MIB},
                                         {"GiB", GIB}, {"TiB", KIB *GIB}, {0}};

/* A figure in one of `units`, or else in `usual`; or "?". */
static bool scan_figure(const char **at, const struct unit *units, int64_t usual, int64_t *value)
{
    *value = UNKNOWN;
    if (scan_word(at, "?"))
        return true;
    struct decimal number = scan_decimal(at);
    scan_blanks(at);
    for (; **at >= 'A' && units->name; units++) {
        if (scan_word(at, units->name)) {
            usual = units->size;
            break;
        }
    }
    *value = decimal_times(number, usual);
    return known(*value);
}

static bool scan_size(const struct gc_log *log, const char **at, int64_t *bytes)
{
    return scan_figure(at, size_units, log->word_bytes ? log->word_bytes : 8, bytes);
}

/* "NAME SIZE END", where the name may be cut to its first letter. */
static bool scan_part(const struct gc_log *log, const char **at, const char *name, int64_t *bytes,
                      const char *end)
{
    return (scan_word(at, name) || scan_word(at, (char[]){*name, '\0'})) &&
           scan_size(log, at, bytes) && scan_word(at, end);
}

static bool scan_memory(const struct gc_log *log, const char **at, struct collection *collection)
{
    int64_t locked = UNKNOWN;
    if (!scan_word(at, "MEM:") || (**at == 'l' && !scan_part(log, at, "locked", &locked, "+")) ||
        !scan_part(log, at, "used", &collection->used_bytes, "+") ||
        !scan_part(log, at, "free", &collection->free_bytes, "+") ||
        !scan_part(log, at, "stack", &collection->stack_bytes, "=") ||
        !scan_size(log, at, &collection->total_bytes))
        return false;
    collection->used_bytes = add_known(collection->used_bytes, locked);
    /* The parts are surer than the total, which the end of a file may have cut. */
    if (known(collection->used_bytes) && known(collection->free_bytes))
        collection_set_heap(collection, add_known(collection->used_bytes, collection->free_bytes));
    return true;
}

/*
 * Poplog gives CPU time: in seconds, or in its older lines as a whole number of hundredths. It has
 * one thread, so that is the best there is for the pause.
 */
static bool scan_time(struct gc_log *log, const char **at, struct collection *collection)
{
    int64_t ns;
    bool titled = scan_word(at, "TIME:");
    scan_blanks(at);
    const char *after = *at;
    scan_decimal(&after);
    bool in_hundredths = titled && *at + strspn(*at, "0123456789") == after;
    scan_blanks(&after);
    if (!scan_figure(at, time_units, in_hundredths ? NS_PER_S / 100 : NS_PER_S, &ns))
        return false;
    if (known(ns))
        log_add_pause(log, collection, ns);
    if (known(ns) && *at == after) {
        collection->cpu_ns = ns;
        collection->estimated = profile_text(log->profile, "pause_ns\nmax_pause_ns");
    }
    scan_word(at, ",");
    return true;
}

/* `at` follows "GC-". */
static bool read_collection(struct gc_log *log, const char *at)
{
    struct collection collection = log->blank;
    const char *cause = at;
    if (strspn(at, "abcdefghijklmnopqrstuvwxyz?") != CAUSE_LETTERS)
        return false;
    at += CAUSE_LETTERS;
    if (at[0] == '(' && at[1] && at[2] == ')') {
        collection.algorithm = at[1] == '?' ? NULL : profile_text_cut(log->profile, at + 1, 1);
        at += 3;
    }
    if (!scan_time(log, &at, &collection) || !scan_memory(log, &at, &collection))
        return false;
    if (*cause != '?')
        collection.cause = profile_text_cut(log->profile, cause, CAUSE_LETTERS);
    collection.runtime_cause = collection.cause;

    int64_t pid = scan_word(&at, ", PID:") ? scan_whole(&at) : UNKNOWN;
    struct gc_source *source = source_find(log, FORMAT_POPLOG, pid);
    if (!source) {
        source = source_add(log, FORMAT_POPLOG, pid);
        source_file(log, FORMAT_POPLOG, pid, source);
    }
    log->stream.current[FORMAT_POPLOG] = source;
    if (source)
        source_emit(log, source, &collection);
    return true;
}

static bool read_stacks(struct gc_log *log, const char *at)
{
    struct collection unowned;
    struct collection *latest = source_latest(log, log->stream.current[FORMAT_POPLOG]);
    latest = latest ? latest : &unowned;
    if (scan_word(&at, "CALLSTACK:"))
        return scan_size(log, &at, &latest->callstack_bytes);
    return scan_word(&at, "PROLOG:") && scan_part(log, &at, "trail", &latest->trail_bytes, "+") &&
           scan_part(log, &at, "free", &latest->trail_free_bytes, "+") &&
           scan_part(log, &at, "contn", &latest->continuation_bytes, "=");
}

void poplog_finish(struct gc_log *log)
{
    if (*log->stream.wrapped.text)
        log_note_unreadable(log, log->stream.wrapped.text, log->stream.wrapped.line_number);
    *log->stream.wrapped.text = '\0';
}

static bool completes_wrapped(struct gc_log *log, const char *rest)
{
    char joined[2 * GC_WRAPPED_BYTES];
    snprintf(joined, sizeof(joined), "%s %s", log->stream.wrapped.text, rest);
    for (char *mark; (mark = strstr(joined, ";;;"));)
        memset(mark, ' ', strlen(";;;"));
    if (!read_collection(log, strstr(joined, "GC-") + strlen("GC-")))
        return false;
    *log->stream.wrapped.text = '\0';
    return true;
}

/* The second half may have a mark of its own, or a time stamp as wide as the first one's. */
static enum verdict read_second_half(struct gc_log *log, const char *line, const char *mark)
{
    size_t margin = log->stream.wrapped.margin;
    if ((mark && completes_wrapped(log, mark)) ||
        (margin && strlen(line) > margin && line[margin - 1] == ' ' &&
         completes_wrapped(log, line + margin)) ||
        completes_wrapped(log, line))
        return LINE_TAKEN;
    if (log->line_number - log->stream.wrapped.line_number >= WRAP_DISTANCE)
        poplog_finish(log);
    return LINE_FOREIGN;
}

enum verdict poplog_read(struct gc_log *log, char *line)
{
    const char *mark = find_text(line, ";;;");
    for (const char *each = mark; each; each = strstr(each + 1, ";;;")) {
        const char *at = each + strlen(";;;");
        scan_blanks(&at);
        if (begins_with(at, "CALLSTACK:") || begins_with(at, "PROLOG:")) {
            poplog_finish(log);
            return read_stacks(log, at) ? LINE_TAKEN : LINE_UNREADABLE;
        }
        if (!scan_text(&at, "GC-"))
            continue;
        poplog_finish(log);
        const char *next = strstr(at, ";;; GC-");
        if (next)
            log_split_line(log, line, next);
        if (read_collection(log, at))
            return LINE_TAKEN;
        if (at - each > GC_WRAPPED_BYTES / 2)
            return LINE_UNREADABLE;
        text_copy(log->stream.wrapped.text, sizeof(log->stream.wrapped.text), each);
        log->stream.wrapped.margin = each - line;
        log->stream.wrapped.line_number = log->line_number;
        return LINE_TAKEN;
    }
    return *log->stream.wrapped.text ? read_second_half(log, line, mark) : LINE_FOREIGN;
}
