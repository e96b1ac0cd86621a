/* The trace of `sojourn gc`: a line for each collection, in the output before the summary. */
#pragma once

#include "render/text/trace.h"
#include "session/session.h"

/* Set the first two, and zero the rest. */
struct gc_printer {
    struct output *output;
    struct trace_form form;

    const struct session *session;
    bool has_printed;
    bool shows_pids;
};

/* For the instruments that find collections. It hears nothing at level 0. */
struct collection_listener gc_printer_listener(struct gc_printer *printer);

/* The `on_attached` of a gc_attachment with that listener. */
void gc_printer_announce(void *context, const char *runtime);

/* List it after the instruments that have its listener. */
struct instrument gc_printer_instrument(struct gc_printer *printer);

/* Instead of a session: prints the trace and the summary of logs, whose paths end with NULL. */
int gc_printer_read_logs(struct gc_printer *printer, char **paths, struct error *error);
