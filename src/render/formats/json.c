/* JSON, written a value at a time: a tree of the whole profile would take gigabytes. */
#include "render/formats/formats.h"

#include "base/number.h"
#include "model/merge.h"
#include "render/formats/json_value.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum {
    JSON_SCHEMA = 1
};

struct writer {
    const struct profile *profile;
    FILE *stream;
    struct children owned[LIST_COUNT]; /* For the lists whose records have an owner. */
    bool failed;
};

static const struct field *owner_field(enum list list)
{
    const struct field *first = list_types[list].schema->fields;
    return first->flags & FIELD_OWNER ? first : NULL;
}

static void write_value(struct writer *writer, json_t *value)
{
    writer->failed |= !value;
    json_dumpf(value, writer->stream, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
}

static void write_integer(struct writer *writer, int64_t value)
{
    fputs(known(value) ? format_integer(value).text : "null", writer->stream);
}

/* Keys are the schema's own names, which need no escaping. */
static void write_key(struct writer *writer, const char *key, bool *first)
{
    fputs(*first ? "\"" : ",\"", writer->stream);
    fputs(key, writer->stream);
    fputs("\":", writer->stream);
    *first = false;
}

static void write_breakdown(struct writer *writer, const struct breakdown *time)
{
    bool first = false;
    fputs("{\"wall_ns\":", writer->stream);
    write_integer(writer, time->wall_ns);
    for (int state = 0; state < STATE_COUNT; state++) {
        write_key(writer, state_styles[state].key, &first);
        write_integer(writer, time->state_ns[state]);
    }
    fputc('}', writer->stream);
}

static json_t *json_of_path(const struct profile *profile, int64_t region)
{
    if (!known(region))
        return json_null();
    const char *names[REGION_DEPTH_LIMIT];
    size_t depth = profile_region_path(profile, region, names);
    json_t *path = json_array();
    for (size_t i = 0; i < depth; i++)
        json_array_append_new(path, json_of_text(names[i]));
    return path;
}

static json_t *json_of_lines(const char *lines)
{
    if (!lines)
        return json_null();
    char *copy = strdup(lines);
    json_t *list = copy ? json_array() : NULL;
    for (char *rest = copy; rest && *rest;)
        json_array_append_new(list, json_of_text(strsep(&rest, "\n")));
    free(copy);
    return list;
}

static json_t *json_of_histogram(const struct histogram *histogram)
{
    json_t *list = json_array();
    for (uint32_t i = 0; i < histogram->count; i++)
        json_array_append_new(list, json_pack("[II]", (json_int_t)histogram->points[i].ns,
                                              (json_int_t)histogram->points[i].count));
    return list;
}

static void write_field(struct writer *writer, const void *record, const struct field *field)
{
    if (field->type == FIELD_TEXT) {
        write_value(writer, json_of_text(FIELD_IN(record, field, const char *)));
    } else if (field->type == FIELD_LINES) {
        write_value(writer, json_of_lines(FIELD_IN(record, field, const char *)));
    } else if (field->type == FIELD_BREAKDOWN) {
        write_breakdown(writer, &FIELD_IN(record, field, struct breakdown));
    } else if (field->type == FIELD_HISTOGRAM) {
        write_value(writer, json_of_histogram(&FIELD_IN(record, field, struct histogram)));
    } else if (field->type == FIELD_REAL) {
        double value = FIELD_IN(record, field, double);
        write_value(writer, isfinite(value) ? json_real(value) : json_null());
    } else if (field->type == FIELD_REFERENCE && field->target == LIST_regions) {
        write_value(writer, json_of_path(writer->profile, FIELD_IN(record, field, int64_t)));
    } else if (field->type == FIELD_BOOLEAN && known(FIELD_IN(record, field, int64_t))) {
        fputs(FIELD_IN(record, field, int64_t) ? "true" : "false", writer->stream);
    } else {
        write_integer(writer, FIELD_IN(record, field, int64_t));
    }
}

static bool is_listed(const void *record, const struct field *field)
{
    if (field->flags & (FIELD_OWNER | FIELD_UNLISTED))
        return false;
    return !(field->flags & FIELD_OPTIONAL) || !field_is_null(record, field);
}

static void write_lists(struct writer *writer, enum list owner_list, int64_t owner, bool *first);

static void write_object(struct writer *writer, enum list list, int64_t index)
{
    const void *record = profile_record(writer->profile, list, index);
    bool first = true;
    fputs("\n{", writer->stream);
    if (list == LIST_regions) {
        write_key(writer, "path", &first);
        write_value(writer, json_of_path(writer->profile, index));
    } else if (list == LIST_runs || list == LIST_processes || list == LIST_threads) {
        write_key(writer, "id", &first);
        write_integer(writer, index);
    }
    for (const struct field *field = list_types[list].schema->fields; field->name; field++) {
        if (!is_listed(record, field))
            continue;
        write_key(writer, field->name, &first);
        write_field(writer, record, field);
    }
    write_lists(writer, list, index, &first);
    fputc('}', writer->stream);
}

static void write_element(struct writer *writer, enum list list, int64_t index)
{
    const struct schema *schema = list_types[list].schema;
    const struct field *field = schema->fields + (owner_field(list) != NULL);
    const void *record = profile_record(writer->profile, list, index);
    if (schema->shape == SHAPE_OBJECTS) {
        write_object(writer, list, index);
        return;
    }
    write_field(writer, record, field);
    if (schema->shape == SHAPE_MAP) {
        fputc(':', writer->stream);
        write_field(writer, record, field + 1);
    }
}

static void write_list(struct writer *writer, enum list list, int64_t owner)
{
    const char *brackets = list_types[list].schema->shape == SHAPE_MAP ? "{}" : "[]";
    const struct children *owned = known(owner) ? &writer->owned[list] : NULL;
    int64_t count = (int64_t)profile_count(writer->profile, list);
    int64_t first = owned ? owned->first[owner] : 0;
    fputc(brackets[0], writer->stream);
    for (int64_t i = first; known(i) && i < count; i = owned ? owned->next[i] : i + 1) {
        if (i != first)
            fputc(',', writer->stream);
        write_element(writer, list, i);
    }
    fputc(brackets[1], writer->stream);
}

/* The lists that belong to one record, or with no `owner` those that belong to none. */
static void write_lists(struct writer *writer, enum list owner_list, int64_t owner, bool *first)
{
    for (int list = 0; list < LIST_COUNT; list++) {
        const struct schema *schema = list_types[list].schema;
        const struct field *field = owner_field(list);
        if (schema->shape == SHAPE_HIDDEN || (field ? field->target : LIST_COUNT) != owner_list)
            continue;
        write_key(writer, schema->json_key ? schema->json_key : list_types[list].name, first);
        write_list(writer, list, owner);
    }
}

int render_json(const struct profile *profile, const struct view *view, FILE *stream,
                struct error *error)
{
    (void)view;
    struct writer writer = {.profile = profile, .stream = stream};
    for (int list = 0; list < LIST_COUNT; list++) {
        if (owner_field(list))
            writer.failed |= !children_index(&writer.owned[list], profile, list, owner_field(list));
    }
    if (!writer.failed) {
        bool first = false;
        fprintf(stream, "{\"schema\":%d", JSON_SCHEMA);
        write_lists(&writer, LIST_COUNT, UNKNOWN, &first);
        fputs("}\n", stream);
    }
    for (int list = 0; list < LIST_COUNT; list++)
        children_free(&writer.owned[list]);
    return writer.failed ? FAIL(error, ENOMEM, "out of memory while writing JSON") : 0;
}
