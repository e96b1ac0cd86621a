/* CSV as in RFC 4180, with a title row. A figure that was not measured is an empty cell. */
#include "render/formats/formats.h"

#include "analysis/functions.h"
#include "base/number.h"
#include "base/text.h"
#include "model/ops/arrange.h"

#include <errno.h>
#include <math.h>
#include <string.h>

struct writer {
    const struct profile *profile;
    FILE *stream;
    bool in_row;
};

static void write_plain(struct writer *writer, const char *text)
{
    if (writer->in_row)
        fputc(',', writer->stream);
    fputs(text, writer->stream);
    writer->in_row = true;
}

static void end_row(struct writer *writer)
{
    fputc('\n', writer->stream);
    writer->in_row = false;
}

static void write_integer(struct writer *writer, int64_t value)
{
    write_plain(writer, known(value) ? format_integer(value).text : "");
}

static void write_text(struct writer *writer, const char *text)
{
    write_plain(writer, "");
    if (!text || !*text)
        return;
    /* A spreadsheet would run these as a formula; the apostrophe makes it show them. */
    char first = text[strspn(text, " \t\r\n")];
    bool formula = (first && strchr("=+-@", first)) || strchr("\t\r", text[0]);
    fputs(formula ? "\"'" : "\"", writer->stream);
    while (*text) {
        uint32_t character = 0;
        size_t length = text_decode(text, &character);
        bool control = (character < ' ' && !strchr("\t\r\n", *text)) ||
                       (character >= 0x7f && character < 0xa0);
        if (!length || control) {
            fprintf(writer->stream, "\\x%02x", (unsigned char)*text++);
            continue;
        }
        if (character == '"')
            fputc('"', writer->stream);
        text += fwrite(text, 1, length, writer->stream) ? length : strlen(text);
    }
    fputc('"', writer->stream);
}

static void write_path(struct writer *writer, int64_t region)
{
    char *label = profile_region_label(writer->profile, region);
    write_text(writer, label);
    free(label);
}

static bool is_listed(const struct field *field)
{
    return !(field->flags & FIELD_UNLISTED) && field->type != FIELD_HISTOGRAM;
}

static void write_titles(struct writer *writer, const struct field *fields)
{
    for (const struct field *field = fields; *field->name; field++) {
        if (!is_listed(field))
            continue;
        write_plain(writer, field->type == FIELD_BREAKDOWN ? "wall_ns" : field->name);
        for (int state = 0; field->type == FIELD_BREAKDOWN && state < STATE_COUNT; state++)
            write_plain(writer, state_styles[state].key);
    }
    end_row(writer);
}

static void write_field(struct writer *writer, const void *record, const struct field *field)
{
    if (field->type == FIELD_TEXT || field->type == FIELD_LINES) {
        write_text(writer, FIELD_IN(record, field, const char *));
    } else if (field->type == FIELD_BREAKDOWN) {
        const struct breakdown *time = &FIELD_IN(record, field, struct breakdown);
        write_integer(writer, time->wall_ns);
        for (int state = 0; state < STATE_COUNT; state++)
            write_integer(writer, time->state_ns[state]);
    } else if (field->type == FIELD_REAL) {
        write_plain(writer, "");
        if (isfinite(FIELD_IN(record, field, double)))
            fprintf(writer->stream, "%.15g", FIELD_IN(record, field, double));
    } else if (field->type == FIELD_REFERENCE && field->target == LIST_regions) {
        write_path(writer, FIELD_IN(record, field, int64_t));
    } else if (field->type == FIELD_REFERENCE && field->target == LIST_stacks &&
               strcmp(field->name, "caller") != 0) {
        char *lines = stack_lines(writer->profile, FIELD_IN(record, field, int64_t),
                                  field->flags & FIELD_CALL_SITES);
        write_text(writer, lines);
        free(lines);
    } else {
        write_integer(writer, FIELD_IN(record, field, int64_t));
    }
}

static void write_record(struct writer *writer, const void *record, const struct field *fields)
{
    for (const struct field *field = fields; *field->name; field++) {
        if (is_listed(field))
            write_field(writer, record, field);
    }
    end_row(writer);
}

static void write_list(struct writer *writer, enum list list)
{
    const struct field *fields = list_types[list].fields;
    write_plain(writer, list == LIST_regions ? "path" : "id");
    write_titles(writer, fields);
    for (size_t i = 0; i < profile_count(writer->profile, list); i++) {
        if (list == LIST_regions)
            write_path(writer, (int64_t)i);
        else
            write_integer(writer, (int64_t)i);
        write_record(writer, profile_record(writer->profile, list, i), fields);
    }
}

