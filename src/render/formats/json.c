/* The profile as JSON, in the shape that its lists' descriptions give. */
#include "render/formats/formats.h"

#include "analysis/causes.h"
#include "model/ops/arrange.h"
#include "render/formats/json_writer.h"
#include "render/text/sections/bottlenecks.h"

#include <errno.h>
#include <string.h>

enum {
    JSON_SCHEMA = 1,
    REAL_DIGITS = 15,
};

enum shape {
    SHAPE_OBJECTS, /* A list of objects. */
    SHAPE_VALUES,  /* A list of each record's first field. */
    SHAPE_MAP,     /* An object, from the first field after the owner to the second. */
    SHAPE_HIDDEN,
};

/* The lists that are not objects under their own name. */
static const struct {
    enum shape shape;
    const char *key;
} forms[LIST_COUNT] = {
    [LIST_frames] = {SHAPE_HIDDEN},
    [LIST_stacks] = {SHAPE_HIDDEN},
    [LIST_region_counters] = {SHAPE_MAP, "counters"},
    [LIST_rank_regions] = {SHAPE_HIDDEN},
    [LIST_allocation] = {SHAPE_MAP},
    [LIST_unselected_times] = {SHAPE_HIDDEN},
    [LIST_meter_entries] = {SHAPE_OBJECTS, "entries"},
    [LIST_meter_steps] = {SHAPE_OBJECTS, "steps"},
    [LIST_warnings] = {SHAPE_VALUES},
};

struct writer {
    const struct profile *profile;
    struct json_writer json;
    struct children owned[LIST_COUNT]; /* For the lists whose records have an owner. */
    struct cause_tables causes;
    struct pool pool;
};

static const struct field *owner_field(enum list list)
{
    const struct field *first = list_types[list].fields;
    return first->flags & FIELD_OWNER ? first : NULL;
}

static void write_path(struct writer *writer, const char *key, int64_t region)
{
    const char *names[REGION_DEPTH_LIMIT];
    size_t depth = profile_region_path(writer->profile, region, names);
    json_open(&writer->json, key, '[');
    for (size_t i = 0; i < depth; i++)
        json_put_text(&writer->json, NULL, names[i]);
    json_close(&writer->json, ']');
}

static void write_lines(struct json_writer *json, const char *key, const char *lines)
{
    char *copy = strdup(lines);
    json->out_of_memory |= !copy;
    json_open(json, key, '[');
    for (char *rest = copy; rest && *rest;)
        json_put_text(json, NULL, strsep(&rest, "\n"));
    json_close(json, ']');
    free(copy);
}

static void write_stack(struct writer *writer, const char *key, int64_t stack, bool call_sites)
{
    const struct profile *profile = writer->profile;
    if (call_sites && !known(stack)) {
        json_put_raw(&writer->json, key, "null");
        return;
    }

    json_open(&writer->json, key, '[');
    for (; known(stack); stack = stack_caller(profile, stack)) {
        const struct frame *frame = stack_frame(profile, stack);
        const char *text = call_sites ? call_site_text(&writer->pool, frame) : frame->function;
        writer->json.out_of_memory |= !text;
        json_put_text(&writer->json, NULL, text);
    }
    json_close(&writer->json, ']');
}

