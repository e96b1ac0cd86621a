#include "render/formats/json_writer.h"

#include "base/number.h"
#include "base/text.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

static void begin_value(struct json_writer *json, const char *key)
{
    if (json->separator)
        fputc(json->separator, json->stream);
    if (json->line_ends)
        fputc('\n', json->stream);
    json->separator = ',';
    json->line_ends = false;
    if (!key)
        return;
    fputc('"', json->stream);
    fputs(key, json->stream);
    fputs("\":", json->stream);
}

void json_put_raw(struct json_writer *json, const char *key, const char *value)
{
    begin_value(json, key);
    fputs(value, json->stream);
}

/* Takes over the reference to `value`. */
static void put_encoded(struct json_writer *json, const char *key, json_t *value, size_t flags)
{
    char *encoded = json_dumps(value, JSON_ENCODE_ANY | flags);
    json_decref(value);
    json->out_of_memory |= !encoded;
    begin_value(json, key);
    for (const char *at = encoded ? encoded : "null"; *at; at++) {
        if (*at == '<' && json->in_html)
            fputs("\\u003c", json->stream);
        else
            fputc(*at, json->stream);
    }
    free(encoded);
}

void json_put_integer(struct json_writer *json, const char *key, int64_t value)
{
    json_put_raw(json, key, known(value) ? format_integer(value).text : "null");
}

void json_put_boolean(struct json_writer *json, const char *key, int64_t value)
{
    json_put_raw(json, key, known(value) ? (value ? "true" : "false") : "null");
}

void json_put_real(struct json_writer *json, const char *key, double value, int digits)
{
    put_encoded(json, key, isfinite(value) ? json_real(value) : json_null(),
                JSON_REAL_PRECISION(digits));
}

static bool needs_no_escapes(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\' && *text != '<')
        text++;
    return !*text;
}

void json_put_text(struct json_writer *json, const char *key, const char *text)
{
    if (!text) {
        json_put_raw(json, key, "null");
    } else if (needs_no_escapes(text)) {
        json_put_raw(json, key, "\"");
        fputs(text, json->stream);
        fputc('"', json->stream);
    } else {
        char *valid = text_to_utf8(text);
        put_encoded(json, key, json_string_nocheck(valid), 0);
        free(valid);
    }
}

void json_put_breakdown(struct json_writer *json, const char *key, const struct breakdown *time)
{
    json_open(json, key, '{');
    json_put_integer(json, "wall_ns", time->wall_ns);
    for (int state = 0; state < STATE_COUNT; state++)
        json_put_integer(json, state_styles[state].key, time->state_ns[state]);
    json_close(json, '}');
}

void json_put_key(struct json_writer *json, const char *text)
{
    json_put_text(json, NULL, text);
    json->separator = ':';
}

void json_open(struct json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->stream);
    json->separator = '\0';
}

void json_close(struct json_writer *json, char bracket)
{
    fputc(bracket, json->stream);
    json->separator = ',';
}

void json_end_line(struct json_writer *json)
{
    json->line_ends = true;
}
