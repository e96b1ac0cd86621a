/* The report as text. */
#pragma once

#include "render/view.h"

render_function render_text;

/* The part of it that lists drops and warnings, for commands with a text of their own. */
void report_print_notices(const struct profile *profile, const struct view *view, FILE *stream);

/* Only the meter's tables, under a heading that says when they are from. */
render_function render_meter_text;

/* The same for a window of history, with a row for each step. */
render_function render_meter_steps;
