/* Numbers to and from text, alike in every locale. */
#pragma once

#include "base/macros.h"

/* Skips blanks, reads a decimal integer and moves past it. UNKNOWN if none is there or fits. */
int64_t number_scan(const char **cursor);

/* Whether all of `text` is a decimal integer from `low` to `high`. */
bool number_parse(const char *text, int64_t low, int64_t high, int64_t *value);

/*
 * Moves past a length of time, such as "200ms", "1h30m" or "2 days", and gives it in nanoseconds or
 * as UNKNOWN. A number alone counts in `bare_ns`, or is refused if that is 0.
 */
int64_t number_scan_duration(const char **cursor, int64_t bare_ns);

/* Whether all of `text` is such a length above 0, or a number of seconds. */
bool number_parse_duration(const char *text, int64_t *ns);

/* Returned by value, so that `format_duration(ns).text` can be an argument of printf. */
struct figure {
    char text[32];
};

/* Each gives "n/a" for UNKNOWN. */
struct figure format_integer(int64_t value);              /* 1234567; uses no stdio */
struct figure format_count(int64_t count);                /* 1,234,567 */
struct figure format_duration(int64_t ns);                /* 1.23 ms */
struct figure format_bytes(int64_t bytes);                /* 12.4 MiB */
struct figure format_share(int64_t part, int64_t whole);  /* 38% */
struct figure format_decimal(double value, int decimals); /* 1.90; n/a for NaN */
