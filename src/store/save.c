#include "store/recording.h"

#include "base/number.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int create_table(sqlite3 *database, const struct list_type *type, sqlite3_stmt **insert)
{
    sqlite3_str *create = sqlite3_str_new(database);
    sqlite3_str *values = sqlite3_str_new(database);
    sqlite3_str_appendf(create, "CREATE TABLE %s (id INTEGER PRIMARY KEY", type->name);
    sqlite3_str_appendf(values, "INSERT INTO %s VALUES (?", type->name);
    for (const struct field *field = type->schema->fields; field->name; field++) {
        sqlite3_str_appendall(values, ",?");
        if (field->type == FIELD_BREAKDOWN) {
            sqlite3_str_appendall(create, ", wall_ns INTEGER");
            for (int state = 0; state < STATE_COUNT; state++) {
                sqlite3_str_appendf(create, ", %s INTEGER", state_styles[state].key);
                sqlite3_str_appendall(values, ",?");
            }
            continue;
        }
        const char *affinity = field->type == FIELD_REAL ? "REAL" : "TEXT";
        sqlite3_str_appendf(create, ", \"%w\" %s", field->name,
                            field->type <= FIELD_REFERENCE ? "INTEGER" : affinity);
        if (field->type == FIELD_REFERENCE)
            sqlite3_str_appendf(create, " REFERENCES %s", list_types[field->target].name);
    }
    sqlite3_str_appendall(create, ")");
    sqlite3_str_appendall(values, ")");
    char *create_sql = sqlite3_str_finish(create);
    char *insert_sql = sqlite3_str_finish(values);
    int status = create_sql && insert_sql ? sqlite3_exec(database, create_sql, NULL, NULL, NULL)
                                          : SQLITE_NOMEM;
    if (status == SQLITE_OK && insert)
        status = sqlite3_prepare_v2(database, insert_sql, -1, insert, NULL);
    sqlite3_free(create_sql);
    sqlite3_free(insert_sql);
    return status;
}

static int bind_integer(sqlite3_stmt *insert, int column, int64_t value)
{
    return known(value) ? sqlite3_bind_int64(insert, column, value)
                        : sqlite3_bind_null(insert, column);
}

/* As JSON, [[ns,count],...], so that users can query it with json_each. */
static int bind_histogram(sqlite3_stmt *insert, int column, const struct histogram *histogram)
{
    size_t point_bytes = 2 * sizeof(struct figure);
    char *text = malloc((histogram->count + 1) * point_bytes);
    if (!text)
        return SQLITE_NOMEM;
    char *end = stpcpy(text, "[");
    for (uint32_t i = 0; i < histogram->count; i++) {
        end = stpcpy(stpcpy(end, i ? ",[" : "["), format_integer(histogram->points[i].ns).text);
        end =
            stpcpy(stpcpy(stpcpy(end, ","), format_integer(histogram->points[i].count).text), "]");
    }
    stpcpy(end, "]");
    return sqlite3_bind_text(insert, column, text, -1, free);
}

static int bind_field(sqlite3_stmt *insert, int *column, const void *record,
                      const struct field *field)
{
    int at = (*column)++;
    if (field->type <= FIELD_REFERENCE)
        return bind_integer(insert, at, FIELD_IN(record, field, int64_t));
    if (field->type == FIELD_REAL)
        return sqlite3_bind_double(insert, at, FIELD_IN(record, field, double));
    if (field->type == FIELD_HISTOGRAM)
        return bind_histogram(insert, at, &FIELD_IN(record, field, struct histogram));
    if (field->type != FIELD_BREAKDOWN)
        return sqlite3_bind_text(insert, at, FIELD_IN(record, field, const char *), -1,
                                 SQLITE_STATIC);
    const struct breakdown *time = &FIELD_IN(record, field, struct breakdown);
    for (int state = 0; state < STATE_COUNT; state++)
        bind_integer(insert, (*column)++, time->state_ns[state]);
    return bind_integer(insert, at, time->wall_ns);
}

static int write_list(sqlite3 *database, const struct profile *profile, enum list list)
{
    sqlite3_stmt *insert = NULL;
    int status =
        create_table(database, &list_types[list], profile_count(profile, list) ? &insert : NULL);
    for (size_t i = 0; status == SQLITE_OK && i < profile_count(profile, list); i++) {
        int column = 1;
        status = bind_integer(insert, column++, (int64_t)i);
        const struct field *field = list_types[list].schema->fields;
        for (; status == SQLITE_OK && field->name; field++)
            status = bind_field(insert, &column, profile_record(profile, list, i), field);
        if (status == SQLITE_OK) {
            sqlite3_step(insert);
            status = sqlite3_reset(insert);
        }
    }
    sqlite3_finalize(insert);
    return status;
}

/* For people's queries: each stack as text, a call site a line and innermost first. */
static const char stack_view[] =
    "CREATE VIEW stack_texts AS WITH RECURSIVE\n"
    "sites AS (SELECT stacks.id, caller, function\n"
    "  || CASE WHEN \"offset\" THEN printf('+0x%x', \"offset\") ELSE '' END\n"
    "  || ifnull(' (' || substr(file, length(rtrim(file, replace(file, '/', ''))) + 1)\n"
    "    || ':' || line || ')', '') AS site FROM stacks JOIN frames ON frames.id = frame),\n"
    "texts(id, text) AS (SELECT id, site FROM sites WHERE caller IS NULL UNION ALL\n"
    "  SELECT sites.id, site || char(10) || text FROM texts JOIN sites ON caller = texts.id)\n"
    "SELECT * FROM texts";

/* Returns an errno. A draft needs no journal: until it is whole, nothing refers to it. */
static int write_database(const struct profile *profile, const char *path)
{
    char begin[256];
    snprintf(begin, sizeof(begin),
             "PRAGMA journal_mode = OFF; PRAGMA synchronous = NORMAL; BEGIN;"
             "PRAGMA application_id = %d; PRAGMA user_version = %d",
             RECORDING_APPLICATION_ID, RECORDING_VERSION);
    /* Its statistics put a lock round every allocation. Once it has started, this does nothing. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3 *database = NULL;
    /* No locks, which many cluster file systems lack. */
    int status =
        sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, begin, NULL, NULL, NULL);
    for (int list = 0; status == SQLITE_OK && list < LIST_COUNT; list++)
        status = write_list(database, profile, list);
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, stack_view, NULL, NULL, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, "COMMIT", NULL, NULL, NULL);
    int code = 0;
    sqlite3_file_control(database, NULL, SQLITE_FCNTL_LAST_ERRNO, &code);
    sqlite3_close(database);
    if (status == SQLITE_OK)
        return 0;
    if (status == SQLITE_FULL || status == SQLITE_NOMEM)
        return status == SQLITE_FULL ? ENOSPC : ENOMEM;
    return code ? code : EIO;
}

int recording_save(const struct profile *profile, struct destination *destination,
                   struct error *error)
{
    destination->recording = true;
    int descriptor = destination_open(destination, error);
    if (descriptor < 0)
        return descriptor;

    int code = write_database(profile, destination->draft);
    close(descriptor);
    if (code == 0)
        return destination_commit(destination, error);
    destination_discard(destination);
    return destination_fail(destination, code, error);
}
