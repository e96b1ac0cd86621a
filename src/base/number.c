#include "base/number.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct figure not_available = {"n/a"};

int64_t number_scan(const char **cursor)
{
    const char *at = *cursor;
    while (*at == ' ' || *at == '\t') /* strspn would cost each new process two page faults. */
        at++;
    bool negative = *at == '-';
    at += negative;
    if (*at < '0' || *at > '9')
        return UNKNOWN;
    int64_t value = 0;
    bool overflow = false;
    for (; *at >= '0' && *at <= '9'; at++) {
        overflow |= __builtin_mul_overflow(value, 10, &value);
        overflow |= __builtin_add_overflow(value, *at - '0', &value);
    }
    *cursor = at;
    if (overflow)
        return UNKNOWN;
    return negative ? -value : value;
}

bool number_parse(const char *text, int64_t low, int64_t high, int64_t *value)
{
    int64_t scanned = number_scan(&text);
    if (!known(scanned) || *text || scanned < low || scanned > high)
        return false;
    *value = scanned;
    return true;
}

/* Any beginning of a unit's name will do. Without one, it is `bare_ns`. */
static int64_t scan_unit(const char **cursor, int64_t bare_ns)
{
    static const struct {
        char names[2][8];
        int64_t ns;
    } units[] = {
        {{"seconds", "secs"}, NS_PER_S},       {{"minutes", "mins"}, 60 * NS_PER_S},
        {{"hours", "hrs"}, 3600 * NS_PER_S},   {{"days", "d"}, 86400 * NS_PER_S},
        {{"weeks", "wks"}, 604800 * NS_PER_S}, {{"msecs", "ms"}, NS_PER_MS},
    };
    const char *name = *cursor + strspn(*cursor, " \t");
    size_t length = 0;
    while (isalpha((unsigned char)name[length]))
        length++;
    *cursor = name + length + strspn(name + length, " \t");

    for (size_t i = 0; length && i < COUNT_OF(units); i++) {
        if (strncasecmp(name, units[i].names[0], length) == 0 ||
            strncasecmp(name, units[i].names[1], length) == 0)
            return units[i].ns;
    }
    return length ? 0 : bare_ns;
}

int64_t number_scan_duration(const char **cursor, int64_t bare_ns)
{
    double ns = 0;
    const char *at = *cursor + strspn(*cursor, " \t");
    do {
        /* Not strtod, which follows the locale. */
        double amount = 0;
        double weight = 1;
        if (!isdigit((unsigned char)at[*at == '.']))
            return UNKNOWN;
        for (; isdigit((unsigned char)*at); at++)
            amount = amount * 10 + (*at - '0');
        for (at += *at == '.'; isdigit((unsigned char)*at); at++)
            amount += (*at - '0') * (weight /= 10);

        int64_t unit_ns = scan_unit(&at, *at ? 0 : bare_ns);
        ns += amount * (double)unit_ns;
        if (!unit_ns || ns >= (double)(INT64_MAX / 2))
            return UNKNOWN;
        bare_ns = 0;
    } while (isdigit((unsigned char)*at));
    *cursor = at;
    return (int64_t)(ns + 0.5);
}

bool number_parse_duration(const char *text, int64_t *ns)
{
    int64_t scanned_ns = number_scan_duration(&text, NS_PER_S);
    if (*text || scanned_ns <= 0)
        return false;
    *ns = scanned_ns;
    return true;
}

/* Either grouped or with decimals. */
static ALWAYS_INLINE struct figure format_digits(int64_t value, bool grouped, int decimals)
{
    if (!known(value))
        return not_available;
    uint64_t rest = value < 0 ? -value : value;
    int digits = 1;
    for (uint64_t higher = rest; higher >= 10; higher /= 10)
        digits++;
    digits = (int)max64(digits, decimals + 1);

    struct figure figure;
    char *at = figure.text + (value < 0) + digits + (decimals > 0) + grouped * (digits - 1) / 3;
    *at = '\0';
    for (int digit = 0; digit < digits; digit++, rest /= 10) {
        if (digit && digit == decimals)
            *--at = '.';
        else if (digit && grouped && digit % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + rest % 10);
    }
    if (value < 0)
        *--at = '-';
    return figure;
}

struct figure format_integer(int64_t value)
{
    return format_digits(value, false, 0);
}

struct figure format_count(int64_t count)
{
    return format_digits(count, true, 0);
}

struct figure format_decimal(double value, int decimals)
{
    decimals = (int)clamp64(decimals, 0, 9);
    for (int i = 0; i < decimals; i++)
        value *= 10;
    if (!(value > -9e18 && value < 9e18))
        return not_available;
    return format_digits((int64_t)(value + (value < 0 ? -0.5 : 0.5)), false, decimals);
}

static struct figure with_unit(struct figure figure, const char *unit)
{
    char *at = figure.text + strlen(figure.text);
    while (*unit && at < figure.text + sizeof(figure.text) - 1)
        *at++ = *unit++;
    *at = '\0';
    return figure;
}

/* Three significant digits, in the first of `units` that keeps the number under a thousand. */
static struct figure format_scaled(int64_t value, double step, const char *const *units)
{
    if (!known(value))
        return not_available;
    double size = (double)(value < 0 ? -value : value);
    int unit = 0;
    for (; size >= 999.5 && units[unit + 1]; unit++)
        size /= step;
    int decimals = unit ? (size < 99.95) + (size < 9.995) : 0;
    return with_unit(format_decimal(value < 0 ? -size : size, decimals), units[unit]);
}

struct figure format_duration(int64_t ns)
{
    static const char *const units[] = {" ns", " us", " ms", " s", NULL};
    return format_scaled(ns, 1000, units);
}

struct figure format_bytes(int64_t bytes)
{
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", NULL};
    return format_scaled(bytes, 1024, units);
}

struct figure format_share(int64_t part, int64_t whole)
{
    if (!known(part) || !known(whole) || whole <= 0)
        return not_available;
    return with_unit(format_decimal(100.0 * (double)part / (double)whole, 0), "%");
}
