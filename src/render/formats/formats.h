/* The output formats. */
#pragma once

#include "render/view.h"

struct format {
    const char *name; /* NULL ends the table. */
    const char *extension;
    render_function *render;
};

#define FORMAT_NAMES "text, json or csv"

/* Text comes first. */
extern const struct format formats[];

/* NULL if there is none of that name. */
const struct format *format_named(const char *name);

/* By the longest extension that fits; else text. */
const struct format *format_for_path(const char *path);

render_function render_json;
render_function render_csv;
