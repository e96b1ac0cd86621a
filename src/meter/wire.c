#include "meter/wire.h"

#include <errno.h>
#include <string.h>

static void write_field(const void *record, const struct field *field, FILE *stream)
{
    fprintf(stream, "\t%s=", field->name);
    if (field->type == FIELD_REAL) {
        fprintf(stream, "%a", FIELD_IN(record, field, double));
    } else if (field->type == FIELD_TEXT) {
        for (const char *text = FIELD_IN(record, field, const char *); *text; text++)
            fputc(*text == '\t' || *text == '\n' ? ' ' : *text, stream);
    } else {
        fputs(format_integer(FIELD_IN(record, field, int64_t)).text, stream);
    }
}

static bool is_carried(enum list list)
{
    return list == LIST_meter || list == LIST_meter_entries || list == LIST_warnings;
}

void wire_write_profile(const struct profile *profile, FILE *stream)
{
    for (int list = 0; list < LIST_COUNT; list++) {
        for (size_t i = 0; is_carried(list) && i < profile_count(profile, list); i++) {
            const void *record = profile_record(profile, list, i);
            fputs(list_types[list].name, stream);
            for (const struct field *field = list_types[list].fields; *field->name; field++) {
                if (!field_is_null(record, field))
                    write_field(record, field, stream);
            }
            fputc('\n', stream);
        }
    }
}

static void read_field(struct profile *profile, enum list list, void *record, char *value)
{
    const char *name = strsep(&value, "=");
    const struct field *field = list_types[list].fields;
    while (*field->name && strcmp(field->name, name) != 0)
        field++;
    if (!*field->name || !value)
        return;

    if (field->type == FIELD_REAL)
        FIELD_IN(record, field, double) = strtod(value, NULL);
    else if (field->type == FIELD_TEXT)
        FIELD_IN(record, field, const char *) = profile_text(profile, value);
    else
        FIELD_IN(record, field, int64_t) = number_scan(&(const char *){value});
}

int wire_read_profile(char *text, struct profile *profile, struct error *error)
{
    for (char *line; (line = strsep(&text, "\n"));) {
        enum list list = list_named(strsep(&line, "\t"));
        void *record = is_carried(list) ? profile_add(profile, list) : NULL;
        for (char *pair; record && (pair = strsep(&line, "\t"));)
            read_field(profile, list, record, pair);
    }
    if (profile->out_of_memory)
        return FAIL(error, ENOMEM, "out of memory while reading the meter's tables");
    return profile_validate(profile, error);
}
