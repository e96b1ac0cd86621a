#include "store/recording.h"

#include "base/number.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Places in an SQLite file's header. */
enum {
    HEADER_BYTES = 100,
    PAGE_SIZE_AT = 16,
    PAGE_COUNT_AT = 28,
    USER_VERSION_AT = 60,
};

enum {
    COLUMN_LIMIT = 128
};

static int64_t big_endian(const unsigned char *bytes, int length)
{
    int64_t value = 0;
    for (int i = 0; i < length; i++)
        value = value << 8 | bytes[i];
    return value;
}

/* SQLite calls most bad files "malformed". The header tells what really happened to them. */
static int diagnose(const unsigned char *header, int64_t size, const char *path,
                    struct error *error)
{
    static const char magic[] = RECORDING_MAGIC;
    if (size == 0)
        return FAIL(error, EINVAL, "%s is empty, not a recording", path);
    if (size > 2 && header[0] == 0x1f && header[1] == 0x8b)
        return FAIL(error, EINVAL, "%s is compressed, not a recording; gunzip it first", path);
    if (memcmp(header, magic, min64(size, sizeof(magic))) != 0)
        return FAIL(error, EINVAL, "%s is not a Sojourn recording; `sojourn run` makes one", path);
    if (size < HEADER_BYTES)
        return FAIL(error, EINVAL, "%s is truncated: only %s bytes are there", path,
                    format_count(size).text);
    if (big_endian(header + RECORDING_APPLICATION_ID_AT, 4) != RECORDING_APPLICATION_ID)
        return FAIL(error, EINVAL, "%s is an SQLite database, but not a Sojourn recording", path);
    int64_t version = big_endian(header + USER_VERSION_AT, 4);
    if (version > RECORDING_VERSION)
        return FAIL(error, EINVAL,
                    "%s is from a newer version of Sojourn (format %s; this one reads up to %d); "
                    "upgrade to open it",
                    path, format_integer(version).text, RECORDING_VERSION);
    int64_t page_size = big_endian(header + PAGE_SIZE_AT, 2);
    int64_t whole = (page_size == 1 ? 65536 : page_size) * big_endian(header + PAGE_COUNT_AT, 4);
    if (size < whole)
        return FAIL(error, EINVAL, "%s is truncated: %s of its %s bytes are there; copy it again",
                    path, format_count(size).text, format_count(whole).text);
    return 0;
}

static int check_file(const char *path, struct error *error)
{
    unsigned char header[HEADER_BYTES] = {0};
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(error, errno, "cannot open %s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(error, EINVAL, "%s is %s, not a recording", path,
                    S_ISDIR(status.st_mode) ? "a directory" : "a pipe or device");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(error, errno, "cannot open %s: %s", path, strerror(errno));
    int code = read(descriptor, header, sizeof(header)) < 0 ? errno : 0;
    close(descriptor);
    if (code)
        return FAIL(error, code, "cannot read %s: %s", path, strerror(code));
    return diagnose(header, status.st_size, path, error);
}

static int column_named(sqlite3_stmt *select, const char *name)
{
    for (int column = 0; column < sqlite3_column_count(select); column++) {
        const char *found = sqlite3_column_name(select, column);
        if (found && strcmp(found, name) == 0)
            return column;
    }
    return -1; /* SQLite reads a column that is out of range as null. */
}

/* For each value of each field in turn, the column that holds it. */
static void find_columns(sqlite3_stmt *select, const struct field *fields, int *columns)
{
    for (const struct field *field = fields; *field->name; field++) {
        *columns++ = column_named(select, field->type == FIELD_BREAKDOWN ? "wall_ns" : field->name);
        for (int state = 0; field->type == FIELD_BREAKDOWN && state < STATE_COUNT; state++)
            *columns++ = column_named(select, state_styles[state].key);
    }
}

static int64_t integer_at(sqlite3_stmt *select, int column)
{
    sqlite3_value *value = sqlite3_column_value(select, column);
    return sqlite3_value_type(value) == SQLITE_NULL ? UNKNOWN : sqlite3_value_int64(value);
}

/* Not strspn, which is slow for two or three characters. */
static int64_t next_number(const char **text)
{
    while (**text == '[' || **text == ']' || **text == ',' || **text == ' ')
        ++*text;
    return number_scan(text);
}

static void read_histogram(struct profile *profile, struct histogram *histogram, const char *text)
{
    while (text && *text) {
        int64_t ns = next_number(&text);
        int64_t count = next_number(&text);
        if (!known(ns) || !known(count))
            return;
        profile->out_of_memory |= !histogram_add(histogram, &profile->pool, ns, count);
    }
}