static void write_time_row(struct writer *writer, const struct region *region, int64_t index)
{
    const struct thread *thread = &writer->profile->threads.items[region->thread];
    const struct process *process = &writer->profile->processes.items[thread->process];
    write_plain(writer, known(index) ? "region" : "thread");
    write_integer(writer, thread->process);
    write_integer(writer, process->pid);
    write_integer(writer, process->rank);
    write_text(writer, process->name);
    write_integer(writer, thread->tid);
    write_text(writer, thread->name);
    write_path(writer, index);
    write_record(writer, region, region_fields + 1);
}

/* A row for each thread, then one for each of its regions. */
static int write_times(struct writer *writer, struct error *error)
{
    const struct profile *profile = writer->profile;
    struct children regions;
    if (!children_index(&regions, profile, LIST_regions, region_fields))
        return FAIL(error, ENOMEM, "out of memory while writing CSV");
    write_plain(writer, "kind,process,pid,rank,program,tid,thread,path");
    write_titles(writer, region_fields + 1);
    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        struct region whole;
        record_clear(LIST_regions, &whole);
        whole.thread = (int64_t)thread;
        whole.time = profile->threads.items[thread].time;
        whole.estimated = profile->threads.items[thread].estimated;
        write_time_row(writer, &whole, UNKNOWN);
        for (int64_t i = regions.first[thread]; known(i); i = regions.next[i])
            write_time_row(writer, &profile->regions.items[i], i);
    }
    children_free(&regions);
    return 0;
}

/* A row for each step of each entry, or for each entry if there are no steps. */
static int write_meter(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    bool steps = profile->meter_steps.count;
    write_plain(writer, steps ? "cpu,name,mode,started_unix_ns" : "cpu");
    write_titles(writer, (steps ? meter_step_fields : meter_entry_fields) + 1);
    for (size_t i = 0; i < (steps ? profile->meter_steps.count : profile->meter_entries.count);
         i++) {
        const struct meter_step *step = steps ? &profile->meter_steps.items[i] : NULL;
        const struct meter_entry *entry =
            &profile->meter_entries.items[step ? (size_t)step->entry : i];
        write_integer(writer, profile->meter.items[entry->meter].cpu);
        if (!step) {
            write_record(writer, entry, meter_entry_fields + 1);
            continue;
        }
        write_text(writer, entry->name);
        write_text(writer, entry->mode);
        write_integer(writer, add_known(profile_started_unix_ns(profile), step->start_ns));
        write_record(writer, step, meter_step_fields + 1);
    }
    return 0;
}

static int write_functions(struct writer *writer, const struct view *view, struct error *error)
{
    static const struct field fields[] = {FIELD(function_time, function, TEXT),
                                          FIELD(function_time, module, TEXT),
                                          FIELD(function_time, total_ns, INTEGER),
                                          FIELD(function_time, self_ns, INTEGER),
                                          FIELD(function_time, state, TEXT),
                                          FIELD(function_time, cause, TEXT),
                                          {""}};
    struct functions functions;
    bool built =
        functions_build(&functions, writer->profile, view_shows_idle(view, writer->profile), NULL);
    write_titles(writer, fields);
    for (size_t i = 0; built && i < functions.each.count; i++) {
        const struct function_time *function = &functions.each.items[functions.order[i]];
        if (function->total_ns)
            write_record(writer, function, fields);
    }
    functions_free(&functions);
    return built ? 0 : FAIL(error, ENOMEM, "out of memory while writing CSV");
}

/* What a recording without threads is about, such as one of `stat` or of a GC log. */
static enum list usual_list(const struct profile *profile)
{
    static const enum list lists[] = {LIST_collections, LIST_counters, LIST_locks, LIST_samples};
    for (size_t i = 0; !profile->threads.count && i < COUNT_OF(lists); i++) {
        if (profile_count(profile, lists[i]))
            return lists[i];
    }
    return LIST_COUNT;
}

int render_csv(const struct profile *profile, const struct view *view, FILE *stream,
               struct error *error)
{
    struct writer writer = {.profile = profile, .stream = stream};
    if (view->table && strcmp(view->table, FUNCTIONS_TABLE) == 0)
        return write_functions(&writer, view, error);
    if (!view->table && profile->meter.count && !profile->threads.count)
        return write_meter(&writer);
    enum list list = view->table ? list_named(view->table) : usual_list(profile);
    if (!view->table && view->selects_samples)
        list = profile_has_wall_samples(profile) ? LIST_wall_samples : LIST_samples;
    if (list == LIST_COUNT && !view->table)
        return write_times(&writer, error);
    if (list == LIST_COUNT)
        return FAIL(error, EINVAL, "there is no table '%s'", view->table);
    write_list(&writer, list);
    return 0;
}
