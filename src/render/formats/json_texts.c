#include "render/formats/json_texts.h"

#include "render/formats/json_value.h"

#include <stdlib.h>
#include <string.h>

static const char less_than[] = "\\u003c";

static const char *quote(struct pool *pool, const char *text)
{
    json_t *value = json_of_text(text);
    char *plain = json_dumps(value, JSON_ENCODE_ANY);
    json_decref(value);
    if (!plain)
        return NULL;
    size_t size = 1;
    for (const char *at = plain; *at; at++)
        size += *at == '<' ? strlen(less_than) : 1;
    char *quoted = pool_allocate(pool, size);
    char *end = quoted;
    for (const char *at = plain; quoted && *at; at++) {
        if (*at == '<')
            end = stpcpy(end, less_than);
        else
            *end++ = *at;
    }
    free(plain);
    return quoted;
}

const char *json_texts_quote(struct json_texts *texts, const char *text)
{
    if (!text)
        return "null";
    int64_t *place = map_at(&texts->quoted, (uintptr_t)text, 0);
    if (place && !known(*place))
        *place = (intptr_t)quote(&texts->pool, text);
    if (place && *place)
        return (const char *)(intptr_t)*place;
    texts->out_of_memory = true;
    return "null";
}

bool json_texts_free(struct json_texts *texts)
{
    map_free(&texts->quoted);
    pool_free(&texts->pool);
    return !texts->out_of_memory;
}
