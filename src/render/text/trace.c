#include "render/text/trace.h"

#include "base/number.h"

enum {
    USUAL_WORD_BYTES = 8,
    CAUSE_LETTERS = 4
};

struct line {
    char *at;
    const char *end;
    const struct trace_form *form;
};

static const struct figure not_given = {"?"};

static void put(struct line *line, const char *text)
{
    while (*text && line->at < line->end)
        *line->at++ = *text++;
}

/* A recording may hold anything, and the line must keep its shape. */
static void put_letters(struct line *line, const char *text, int count)
{
    for (int i = 0; i < count; i++) {
        bool letter = text && *text > ' ' && *text <= '~';
        put(line, (char[]){(char)(letter ? *text++ : '?'), '\0'});
    }
}

/* In the classic form sizes become words before they are added, so that the sums are exact. */
static int64_t in_units(const struct line *line, int64_t bytes)
{
    int64_t word_bytes = line->form->word_bytes ? line->form->word_bytes : USUAL_WORD_BYTES;
    return known(bytes) && line->form->classic ? bytes / word_bytes : bytes;
}

static void put_size(struct line *line, const char *lead, int64_t units)
{
    put(line, lead);
    if (!known(units))
        put(line, not_given.text);
    else
        put(line, (line->form->classic ? format_integer(units) : format_bytes(units)).text);
}

static struct figure time_of(const struct collection *collection, bool classic)
{
    int64_t ns = collection->pause_ns;
    if (classic)
        ns = known_or(collection->cpu_ns, ns);
    if (!known(ns))
        return not_given;
    return classic ? format_decimal((double)ns / (double)NS_PER_S, 2) : format_duration(ns);
}

static void put_memory(struct line *line, const struct collection *collection)
{
    int64_t used = in_units(line, collection->used_bytes);
    int64_t unused = in_units(line, collection->free_bytes);
    int64_t stack = in_units(line, collection->stack_bytes);
    int64_t total = in_units(line, collection->total_bytes);
    if (known(used) && known(unused) && known(total))
        total = add_known(add_known(used, unused), stack);
    put_size(line, ", MEM: used ", used);
    put_size(line, " + free ", unused);
    put_size(line, " + stack ", stack);
    put_size(line, " = ", total);
}

static void put_stacks(struct line *line, const struct collection *collection)
{
    if (known(collection->callstack_bytes)) {
        put_size(line, ";;;            CALLSTACK: ", in_units(line, collection->callstack_bytes));
        put(line, "\n");
    }
    if (!known(collection->trail_bytes))
        return;
    int64_t trail = in_units(line, collection->trail_bytes);
    int64_t unused = in_units(line, collection->trail_free_bytes);
    int64_t continuation = in_units(line, collection->continuation_bytes);
    put_size(line, ";;;            PROLOG: trail ", trail);
    put_size(line, " + free ", unused);
    put_size(line, " + contn ", continuation);
    put_size(line, " = ",
             known(unused) ? add_known(add_known(trail, unused), continuation) : UNKNOWN);
    put(line, "\n");
}

size_t trace_format(char text[TRACE_TEXT_BYTES], const struct collection *collection,
                    const struct trace_form *form, int64_t pid)
{
    struct line line = {text, text + TRACE_TEXT_BYTES - 1, form};
    if (form->level >= 1) {
        put(&line, ";;; GC-");
        put_letters(&line, collection->cause, CAUSE_LETTERS);
        put(&line, "(");
        put_letters(&line, collection->algorithm, 1);
        put(&line, ") TIME: ");
        put(&line, time_of(collection, form->classic).text);
        put_memory(&line, collection);
        if (known(pid) && !form->classic) {
            put(&line, ", PID: ");
            put(&line, format_integer(pid).text);
        }
        put(&line, "\n");
    }

    if (form->level >= 2)
        put_stacks(&line, collection);
    *line.at = '\0';
    return (size_t)(line.at - text);
}