static void write_histogram(struct json_writer *json, const char *key,
                            const struct histogram *histogram)
{
    json_open(json, key, '[');
    for (uint32_t i = 0; i < histogram->count; i++) {
        json_open(json, NULL, '[');
        json_put_integer(json, NULL, histogram->points[i].ns);
        json_put_integer(json, NULL, histogram->points[i].count);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static void write_field(struct writer *writer, const char *key, const void *record,
                        const struct field *field)
{
    struct json_writer *json = &writer->json;
    if (field->type == FIELD_BREAKDOWN)
        json_put_breakdown(json, key, &FIELD_IN(record, field, struct breakdown));
    else if (field->type == FIELD_HISTOGRAM)
        write_histogram(json, key, &FIELD_IN(record, field, struct histogram));
    else if (field->type == FIELD_REFERENCE && field->target == LIST_stacks)
        write_stack(writer, key, FIELD_IN(record, field, int64_t), field->flags & FIELD_CALL_SITES);
    else if (field_is_null(record, field))
        json_put_raw(json, key, "null");
    else if (field->type == FIELD_TEXT)
        json_put_text(json, key, FIELD_IN(record, field, const char *));
    else if (field->type == FIELD_LINES)
        write_lines(json, key, FIELD_IN(record, field, const char *));
    else if (field->type == FIELD_REAL)
        json_put_real(json, key, FIELD_IN(record, field, double), REAL_DIGITS);
    else if (field->type == FIELD_REFERENCE && field->target == LIST_regions)
        write_path(writer, key, FIELD_IN(record, field, int64_t));
    else if (field->type == FIELD_BOOLEAN)
        json_put_boolean(json, key, FIELD_IN(record, field, int64_t));
    else
        json_put_integer(json, key, FIELD_IN(record, field, int64_t));
}

static void write_causes(struct json_writer *json, const struct causes *table, int64_t index)
{
    if (!table || !table[index].measured) {
        json_put_raw(json, "causes", "null");
        return;
    }

    json_open(json, "causes", '{');
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++) {
        if (table[index].ns[cause])
            json_put_integer(json, cause_types[cause].name, table[index].ns[cause]);
    }
    json_close(json, '}');
}

static bool is_listed(const void *record, const struct field *field)
{
    if (field->flags & (FIELD_OWNER | FIELD_UNLISTED))
        return false;
    return !(field->flags & FIELD_OPTIONAL) || !field_is_null(record, field);
}

static void write_lists(struct writer *writer, enum list owner_list, int64_t owner);

static void write_object(struct writer *writer, enum list list, int64_t index)
{
    const void *record = profile_record(writer->profile, list, index);
    json_end_line(&writer->json);
    json_open(&writer->json, NULL, '{');
    if (list == LIST_regions)
        write_path(writer, "path", index);
    else if (list == LIST_runs || list == LIST_processes || list == LIST_threads)
        json_put_integer(&writer->json, "id", index);
    for (const struct field *field = list_types[list].fields; *field->name; field++) {
        if (is_listed(record, field))
            write_field(writer, field->name, record, field);
    }

    if (list == LIST_processes)
        write_causes(&writer->json, writer->causes.of_process, index);
    else if (list == LIST_threads)
        write_causes(&writer->json, writer->causes.of_thread, index);
    else if (list == LIST_regions)
        write_causes(&writer->json, writer->causes.of_region, index);
    if (list == LIST_bottlenecks) {
        struct sentence words = {0};
        say_what_and_where(&words, writer->profile, record);
        say(&words, ", by ");
        say_by_whom(&words, writer->profile, record);
        json_put_text(&writer->json, "text", words.text);
    }
    write_lists(writer, list, index);
    json_close(&writer->json, '}');
}

static void write_element(struct writer *writer, enum list list, int64_t index)
{
    const struct field *field = list_types[list].fields + (owner_field(list) != NULL);
    const void *record = profile_record(writer->profile, list, index);
    if (forms[list].shape == SHAPE_OBJECTS) {
        write_object(writer, list, index);
        return;
    }
    if (forms[list].shape == SHAPE_MAP)
        json_put_key(&writer->json, FIELD_IN(record, field++, const char *));
    write_field(writer, NULL, record, field);
}

static void write_list(struct writer *writer, enum list list, int64_t owner)
{
    const char *brackets = forms[list].shape == SHAPE_MAP ? "{}" : "[]";
    const struct children *owned = known(owner) ? &writer->owned[list] : NULL;
    int64_t count = (int64_t)profile_count(writer->profile, list);
    json_open(&writer->json, forms[list].key ? forms[list].key : list_types[list].name,
              brackets[0]);
    for (int64_t i = owned ? owned->first[owner] : 0; known(i) && i < count;
         i = owned ? owned->next[i] : i + 1)
        write_element(writer, list, i);
    json_close(&writer->json, brackets[1]);
}

/* The lists that belong to one record, or with no `owner` those that belong to none. */
static void write_lists(struct writer *writer, enum list owner_list, int64_t owner)
{
    for (int list = 0; list < LIST_COUNT; list++) {
        const struct field *field = owner_field(list);
        if (forms[list].shape != SHAPE_HIDDEN && (field ? field->target : LIST_COUNT) == owner_list)
            write_list(writer, list, owner);
    }
}

int render_json(const struct profile *profile, const struct view *view, FILE *stream,
                struct error *error)
{
    (void)view;
    struct writer writer = {profile, {stream}};
    struct json_writer *json = &writer.json;
    json->out_of_memory = !cause_tables_build(&writer.causes, profile, STATE_COUNT);
    for (int list = 0; list < LIST_COUNT; list++) {
        if (owner_field(list))
            json->out_of_memory |=
                !children_index(&writer.owned[list], profile, list, owner_field(list));
    }
    if (!json->out_of_memory) {
        json_open(json, NULL, '{');
        json_put_integer(json, "schema", JSON_SCHEMA);
        write_lists(&writer, LIST_COUNT, UNKNOWN);
        json_close(json, '}');
        fputc('\n', stream);
    }
    for (int list = 0; list < LIST_COUNT; list++)
        children_free(&writer.owned[list]);
    cause_tables_free(&writer.causes);
    pool_free(&writer.pool);
    return json->out_of_memory ? FAIL(error, ENOMEM, "out of memory while writing JSON") : 0;
}
