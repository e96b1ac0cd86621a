/*
 * Each list is written as its field names and then rows of bare values, which is a third the size
 * of objects. Regions are summed as in the text report, and references lead to those sums.
 */
#include "render/formats/html_data.h"

#include "base/number.h"
#include "model/flame.h"
#include "model/losses.h"
#include "render/formats/json_texts.h"

#include <errno.h>
#include <math.h>

struct writer {
    const struct profile *profile;
    const struct groups *groups;
    FILE *stream;
    struct json_texts texts;
    char separator; /* What comes before the next value. */
};

static void put(struct writer *writer, const char *json)
{
    if (writer->separator)
        fputc(writer->separator, writer->stream);
    fputs(json, writer->stream);
    writer->separator = ',';
}

static void open_array(struct writer *writer)
{
    put(writer, "[");
    writer->separator = '\0';
}

static void close_array(struct writer *writer)
{
    fputc(']', writer->stream);
    writer->separator = ',';
}

static void put_integer(struct writer *writer, int64_t value)
{
    put(writer, known(value) ? format_integer(value).text : "null");
}

static void put_real(struct writer *writer, double value)
{
    struct figure figure = {"null"};
    if (isfinite(value))
        snprintf(figure.text, sizeof(figure.text), "%.6g", value);
    put(writer, figure.text);
}

static void put_text(struct writer *writer, const char *text)
{
    put(writer, json_texts_quote(&writer->texts, text));
}

static void put_breakdown(struct writer *writer, const struct breakdown *time)
{
    open_array(writer);
    put_integer(writer, time->wall_ns);
    for (int state = 0; state < STATE_COUNT; state++)
        put_integer(writer, time->state_ns[state]);
    close_array(writer);
}

static void put_histogram(struct writer *writer, const struct histogram *histogram)
{
    open_array(writer);
    for (uint32_t i = 0; i < histogram->count; i++) {
        put_integer(writer, histogram->points[i].ns);
        put_integer(writer, histogram->points[i].count);
    }
    close_array(writer);
}

/* With `summed`, the record's references to regions already lead to the sums. */
static void put_record(struct writer *writer, const void *record, const struct field *fields,
                       bool summed)
{
    open_array(writer);
    for (const struct field *field = fields; field->name; field++) {
        if (field->type == FIELD_TEXT || field->type == FIELD_LINES)
            put_text(writer, FIELD_IN(record, field, const char *));
        else if (field->type == FIELD_BREAKDOWN)
            put_breakdown(writer, &FIELD_IN(record, field, struct breakdown));
        else if (field->type == FIELD_HISTOGRAM)
            put_histogram(writer, &FIELD_IN(record, field, struct histogram));
        else if (field->type == FIELD_REAL)
            put_real(writer, FIELD_IN(record, field, double));
        else if (field->type == FIELD_REFERENCE && field->target == LIST_regions && !summed &&
                 !field_is_null(record, field))
            put_integer(writer, writer->groups->region_group_of[FIELD_IN(record, field, int64_t)]);
        else
            put_integer(writer, FIELD_IN(record, field, int64_t));
    }
    close_array(writer);
}

/* Opens a list; its rows and close_array follow. */
static void open_list(struct writer *writer, const char *name)
{
    put_text(writer, name);
    writer->separator = ':';
    open_array(writer);
}

static void put_records(struct writer *writer, const char *name, const struct field *fields,
                        const void *records, size_t count, size_t size)
{
    open_list(writer, name);
    open_array(writer);
    for (const struct field *field = fields; field->name; field++)
        put_text(writer, field->name);
    close_array(writer);
    for (size_t i = 0; i < count; i++)
        put_record(writer, (const char *)records + i * size, fields,
                   fields == region_schema.fields);
    close_array(writer);
    fputc('\n', writer->stream);
}

#define PUT_ARRAY(writer, name, fields, array) \
    put_records(writer, name, fields, (array).items, (array).count, sizeof(*(array).items))

