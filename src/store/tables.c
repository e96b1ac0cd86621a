#include "store/tables.h"

#include "store/recording.h"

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

static void append_columns(sqlite3_str *sql, const struct field *field)
{
    if (field->type == FIELD_BREAKDOWN) {
        sqlite3_str_appendall(sql, ", wall_ns INTEGER");
        for (int state = 0; state < STATE_COUNT; state++)
            sqlite3_str_appendf(sql, ", %s INTEGER", state_styles[state].key);
        return;
    }

    const char *affinity = field->type == FIELD_REAL ? "REAL" : "TEXT";
    sqlite3_str_appendf(sql, ", \"%w\" %s", field->name,
                        field->type <= FIELD_REFERENCE ? "INTEGER" : affinity);
    if (field->type == FIELD_REFERENCE)
        sqlite3_str_appendf(sql, " REFERENCES %s", list_types[field->target].name);
}

int tables_create(sqlite3 *database)
{
    sqlite3_str *sql = sqlite3_str_new(database);
    sqlite3_str_appendf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                        RECORDING_APPLICATION_ID, RECORDING_VERSION);
    for (const struct list_type *type = list_types; type < list_types + LIST_COUNT; type++) {
        sqlite3_str_appendf(sql, "CREATE TABLE %s (id INTEGER PRIMARY KEY", type->name);
        for (const struct field *field = type->fields; *field->name; field++)
            append_columns(sql, field);
        sqlite3_str_appendall(sql, ");");
    }
    sqlite3_str_appendall(sql, stack_view);

    char *text = sqlite3_str_finish(sql);
    int status = text ? sqlite3_exec(database, text, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(text);
    return status;
}

int tables_prepare_insert(sqlite3 *database, enum list list, sqlite3_stmt **insert)
{
    sqlite3_str *sql = sqlite3_str_new(database);
    sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (?", list_types[list].name);
    for (const struct field *field = list_types[list].fields; *field->name; field++) {
        for (int more = field->type == FIELD_BREAKDOWN ? STATE_COUNT : 0; more >= 0; more--)
            sqlite3_str_appendall(sql, ",?");
    }
    sqlite3_str_appendall(sql, ")");

    char *text = sqlite3_str_finish(sql);
    int status = text ? sqlite3_prepare_v2(database, text, -1, insert, NULL) : SQLITE_NOMEM;
    sqlite3_free(text);
    return status;
}
