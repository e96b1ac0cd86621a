/* The model's values as Jansson's. Each returns a new reference, or NULL without memory. */
#pragma once

#include "model/breakdown.h"

#include <jansson.h>

/* Null for NULL. Bytes that are not UTF-8 become \xNN. */
json_t *json_of_text(const char *text);

/* Null for UNKNOWN. */
json_t *json_of_integer(int64_t value);

json_t *json_of_breakdown(const struct breakdown *time);