static void put_groups(struct writer *writer)
{
    const struct groups *groups = writer->groups;
    static const struct field program_fields[] = {
        FIELD(program_group, name, TEXT), FIELD(program_group, time, BREAKDOWN), {0}};
    PUT_ARRAY(writer, "programs", program_fields, groups->programs);
    PUT_ARRAY(writer, "regions", region_schema.fields, groups->regions);
    open_list(writer, "thread_groups");
    put(writer, "[\"program\",\"name\",\"count\",\"main\",\"estimated\",\"time\"]");
    FOR_EACH(group, &groups->threads) {
        open_array(writer);
        put_integer(writer, group->program);
        put_text(writer, group->name);
        put_integer(writer, group->count);
        put_integer(writer, group->main);
        put_integer(writer, group->estimated);
        put_breakdown(writer, &group->time);
        close_array(writer);
    }
    close_array(writer);
    open_list(writer, "shares");
    put(writer, "[\"region\",\"thread\",\"time\"]");
    for (size_t i = 0; i < writer->profile->regions.count; i++) {
        const struct region *region = &writer->profile->regions.items[i];
        if (region_is_unused(region))
            continue;
        open_array(writer);
        put_integer(writer, groups->region_group_of[i]);
        put_integer(writer, region->thread);
        put_breakdown(writer, &region->time);
        close_array(writer);
    }
    close_array(writer);
}

static void put_flames(struct writer *writer, struct flame *flames)
{
    static const char *const names[FLAME_SOURCE_COUNT] = {"region_frames", "sample_frames",
                                                          "lock_frames"};
    static const struct field fields[] = {
        FIELD(flame_frame, parent, INTEGER),      FIELD(flame_frame, name, TEXT),
        FIELD(flame_frame, own, BREAKDOWN),       FIELD(flame_frame, count, INTEGER),
        FIELD(flame_frame, is_function, BOOLEAN), {0}};
    for (int source = 0; source < FLAME_SOURCE_COUNT; source++) {
        writer->texts.out_of_memory |= !flame_build(&flames[source], writer->groups, source);
        PUT_ARRAY(writer, names[source], fields, flames[source].frames);
    }
}

static void put_losses(struct writer *writer, const struct losses *losses)
{
    open_list(writer, "losses");
    put(writer, "[\"ns\",\"state\",\"text\"]");
    for (size_t i = 0; i < losses->count; i++) {
        open_array(writer);
        put_integer(writer, losses->items[i].ns);
        put_text(writer, state_styles[losses->items[i].state].name);
        put_text(writer, losses->items[i].text);
        close_array(writer);
    }
    close_array(writer);
}

/* The first is beside meter_entries, row for row. */
static void put_meter_levels(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    open_list(writer, "meter_entry_levels");
    put(writer, "[\"level\",\"coverage\"]");
    FOR_EACH(entry, &profile->meter_entries) {
        open_array(writer);
        put_real(writer, meter_read(entry).level);
        put_real(writer, meter_read(entry).coverage);
        close_array(writer);
    }
    close_array(writer);
    open_list(writer, "meter_step_levels");
    put(writer, "[\"entry\",\"start_ns\",\"end_ns\",\"level\"]");
    FOR_EACH(step, &profile->meter_steps) {
        open_array(writer);
        put_integer(writer, step->entry);
        put_integer(writer, step->start_ns);
        put_integer(writer, step->end_ns);
        put_real(writer, meter_step_level(&profile->meter_entries.items[step->entry], step));
        close_array(writer);
    }
    close_array(writer);
}

static void put_lists(struct writer *writer)
{
    for (int list = 0; list < LIST_COUNT; list++) {
        const struct list_type *type = &list_types[list];
        size_t count = profile_count(writer->profile, list);
        if (list != LIST_regions && list != LIST_rank_regions && list != LIST_samples &&
            list != LIST_meter_steps)
            put_records(writer, type->name, type->schema->fields,
                        count ? profile_record(writer->profile, list, 0) : NULL, count,
                        type->record_size);
    }
}

int render_html_data(const struct profile *profile, const struct view *view, FILE *stream,
                     struct error *error)
{
    struct groups groups;
    struct groups whole = {0};
    struct flame flames[FLAME_SOURCE_COUNT] = {0};
    struct losses losses;
    struct writer writer = {profile, &groups, stream};
    bool built = groups_build(&groups, profile, false) &&
                 (!view->unfiltered || groups_build(&whole, view->unfiltered, false));
    if (built) {
        losses_find(&losses, view->unfiltered ? &whole : &groups);
        fputc('{', stream);
        put_losses(&writer, &losses);
        put_groups(&writer);
        put_flames(&writer, flames);
        put_meter_levels(&writer);
        put_lists(&writer);
        fputc('}', stream);
    }
    built &= json_texts_free(&writer.texts);
    for (int source = 0; source < FLAME_SOURCE_COUNT; source++)
        flame_free(&flames[source]);
    groups_free(&groups);
    groups_free(&whole);
    return built ? 0 : FAIL(error, ENOMEM, "out of memory while writing the page");
}
