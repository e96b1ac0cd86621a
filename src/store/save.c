#include "store/recording.h"

#include "base/number.h"
#include "store/tables.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum {
    SMALL_PROFILE_ROWS = 2000
};

/* Making the tables takes longer than all the rest of saving a small profile. See blank/main.c. */
static const unsigned char blank[] = {
#include "blank.inc"
};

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
        profile_count(profile, list) ? tables_prepare_insert(database, list, &insert) : SQLITE_OK;
    for (size_t i = 0; status == SQLITE_OK && i < profile_count(profile, list); i++) {
        int column = 1;
        status = bind_integer(insert, column++, (int64_t)i);
        const struct field *field = list_types[list].fields;
        for (; status == SQLITE_OK && *field->name; field++)
            status = bind_field(insert, &column, profile_record(profile, list, i), field);
        if (status == SQLITE_OK) {
            sqlite3_step(insert);
            status = sqlite3_reset(insert);
        }
    }
    sqlite3_finalize(insert);
    return status;
}

/* Gives whether the empty draft now has its tables, or a negative errno. */
static int begin_with_blank(const struct profile *profile, int draft)
{
    size_t rows = 0;
    for (int list = 0; list < LIST_COUNT; list++)
        rows += profile_count(profile, list);
    if (sizeof(blank) < sizeof(RECORDING_MAGIC) || rows > SMALL_PROFILE_ROWS)
        return false;

    for (size_t done = 0; done < sizeof(blank);) {
        ssize_t size = write(draft, blank + done, sizeof(blank) - done);
        if (size < 0)
            return -errno;
        done += size;
    }
    return true;
}

/* Returns an errno. A draft needs no journal: until it is whole, nothing refers to it. */
static int write_database(const struct profile *profile, const char *path, bool has_tables)
{
    static const char begin[] = "PRAGMA journal_mode = OFF; PRAGMA synchronous = NORMAL; BEGIN";
    /* Its statistics put a lock round every allocation. Once it has started, this does nothing. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    sqlite3 *database = NULL;
    /* No locks, which many cluster file systems lack. */
    int status =
        sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
    if (status == SQLITE_OK)
        status = sqlite3_exec(database, begin, NULL, NULL, NULL);
    if (status == SQLITE_OK && !has_tables)
        status = tables_create(database);
    for (int list = 0; status == SQLITE_OK && list < LIST_COUNT; list++)
        status = write_list(database, profile, list);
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

    /* A blank that was left in place by a failure would pass for a recording of nothing. */
    int has_tables =
        destination_is_in_place(destination) ? false : begin_with_blank(profile, descriptor);
    int code =
        has_tables < 0 ? -has_tables : write_database(profile, destination->draft, has_tables);
    close(descriptor);
    if (code == 0)
        return destination_commit(destination, error);
    destination_discard(destination);
    return destination_fail(destination, code, error);
}
