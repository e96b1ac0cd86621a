#include "instruments/gc/logs/jvm_line.h"

#include "instruments/gc/logs/scan.h"

#include <limits.h>

/* Milliseconds beyond this are a date, not an uptime. */
#define EARLIEST_DATE_MS INT64_C(500000000000)

enum {
    LAST_YEAR = 2100
};

int64_t jvm_scan_date(const char *at)
{
    static const char separators[] = "--T::";
    int64_t parts[sizeof(separators) - 1];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        parts[i] = scan_whole(&at);
        if (!known(parts[i]) || parts[i] > LAST_YEAR || *at++ != separators[i])
            return UNKNOWN;
    }
    int64_t second_ns = scan_scaled(&at, NS_PER_S);
    if (!known(second_ns) || second_ns > 61 * NS_PER_S || parts[0] < 1970 || parts[1] > 12)
        return UNKNOWN;

    int64_t sign = *at == '-' ? -1 : 1;
    at += *at == '-' || *at == '+';
    int64_t zone = known_or(scan_whole(&at), 0) % 10000;

    /* timegm takes longer than all the rest of a line. Years begin in March, after any leap day. */
    int64_t year = parts[0] - (parts[1] < 3);
    int64_t days = year * 365 + year / 4 - year / 100 + year / 400 +
                   (153 * ((parts[1] + 9) % 12) + 2) / 5 + parts[2] - 719469;
    int64_t minutes =
        (days * 24 + parts[3]) * 60 + parts[4] - sign * (zone / 100 * 60 + zone % 100);
    return minutes * 60 * NS_PER_S + second_ns;
}

struct times {
    int64_t uptime_ns;
    int64_t counter_ns; /* timenanos, or uptimenanos: alone they look the same. */
};

/* Decorations come from right to left: tid before pid, and finer uptimes before coarser ones. */
static void read_figure(const char *text, struct jvm_decorations *decorations, struct times *times)
{
    const char *at = text;
    struct decimal number = scan_decimal(&at);
    if (*at == ']' || *at == ' ') {
        if (number.scale == 1 && known(decorations->lone_id) && !known(decorations->pid))
            decorations->pid = number.whole;
        else if (number.scale == 1)
            decorations->lone_id = number.whole;
    } else if (*at == '-') {
        decorations->date = decorations->date ? decorations->date : text;
    } else if (*at == 's') {
        times->uptime_ns = known_or(times->uptime_ns, decimal_times(number, NS_PER_S));
    } else if (begins_with(at, "ms") && number.whole >= EARLIEST_DATE_MS) {
        decorations->date_ns = decimal_times(number, NS_PER_MS);
    } else if (begins_with(at, "ms")) {
        times->uptime_ns = known_or(times->uptime_ns, decimal_times(number, NS_PER_MS));
    } else if (begins_with(at, "ns")) {
        times->uptime_ns = times->counter_ns;
        times->counter_ns = decimal_times(number, 1);
    }
}

static void read_name(const char *at, struct jvm_decorations *decorations)
{
    if (scan_text(&at, "gc")) {
        decorations->summary |= *at == ']' || *at == ' ';
        decorations->subtagged |= *at == ',';
        decorations->certain |= decorations->summary || decorations->subtagged;
    } else if (scan_text(&at, "info")) {
        decorations->certain |= *at == ']' || *at == ' ';
    } else if (scan_text(&at, "debug") || scan_text(&at, "trace")) {
        decorations->detailed |= *at == ']' || *at == ' ';
    }
}

int64_t jvm_date_of(const struct jvm_decorations *decorations)
{
    bool unread = decorations->date && !known(decorations->date_ns);
    return unread ? jvm_scan_date(decorations->date) : decorations->date_ns;
}

void jvm_read_decorations(const char *line, const char *message,
                          struct jvm_decorations *decorations)
{
    *decorations = (struct jvm_decorations){GC_CLOCK_NONE, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    struct times times = {UNKNOWN, UNKNOWN};
    const char *end = message;
    while (end > line && end[-1] == ' ')
        end--;
    while (end > line && end[-1] == ']' && (end = memrchr(line, '[', end - line))) {
        if (is_digit(end[1]))
            read_figure(end + 1, decorations, &times);
        else
            read_name(end + 1, decorations);
    }

    if (!known(times.uptime_ns))
        decorations->date_ns = jvm_date_of(decorations);
    decorations->at_ns =
        known_or(times.uptime_ns, known_or(decorations->date_ns, times.counter_ns));
    if (known(times.uptime_ns))
        decorations->clock = GC_CLOCK_UPTIME;
    else if (known(decorations->at_ns))
        decorations->clock = known(decorations->date_ns) ? GC_CLOCK_UNIX : GC_CLOCK_MONOTONIC;
}

const char *jvm_find_id(const char *line, int64_t *id, const char **rest)
{
    for (const char *mark = strchr(line, '('); mark; mark = strchr(mark + 1, '(')) {
        if (mark - line < 2 || mark[-2] != 'G' || mark[-1] != 'C')
            continue;
        *rest = mark + 1;
        *id = scan_whole(rest);
        if (known(*id) && scan_word(rest, ")"))
            return mark - 2;
    }
    return NULL;
}

int64_t jvm_scan_size(const char **cursor)
{
    static const int64_t units[UCHAR_MAX + 1] = {['B'] = 1, ['K'] = KIB, ['M'] = MIB, ['G'] = GIB};
    const char *at = *cursor;
    struct decimal number = scan_decimal(&at);
    int64_t unit = units[(unsigned char)*at];
    if (!known(number.whole) || !unit)
        return UNKNOWN;
    *cursor = at + 1;
    return decimal_times(number, unit);
}

/* ZGC follows a size with its share of the largest heap: "106M(5%)". */
static ALWAYS_INLINE void skip_share(const char **cursor)
{
    const char *at = *cursor;
    if (scan_text(&at, "(") && known(scan_whole(&at)) && scan_text(&at, "%)"))
        *cursor = at;
}

static bool scan_memory(const char **at, struct jvm_phrase *phrase)
{
    phrase->before_bytes = jvm_scan_size(at);
    if (!known(phrase->before_bytes))
        return true;
    skip_share(at);
    if (!scan_text(at, "->"))
        return false;
    phrase->after_bytes = jvm_scan_size(at);
    skip_share(at);
    if (scan_text(at, "(")) {
        phrase->heap_bytes = jvm_scan_size(at);
        if (!known(phrase->heap_bytes) || !scan_text(at, ")"))
            return false;
    }
    scan_blanks(at);
    return known(phrase->after_bytes);
}

bool jvm_read_phrase(const char *text, struct jvm_phrase *phrase)
{
    *phrase = (struct jvm_phrase){text, 0, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
    const char *at = text;
    int depth = 0;
    for (; *at; at++) {
        if (!depth && is_digit(*at) && at > text && at[-1] == ' ')
            break;
        depth += (*at == '(') - (*at == ')');
    }
    phrase->title_length = at - text - (*at != '\0');
    if (depth || !scan_memory(&at, phrase))
        return false;
    if (!*at)
        return true;

    struct decimal number = scan_decimal(&at);
    scan_blanks(&at);
    if (begins_with(at, "ms") || *at == 's')
        phrase->duration_ns = decimal_times(number, *at == 's' ? NS_PER_S : NS_PER_MS);
    return known(phrase->duration_ns) || (known(phrase->after_bytes) && !known(number.whole));
}
