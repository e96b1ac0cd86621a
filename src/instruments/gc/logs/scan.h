/* Reading a line from left to right. What does not match leaves the cursor where it was. */
#pragma once

#include "base/macros.h"

#include <string.h>

#define KIB (INT64_C(1) << 10)
#define MIB (INT64_C(1) << 20)
#define GIB (INT64_C(1) << 30)

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

static ALWAYS_INLINE bool scan_text(const char **cursor, const char *text)
{
    const char *at = *cursor;
    if (*text && *at != *text) /* Most lines fail here, where a literal's letter is an operand. */
        return false;
    for (; *text; text++, at++) {
        if (*at != *text)
            return false;
    }
    *cursor = at;
    return true;
}

static ALWAYS_INLINE bool begins_with(const char *line, const char *text)
{
    return scan_text(&line, text);
}

/* As strstr, and several times as quick on short lines if `text` begins with a rare character. */
static ALWAYS_INLINE const char *find_text(const char *line, const char *text)
{
    while ((line = strchr(line, *text)) && !begins_with(line, text))
        line++;
    return line;
}

static inline void scan_blanks(const char **cursor)
{
    while (**cursor == ' ' || **cursor == '\t')
        ++*cursor;
}

/* The same as scan_text, with any blanks around it. */
static ALWAYS_INLINE bool scan_word(const char **cursor, const char *text)
{
    const char *at = *cursor;
    scan_blanks(&at);
    if (!scan_text(&at, text))
        return false;
    scan_blanks(&at);
    *cursor = at;
    return true;
}

/* Digits alone. UNKNOWN if there are none, or too many. */
static inline int64_t scan_whole(const char **cursor)
{
    const char *at = *cursor;
    int64_t value = 0;
    for (unsigned digit; (digit = (unsigned char)*at - '0') < 10; at++) {
        if (UNLIKELY(value >= INT64_MAX / 10))
            return UNKNOWN;
        value = value * 10 + digit;
    }
    if (at == *cursor)
        return UNKNOWN;
    *cursor = at;
    return value;
}

/* A number whose unit is still to come. */
struct decimal {
    int64_t whole; /* UNKNOWN if there was no number. */
    int64_t fraction;
    int64_t scale;
};

/* Runtimes print with their locale's decimal mark, so a comma before a digit is one. */
static inline struct decimal scan_decimal(const char **cursor)
{
    struct decimal number = {scan_whole(cursor), 0, 1};
    const char *at = *cursor;
    if (!known(number.whole) || (*at != '.' && *at != ',') || !is_digit(at[1]))
        return number;
    for (at++; is_digit(*at); at++) {
        if (number.scale < NS_PER_S) {
            number.fraction = number.fraction * 10 + (*at - '0');
            number.scale *= 10;
        }
    }
    *cursor = at;
    return number;
}

/* UNKNOWN if it is so large that sums of a few might overflow. */
static inline int64_t decimal_times(struct decimal number, int64_t unit)
{
    int64_t value;
    if (!known(number.whole) || __builtin_mul_overflow(number.whole, unit, &value) ||
        value > INT64_MAX / 2)
        return UNKNOWN;
    if (!number.fraction)
        return value;
    return value + (int64_t)((double)number.fraction * (double)unit / (double)number.scale + 0.5);
}

static inline int64_t scan_scaled(const char **cursor, int64_t unit)
{
    return decimal_times(scan_decimal(cursor), unit);
}
