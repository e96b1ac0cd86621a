#include "meter/history/file.h"

#include "base/leb128.h"

#include <errno.h>

#define MINUTE_MS INT64_C(60000)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

enum {
    NUMBERS_PER_FIGURE = 4 /* The entry, and then its tally. */
};

const struct history_tier history_tiers[HISTORY_TIER_COUNT] = {
    {0, DAY_MS, HOUR_MS},
    {2 * MINUTE_MS, 14 * DAY_MS, DAY_MS},
    {HOUR_MS, 0, 0},
};

static uint8_t *put_number(uint8_t *cursor, int64_t number)
{
    uint64_t rest = (uint64_t)max64(number, 0);
    for (; rest >= LEB128_MORE; rest >>= 7)
        *cursor++ = (uint8_t)rest | LEB128_MORE;
    *cursor++ = (uint8_t)rest;
    return cursor;
}

int history_figures_add(struct history_figures *figures, sqlite3_stmt *row, int column)
{
    const uint8_t *cursor = sqlite3_column_blob(row, column);
    if (!cursor)
        return SQLITE_OK;
    const uint8_t *end = cursor + sqlite3_column_bytes(row, column);
    while (cursor < end) {
        int64_t numbers[NUMBERS_PER_FIGURE];
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            if (!known(numbers[i] = leb128_take(&cursor, end)))
                return SQLITE_CORRUPT;
        }

        size_t i = 0;
        while (i < figures->count && figures->items[i].entry != numbers[0])
            i++;
        if (i == figures->count && !ARRAY_PUSH(figures))
            return SQLITE_NOMEM;
        figures->items[i].entry = numbers[0];
        meter_tally_add(&figures->items[i].tally,
                        (struct meter_tally){numbers[1], numbers[2], numbers[3]});
    }
    return SQLITE_OK;
}

int history_insert(sqlite3_stmt *insert, const struct history_sample *sample)
{
    uint8_t *blob = malloc(sample->figure_count * NUMBERS_PER_FIGURE * LEB128_LIMIT_BYTES + 1);
    if (!blob)
        return SQLITE_NOMEM;
    uint8_t *end = blob;
    for (size_t i = 0; i < sample->figure_count; i++) {
        const struct history_figure *figure = &sample->figures[i];
        end = put_number(put_number(end, figure->entry), figure->tally.value);
        end = put_number(put_number(end, figure->tally.elapsed_ns), figure->tally.span_ns);
    }

    const int64_t numbers[] = {sample->tier, sample->end_ms, sample->cpu, sample->start_ms,
                               sample->ticks};
    for (int i = 0; i < (int)COUNT_OF(numbers); i++)
        sqlite3_bind_int64(insert, i + 1, numbers[i]);
    sqlite3_bind_blob(insert, COUNT_OF(numbers) + 1, blob, (int)(end - blob), free);
    sqlite3_step(insert);
    return sqlite3_reset(insert);
}

int history_run(sqlite3 *database, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    int code = text ? sqlite3_exec(database, text, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(text);
    return code;
}

int history_query(sqlite3 *database, const char *query, int64_t *value)
{
    sqlite3_stmt *statement;
    *value = UNKNOWN;
    int code = sqlite3_prepare_v2(database, query, -1, &statement, NULL);
    if (code != SQLITE_OK)
        return code;
    if (sqlite3_step(statement) == SQLITE_ROW && sqlite3_column_type(statement, 0) != SQLITE_NULL)
        *value = sqlite3_column_int64(statement, 0);
    return sqlite3_finalize(statement);
}

int history_fail(int code, const char *verb, const char *path, struct error *error)
{
    if (code == SQLITE_NOTADB)
        return FAIL(error, EINVAL, "%s is not a history of the meter; move it away", path);
    if (code == SQLITE_CORRUPT || code == SQLITE_ERROR)
        return FAIL(error, EINVAL, "the history %s is damaged; move it away", path);
    return FAIL(error, EIO, "cannot %s the history %s: %s", verb, path, sqlite3_errstr(code));
}

int history_identify(sqlite3 *database, const char *path, struct error *error)
{
    int64_t tables = 0;
    int64_t application = 0;
    int64_t version = 0;
    int code = history_query(database, "SELECT count(*) FROM sqlite_master", &tables);
    if (code == SQLITE_OK)
        code = history_query(database, "PRAGMA application_id", &application);
    if (code == SQLITE_OK)
        code = history_query(database, "PRAGMA user_version", &version);
    if (code == SQLITE_OK && tables == 0 && application == 0)
        return 1;
    if (code != SQLITE_OK || application != HISTORY_APPLICATION_ID)
        return history_fail(code == SQLITE_OK ? SQLITE_NOTADB : code, "read", path, error);
    if (version > HISTORY_VERSION)
        return FAIL(error, EINVAL,
                    "the history %s has format %lld, and this Sojourn knows only up to %d; upgrade",
                    path, (long long)version, HISTORY_VERSION);
    return 0;
}
