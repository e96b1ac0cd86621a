#include "meter/timestamp.h"

#include "base/number.h"

#include <string.h>
#include <time.h>

enum {
    MS_PER_S = 1000,
    FIRST_YEAR = 70, /* As struct tm counts. A year like 26 is a mistake. */
};

#define LATEST_S INT64_C(100000000000)

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool take_word(const char **cursor, const char *word)
{
    bool found = strncasecmp(*cursor, word, strlen(word)) == 0;
    *cursor = found ? skip_blanks(*cursor + strlen(word)) : *cursor;
    return found;
}

static bool take_format(const char **cursor, const char *format, struct tm *date)
{
    struct tm changed = *date;
    const char *end = strptime(*cursor, format, &changed);
    if (end) {
        *date = changed;
        *cursor = skip_blanks(end);
    }
    return end;
}

static bool take_day(const char **cursor, struct tm *date)
{
    if (take_word(cursor, "yesterday")) {
        date->tm_mday--;
        return true;
    }
    if (take_word(cursor, "today"))
        return true;

    const char *rest = *cursor;
    struct tm typed = *date;
    if (!take_format(&rest, "%Y-%m-%d", &typed) && !take_format(&rest, "%Y/%m/%d", &typed))
        return false;

    struct tm real = typed;
    timegm(&real); /* Turns February 30 into March. */
    if (real.tm_mday != typed.tm_mday || typed.tm_year < FIRST_YEAR)
        return false;

    take_word(&rest, "T");
    *cursor = rest;
    *date = typed;
    return true;
}

static int64_t parse_date(const char *text, int64_t now_ms)
{
    time_t now = now_ms / MS_PER_S;
    struct tm date;
    localtime_r(&now, &date);
    date.tm_hour = date.tm_min = date.tm_sec = 0;
    bool has_day = take_day(&text, &date);
    bool has_time = take_format(&text, "%H:%M:%S", &date) || take_format(&text, "%H:%M", &date);
    if (has_time && *text == '.')
        text = skip_blanks(text + 1 + strspn(text + 1, "0123456789"));
    date.tm_gmtoff = 0;
    bool has_zone = take_word(&text, "UTC") || take_format(&text, "%z", &date);
    if (*text || (!has_day && !has_time))
        return UNKNOWN;

    int64_t offset_s = date.tm_gmtoff;
    date.tm_isdst = -1;
    return (has_zone ? timegm(&date) - offset_s : mktime(&date)) * MS_PER_S;
}

int64_t timestamp_parse(const char *text, int64_t now_ms)
{
    text = skip_blanks(text);
    int64_t seconds;
    if (*text == '@')
        return number_parse(text + 1, 0, LATEST_S, &seconds) ? seconds * MS_PER_S : UNKNOWN;

    const char *rest = text;
    if (take_word(&rest, "now"))
        return *rest ? UNKNOWN : now_ms;
    rest += *rest == '-';
    int64_t ago_ns = number_scan_duration(&rest, 0);
    take_word(&rest, "ago");
    return known(ago_ns) && !*rest ? now_ms - ago_ns / NS_PER_MS : parse_date(text, now_ms);
}
