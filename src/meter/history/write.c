#include "meter/history/file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    PAGE_BYTES = 4096,
    LOG_SHARE = 4,                /* The log gets a quarter of the limit, */
    LOG_LIMIT_BYTES = 16 << 20,   /* up to this. */
    CHECKPOINT_PAGES_LIMIT = 256, /* A checkpoint is the only time that the disk is waited for. */
};

struct history {
    sqlite3 *database;
    sqlite3_stmt *insert;
    const char *path;
    int64_t log_limit_bytes;
    int64_t page_limit;
    size_t entry_count;
    int64_t *ids;
    struct history_figure *figures;
};

static const char schema[] =
    "CREATE TABLE entries (id INTEGER PRIMARY KEY, name TEXT NOT NULL, mode TEXT NOT NULL,"
    " condition TEXT NOT NULL, shared INTEGER NOT NULL, scale REAL, unit TEXT);"
    "CREATE TABLE samples (tier INTEGER, end_ms INTEGER, cpu INTEGER, start_ms INTEGER NOT NULL,"
    " ticks INTEGER NOT NULL, figures BLOB NOT NULL, PRIMARY KEY (tier, end_ms, cpu))"
    " WITHOUT ROWID;";

static int configure(struct history *history, bool is_new)
{
    /* Readers who may not write can open the file only while its -wal and -shm files exist. */
    sqlite3_file_control(history->database, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    int code =
        is_new ? history_run(history->database,
                             "PRAGMA page_size = %d; PRAGMA auto_vacuum = INCREMENTAL", PAGE_BYTES)
               : SQLITE_OK;
    int log_pages = (int)min64(history->log_limit_bytes / PAGE_BYTES / 4, CHECKPOINT_PAGES_LIMIT);
    if (code == SQLITE_OK)
        code = history_run(history->database,
                           "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                           "PRAGMA cache_size = 64; PRAGMA temp_store = MEMORY;"
                           "PRAGMA wal_autocheckpoint = %d; PRAGMA journal_size_limit = %d",
                           log_pages, log_pages * PAGE_BYTES);
    if (code == SQLITE_OK && is_new)
        code = history_run(history->database,
                           "BEGIN; %s PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                           schema, HISTORY_APPLICATION_ID, HISTORY_VERSION);
    return code;
}

static int query_entry(struct history *history, const char *query,
                       const struct history_entry *entry, int64_t *id)
{
    sqlite3_stmt *statement;
    int code = sqlite3_prepare_v2(history->database, query, -1, &statement, NULL);
    if (code != SQLITE_OK)
        return code;

    sqlite3_bind_text(statement, 1, entry->name, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, entry->mode, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 3, entry->condition, -1, SQLITE_STATIC);
    sqlite3_bind_int(statement, 4, entry->shared);
    if (entry->scale != 0)
        sqlite3_bind_double(statement, 5, entry->scale);
    sqlite3_bind_text(statement, 6, entry->unit, -1, SQLITE_STATIC);
    *id = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : UNKNOWN;
    return sqlite3_finalize(statement);
}

static int find_ids(struct history *history, const struct history_entry *entries)
{
    int code = history_run(history->database, "BEGIN IMMEDIATE");
    for (size_t i = 0; code == SQLITE_OK && i < history->entry_count; i++) {
        code = query_entry(history,
                           "SELECT id FROM entries WHERE (name, mode, condition, shared, scale, "
                           "unit) IS (?, ?, ?, ?, ?, ?)",
                           &entries[i], &history->ids[i]);
        if (code != SQLITE_OK || known(history->ids[i]))
            continue;
        code = query_entry(history, "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                           &entries[i], &history->ids[i]);
        history->ids[i] = sqlite3_last_insert_rowid(history->database);
    }
    return code == SQLITE_OK ? history_run(history->database, "COMMIT") : code;
}

static int open_database(struct history *history, const struct history_entry *entries,
                         struct error *error)
{
    int code = history->ids && history->figures
                   ? sqlite3_open_v2(history->path, &history->database,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL)
                   : SQLITE_NOMEM;
    if (code != SQLITE_OK)
        return history_fail(code, "write", history->path, error);

    sqlite3_busy_timeout(history->database, HISTORY_BUSY_MS);
    int is_new = history_identify(history->database, history->path, error);
    if (is_new < 0)
        return is_new;

    code = configure(history, is_new);
    if (code == SQLITE_OK)
        code = find_ids(history, entries);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(history->database, HISTORY_INSERT, -1, &history->insert, NULL);
    return code == SQLITE_OK ? 0 : history_fail(code, "write", history->path, error);
}

int history_open(struct history **opened, const char *path, int64_t limit_bytes,
                 const struct history_entry *entries, size_t entry_count, struct error *error)
{
    *opened = NULL;
    struct history *history = calloc(1, sizeof(*history));
    if (!history)
        return FAIL(error, ENOMEM, "out of memory");

    history->path = path;
    history->log_limit_bytes = min64(limit_bytes / LOG_SHARE, LOG_LIMIT_BYTES);
    history->page_limit = (limit_bytes - history->log_limit_bytes) / PAGE_BYTES;
    history->entry_count = entry_count;
    history->ids = calloc(entry_count, sizeof(*history->ids));
    history->figures = calloc(entry_count, sizeof(*history->figures));
    int result = open_database(history, entries, error);
    if (result < 0)
        history_close(history);
    else
        *opened = history;
    return result;
}

static int insert_cpu(struct history *history, const struct history_batch *batch, int cpu)
{
    const struct meter_tally *tallies = batch->tallies + cpu * history->entry_count;
    struct history_sample sample = {0,   batch->start_ms,   batch->end_ms,
                                    cpu, batch->ticks[cpu], history->figures};
    for (size_t i = 0; i < history->entry_count; i++) {
        if (tallies[i].span_ns > 0)
            history->figures[sample.figure_count++] =
                (struct history_figure){history->ids[i], tallies[i]};
    }
    return sample.figure_count ? history_insert(history->insert, &sample) : SQLITE_OK;
}

/* A reader that never finishes keeps the log from being reused, and so could fill the disk. */
static int bound_log(struct history *history)
{
    struct stat status;
    const char *log = sqlite3_filename_wal(sqlite3_db_filename(history->database, "main"));
    if (stat(log, &status) != 0 || status.st_size <= history->log_limit_bytes * 3 / 4)
        return SQLITE_OK;
    return sqlite3_wal_checkpoint_v2(history->database, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL,
                                     NULL);
}

int history_append(struct history *history, const struct history_batch *batch, struct error *error)
{
    int code = bound_log(history);
    if (code == SQLITE_OK)
        code = history_run(history->database, "BEGIN IMMEDIATE");
    if (code == SQLITE_OK)
        code = history_thin(history->database, batch->end_ms, history->page_limit);
    for (int cpu = 0; code == SQLITE_OK && cpu < batch->cpu_count; cpu++)
        code = insert_cpu(history, batch, cpu);
    if (code == SQLITE_OK)
        code = history_run(history->database, "COMMIT");
    if (code == SQLITE_OK)
        return 0;
    history_run(history->database, "ROLLBACK");
    return history_fail(code, "write", history->path, error);
}

void history_close(struct history *history)
{
    if (!history)
        return;
    sqlite3_finalize(history->insert);
    sqlite3_close(history->database);
    free(history->ids);
    free(history->figures);
    free(history);
}
