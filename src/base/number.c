#include "base/number.h"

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

bool number_parse_duration(const char *text, int64_t *ns)
{
    static const struct {
        char name[4];
        int64_t ns;
    } units[] = {{"", NS_PER_S},         {"ms", NS_PER_MS},      {"s", NS_PER_S},
                 {"m", 60 * NS_PER_S},   {"min", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S},
                 {"d", 86400 * NS_PER_S}};

    /* Not strtod, which follows the locale. */
    double value = 0;
    double weight = 1;
    for (; *text >= '0' && *text <= '9'; text++)
        value = value * 10 + (*text - '0');
    for (text += *text == '.'; *text >= '0' && *text <= '9'; text++)
        value += (*text - '0') * (weight /= 10);

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double exact = value * (double)units[i].ns;
        if (strcmp(text, units[i].name) == 0 && exact >= 1 && exact < (double)(INT64_MAX / 2)) {
            *ns = (int64_t)(exact + 0.5);
            return true;
        }
    }
    return false;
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
