#include "instruments/gc/printer.h"

#include "base/number.h"
#include "instruments/gc/logs/read.h"
#include "render/text/sections/collections.h"

#include <errno.h>
#include <stdio_ext.h>
#include <unistd.h>

static bool is_text(const struct output *output)
{
    return output->format == formats;
}

/* The command's own process goes unnamed for as long as it is the only one that collects. */
static void print_collection(void *context, const struct collection *collection, int64_t pid)
{
    struct gc_printer *printer = context;
    if (!is_text(printer->output))
        return;

    const struct target *target = &printer->session->target;
    printer->shows_pids |= !target->attached && known(pid) && pid != target->pid;
    char text[TRACE_TEXT_BYTES];
    size_t length =
        trace_format(text, collection, &printer->form, printer->shows_pids ? pid : UNKNOWN);

    /* The program writes to the same place, and must not land in the middle of a line. */
    FILE *stream = output_begin(printer->output);
    if (__fpending(stream) + length > PIPE_BUF)
        fflush(stream);
    fwrite(text, 1, length, stream);
    printer->has_printed = true;
}

struct collection_listener gc_printer_listener(struct gc_printer *printer)
{
    return (struct collection_listener){printer->form.level ? print_collection : NULL, printer};
}

void gc_printer_announce(void *context, const char *runtime)
{
    struct gc_printer *printer = context;
    if (is_text(printer->output))
        fprintf(output_begin(printer->output),
                "Attached to process %s (%s). Ctrl-C ends the trace.\n",
                format_integer(printer->session->target.pid).text, runtime);
}

static int attach(void *context, struct session *session, struct error *error)
{
    (void)error;
    ((struct gc_printer *)context)->session = session;
    return 0;
}

static int64_t flush_trace(void *context, struct session *session)
{
    (void)context;
    fflush(session->output->stream);
    return NEVER;
}

static void end_trace(void *context, struct session *session)
{
    (void)session;
    struct gc_printer *printer = context;
    if (printer->output->format == format_named("csv"))
        printer->output->view.table = "collections";
    if (printer->has_printed)
        fputc('\n', printer->output->stream);
}

struct instrument gc_printer_instrument(struct gc_printer *printer)
{
    return (struct instrument){
        .context = printer, .attach = attach, .poll = flush_trace, .collect = end_trace};
}

int gc_printer_read_logs(struct gc_printer *printer, char **paths, struct error *error)
{
    struct output *output = printer->output;
    struct profile profile = {0};
    output->inputs = paths;
    int result = output_open(output, stdout, getpid(), error);

    /* A log has no threads, of which these formats make their stacks. */
    if (result == 0 &&
        (output->format->render == render_folded || output->format->render == render_pprof))
        result =
            FAIL(error, EINVAL,
                 "--read gives no stacks for the format %s; use text, json, csv, html or trace",
                 output->format->name);
    if (result == 0)
        result = gc_read_logs(paths, printer->form.word_bytes, &profile, error);

    printer->has_printed = result == 0 && is_text(output) && printer->form.level;
    if (printer->has_printed)
        collections_print_trace(&profile, &printer->form, output_begin(output));
    if (result == 0)
        end_trace(printer, NULL);

    result = output_conclude(output, &profile, render_collection_summary, result, error);
    profile_free(&profile);
    return result;
}
