#include "model/schema.h"

#include "model/profile.h"

#include <math.h>
#include <string.h>

#define LIST_TYPE(list, record) \
    {#list, sizeof(struct record), offsetof(struct profile, list), record##_fields},
const struct list_type list_types[LIST_COUNT] = {PROFILE_LISTS(LIST_TYPE)};

enum list list_named(const char *name)
{
    int list = 0;
    while (list < LIST_COUNT && strcmp(list_types[list].name, name) != 0)
        list++;
    return list;
}

bool field_is_null(const void *record, const struct field *field)
{
    switch (field->type) {
    case FIELD_REAL:
        return isnan(FIELD_IN(record, field, double));
    case FIELD_TEXT:
    case FIELD_LINES:
        return !FIELD_IN(record, field, const char *);
    case FIELD_BREAKDOWN:
        return !known(FIELD_IN(record, field, struct breakdown).wall_ns);
    case FIELD_HISTOGRAM:
        return !FIELD_IN(record, field, struct histogram).count;
    default:
        return !known(FIELD_IN(record, field, int64_t));
    }
}

void record_clear(enum list list, void *record)
{
    memset(record, 0, list_types[list].record_size);
    for (const struct field *field = list_types[list].fields; *field->name; field++) {
        if (field->type <= FIELD_REFERENCE)
            FIELD_IN(record, field, int64_t) = UNKNOWN;
        else if (field->type == FIELD_REAL)
            FIELD_IN(record, field, double) = NAN;
        else if (field->type == FIELD_BREAKDOWN)
            FIELD_IN(record, field, struct breakdown) = breakdown_unknown();
    }
}
