/* Garbage collections as text. */
#pragma once

#include "render/text/trace.h"
#include "render/view.h"

/* The trace of every collection, with pids if they come from several processes. */
void collections_print_trace(const struct profile *profile, const struct trace_form *form,
                             FILE *stream);

/* What `sojourn gc` ends with: the summary, then drops and warnings. */
render_function render_collection_summary;
