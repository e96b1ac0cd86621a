/* Users' text as a value of Jansson's. */
#pragma once

#include <jansson.h>

/* A new reference, or NULL without memory. Null for NULL. Bytes that are not UTF-8 become \xNN. */
json_t *json_of_text(const char *text);