/* As version 1 has it: a call site a line, innermost first. */
static int64_t read_stack_text(struct profile *profile, const char *text)
{
    char *lines = strdup(text);
    profile->out_of_memory |= !lines;

    int64_t stack = UNKNOWN;
    for (size_t end = lines ? strlen(lines) : 0; end > 0;) {
        lines[end] = '\0';
        const char *newline = memrchr(lines, '\n', end);
        struct frame frame = call_site_parse(&profile->pool, newline ? newline + 1 : lines);
        stack = profile_stack(profile, profile_frame(profile, &frame), stack);
        end = newline ? newline - lines : 0;
    }
    free(lines);
    return stack;
}

static void read_record(struct profile *profile, sqlite3_stmt *select, const int *columns,
                        void *record, const struct field *fields)
{
    for (const struct field *field = fields; *field->name; field++) {
        int column = *columns++;
        if (field->flags & FIELD_CALL_SITES &&
            sqlite3_column_type(select, column) != SQLITE_INTEGER) {
            const char *text = (const char *)sqlite3_column_text(select, column);
            FIELD_IN(record, field, int64_t) = read_stack_text(profile, text ? text : "");
        } else if (field->type <= FIELD_REFERENCE) {
            FIELD_IN(record, field, int64_t) = integer_at(select, column);
        } else if (field->type == FIELD_BREAKDOWN) {
            struct breakdown *time = &FIELD_IN(record, field, struct breakdown);
            time->wall_ns = integer_at(select, column);
            for (int state = 0; state < STATE_COUNT; state++)
                time->state_ns[state] = integer_at(select, *columns++);
        } else if (field->type == FIELD_HISTOGRAM) {
            read_histogram(profile, &FIELD_IN(record, field, struct histogram),
                           (const char *)sqlite3_column_text(select, column));
        } else if (field->type != FIELD_REAL) {
            FIELD_IN(record, field, const char *) =
                profile_text(profile, (const char *)sqlite3_column_text(select, column));
        } else if (sqlite3_column_type(select, column) != SQLITE_NULL) {
            FIELD_IN(record, field, double) = sqlite3_column_double(select, column);
        }
    }
}

static int stop_at_a_row(void *context, int count, char **values, char **names)
{
    (void)context, (void)count, (void)values, (void)names;
    return 1;
}

static int read_list(sqlite3 *database, struct profile *profile, enum list list,
                     struct error *error)
{
    const struct list_type *type = &list_types[list];
    /* This fails for a view, too, which could run for ever. */
    int status = sqlite3_table_column_metadata(database, NULL, type->name, NULL, NULL, NULL, NULL,
                                               NULL, NULL);
    if (status == SQLITE_ERROR && list > LIST_regions)
        return 0;

    char sql[128];
    /* Most tables are empty, and this takes a fraction of the time to compile. */
    snprintf(sql, sizeof(sql), "SELECT id FROM %s", type->name);
    if (status == SQLITE_OK && sqlite3_exec(database, sql, stop_at_a_row, NULL, NULL) == SQLITE_OK)
        return 0;

    snprintf(sql, sizeof(sql), "SELECT id, * FROM %s ORDER BY id", type->name);
    sqlite3_stmt *select = NULL;
    if (status == SQLITE_OK)
        status = sqlite3_prepare_v2(database, sql, -1, &select, NULL);
    int columns[COLUMN_LIMIT] = {0};
    find_columns(select, type->fields, columns);

    int result = 0;
    while (select && result == 0 && (status = sqlite3_step(select)) == SQLITE_ROW) {
        size_t index = profile_count(profile, list);
        void *record = profile_add(profile, list);
        if (!record)
            result = -ENOMEM;
        else if (integer_at(select, 0) != (int64_t)index)
            result = FAIL(error, EINVAL, "row %zu of %s is missing", index, type->name);
        else
            read_record(profile, select, columns, record, type->fields);
    }

    if (result == 0 && status != SQLITE_DONE)
        result = FAIL(error, EINVAL, "%s", sqlite3_errmsg(database));
    sqlite3_finalize(select);
    return result;
}

int recording_load(struct profile *profile, const char *path, struct error *error)
{
    int result = check_file(path, error);
    if (result < 0)
        return result;

    char plain_path[PATH_MAX + 2]; /* So that SQLite takes no name for a URI. */
    snprintf(plain_path, sizeof(plain_path), "%s%s", *path == '/' ? "" : "./", path);
    sqlite3 *database = NULL;
    if (sqlite3_open_v2(plain_path, &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX,
                        "unix-none") != SQLITE_OK)
        result = FAIL(error, EINVAL, "%s", sqlite3_errmsg(database));
    else
        sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);

    /* Or each table would look for a journal again. */
    sqlite3_exec(database, "BEGIN", NULL, NULL, NULL);
    for (int list = 0; result == 0 && list < LIST_COUNT; list++)
        result = read_list(database, profile, list, error);
    sqlite3_close(database);

    if (result == 0)
        result = profile_validate(profile, error);
    if (profile->out_of_memory)
        result = FAIL(error, ENOMEM, "out of memory while reading %s", path);
    else if (result < 0)
        error_format(error, "%s is damaged: %s", path, error->message);
    if (result < 0)
        profile_free(profile);
    return result;
}
