/* The output formats. */
#pragma once

#include "render/view.h"

struct format {
    const char *name; /* NULL ends the table. */
    const char *extension;
    render_function *render;
};

#define FORMAT_NAMES "text, json, csv, html, trace, pprof or folded"

/* A table of CSV that is no list of the profile. */
#define FUNCTIONS_TABLE "functions"

/* Text comes first. A format has a row for each of its extensions. */
extern const struct format formats[];

/* NULL if there is none of that name. */
const struct format *format_named(const char *name);

/* By the longest extension that fits; else text. */
const struct format *format_for_path(const char *path);

render_function render_json;
render_function render_csv;
render_function render_html;
render_function render_trace;
render_function render_pprof;
render_function render_folded;
