/* Texts as JSON strings, each quoted once however often it is written. A zeroed one is empty. */
#pragma once

#include "base/map.h"
#include "base/pool.h"

struct json_texts {
    struct map quoted;
    struct pool pool;
    bool out_of_memory;
};

/*
 * "null" for NULL. The result has no <, so it can stand inside an HTML script element.
 * Texts are known by their address, so they must stay as they are until json_texts_free.
 */
const char *json_texts_quote(struct json_texts *texts, const char *text);

/* False if memory ran out at some time. */
bool json_texts_free(struct json_texts *texts);
