/* JSON, written a value at a time: a tree of a whole profile would take gigabytes. */
#pragma once

#include "model/records/breakdown.h"

#include <stdio.h>

/* Set `stream`, and `in_html` if so, and zero the rest. */
struct json_writer {
    FILE *stream;
    bool in_html; /* No < is written, so the text can stand inside a script element. */
    char separator;
    bool line_ends;
    bool out_of_memory;
};

/*
 * A `key` is the caller's own word, which needs no escaping. It is NULL in an array, and after
 * json_put_key. NULL, UNKNOWN and NaN are written as null.
 */
void json_put_integer(struct json_writer *json, const char *key, int64_t value);
void json_put_boolean(struct json_writer *json, const char *key, int64_t value);
void json_put_real(struct json_writer *json, const char *key, double value, int digits);
void json_put_text(struct json_writer *json, const char *key, const char *text);
void json_put_breakdown(struct json_writer *json, const char *key, const struct breakdown *time);

/* `value` is JSON already. */
void json_put_raw(struct json_writer *json, const char *key, const char *value);

/* A key that is a user's text. */
void json_put_key(struct json_writer *json, const char *text);

void json_open(struct json_writer *json, const char *key, char bracket);
void json_close(struct json_writer *json, char bracket);

/* The next value begins a line. */
void json_end_line(struct json_writer *json);
