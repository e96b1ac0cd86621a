/* What `sojourn doctor` has found, a line at a time. */
#pragma once

#include "base/check.h"
#include "render/formats/json_writer.h"

/* Each prints text on stdout if `json` is NULL. */
void findings_begin(struct json_writer *json);
void findings_add(struct json_writer *json, const char *name, struct finding finding);
void findings_end(struct json_writer *json);
