#include "meter/history/file.h"

#include "base/map.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define IN_WINDOW " FROM samples WHERE tier IN (2, 1, 0) AND end_ms > ? AND start_ms < ?"
#define LATEST_MS (INT64_MAX / NS_PER_MS / 2)

enum {
    USUAL_STEPS = 120,
    USUAL_CELLS = 8192, /* Steps times CPUs. */
    CELL_LIMIT = 100000,
    MS_PER_S = 1000,
    TOO_MANY_STEPS = -1,
};

/* One entry of one CPU. */
struct series {
    int64_t cpu;
    int64_t entry;
    int64_t ticks;
    int64_t latest_ms;
    struct meter_tally total;
    struct meter_tally *steps;
};

struct reader {
    sqlite3 *database;
    struct history_window window;
    int64_t start_ms; /* Of what the samples cover. UNKNOWN if there are none. */
    int64_t end_ms;
    int64_t step_count;
    ARRAY(struct series) series;
    struct map series_index;
    struct pool pool;
};

static int prepare_window(struct reader *reader, const char *query, sqlite3_stmt **statement)
{
    int code = sqlite3_prepare_v2(reader->database, query, -1, statement, NULL);
    if (code == SQLITE_OK) {
        sqlite3_bind_int64(*statement, 1, reader->window.since_ms);
        sqlite3_bind_int64(*statement, 2, reader->window.until_ms);
    }
    return code;
}

static int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* A step is a whole number of the longest samples, or else some steps would have none. */
static int choose_steps(struct reader *reader, int64_t sample_ms, int64_t cpus)
{
    if (reader->window.step_ms == HISTORY_NO_STEPS)
        return SQLITE_OK;
    int64_t length_ms = reader->end_ms - reader->start_ms;
    int64_t wanted_ms = reader->window.step_ms;
    if (wanted_ms == HISTORY_ANY_STEP)
        wanted_ms = divide_up(length_ms, clamp64(USUAL_CELLS / cpus, 1, USUAL_STEPS));
    reader->window.step_ms = divide_up(wanted_ms, sample_ms) * sample_ms;
    reader->step_count = max64(divide_up(length_ms - sample_ms / 2, reader->window.step_ms), 1);
    return reader->step_count > CELL_LIMIT / cpus ? TOO_MANY_STEPS : SQLITE_OK;
}

static int survey(struct reader *reader)
{
    sqlite3_stmt *select;
    int code = prepare_window(reader,
                              "SELECT count(DISTINCT cpu), min(start_ms), max(end_ms), max(tier),"
                              " avg(end_ms - start_ms)" IN_WINDOW,
                              &select);
    if (code == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW && sqlite3_column_int(select, 0)) {
        reader->start_ms = clamp64(sqlite3_column_int64(select, 1), 0, LATEST_MS);
        reader->end_ms = clamp64(sqlite3_column_int64(select, 2), reader->start_ms + 1, LATEST_MS);
        int64_t usual_ms = clamp64(sqlite3_column_int64(select, 4), MS_PER_S, LATEST_MS);
        int64_t sample_ms = history_tiers[sqlite3_column_int(select, 3)].sample_ms;
        if (!sample_ms)
            sample_ms = (usual_ms + MS_PER_S / 2) / MS_PER_S * MS_PER_S;
        code = choose_steps(reader, sample_ms, sqlite3_column_int64(select, 0));
    }
    int finished = sqlite3_finalize(select);
    return code == SQLITE_OK ? finished : code;
}

static struct series *find_series(struct reader *reader, int64_t cpu, int64_t entry)
{
    int64_t index = ARRAY_INTERN(&reader->series, &reader->series_index, cpu, entry, {cpu, entry});
    struct series *series = known(index) ? &reader->series.items[index] : NULL;
    if (series && !series->steps)
        series->steps =
            pool_allocate(&reader->pool, (reader->step_count + 1) * sizeof(*series->steps));
    return series && series->steps ? series : NULL;
}

static int add_sample(struct reader *reader, sqlite3_stmt *row, struct history_figures *figures)
{
    int64_t start_ms = clamp64(sqlite3_column_int64(row, 1), reader->start_ms, reader->end_ms);
    int64_t end_ms = clamp64(sqlite3_column_int64(row, 2), reader->start_ms, reader->end_ms);
    int64_t step = 0;
    if (reader->step_count)
        step = min64(((start_ms + end_ms) / 2 - reader->start_ms) / reader->window.step_ms,
                     reader->step_count - 1);
    figures->count = 0;
    int code = history_figures_add(figures, row, 4);

    FOR_EACH(figure, figures) {
        struct series *series = find_series(reader, sqlite3_column_int64(row, 0), figure->entry);
        if (!series)
            return SQLITE_NOMEM;
        meter_tally_add(&series->total, figure->tally);
        meter_tally_add(&series->steps[step], figure->tally);
        if (end_ms >= series->latest_ms) {
            series->latest_ms = end_ms;
            series->ticks = sqlite3_column_int64(row, 3);
        }
    }
    return code;
}

static int gather(struct reader *reader)
{
    sqlite3_stmt *select;
    struct history_figures figures = {0};
    int code =
        prepare_window(reader, "SELECT cpu, start_ms, end_ms, ticks, figures" IN_WINDOW, &select);
    while (code == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW)
        code = add_sample(reader, select, &figures);
    ARRAY_FREE(&figures);
    int finished = sqlite3_finalize(select);
    return code == SQLITE_OK ? finished : code;
}

static int compare_series(const void *left, const void *right)
{
    const struct series *a = left;
    const struct series *b = right;
    return a->cpu != b->cpu ? compare64(a->cpu, b->cpu) : compare64(a->entry, b->entry);
}

static void describe_steps(const struct reader *reader, const struct series *series,
                           struct profile *profile)
{
    for (int64_t i = 0; i < reader->step_count; i++) {
        struct meter_tally tally = series->steps[i];
        struct meter_step *step = tally.span_ns ? PROFILE_ADD(profile, meter_steps) : NULL;
        if (!step)
            continue;
        int64_t end_ms = i + 1 < reader->step_count ? (i + 1) * reader->window.step_ms
                                                    : reader->end_ms - reader->start_ms;
        *step = (struct meter_step){(int64_t)profile->meter_entries.count - 1,
                                    i * reader->window.step_ms * NS_PER_MS, end_ms * NS_PER_MS,
                                    tally.elapsed_ns ? tally.value : UNKNOWN, tally.elapsed_ns};
    }
}

static int describe_entry(sqlite3_stmt *select, const struct series *series,
                          struct profile *profile)
{
    sqlite3_reset(select);
    sqlite3_bind_int64(select, 1, series->entry);
    if (sqlite3_step(select) != SQLITE_ROW || !sqlite3_column_text(select, 0))
        return SQLITE_CORRUPT;

    struct meter_entry *entry = PROFILE_ADD(profile, meter_entries);
    if (!entry)
        return SQLITE_NOMEM;
    entry->meter = (int64_t)profile->meter.count - 1;
    entry->name = profile_text(profile, (const char *)sqlite3_column_text(select, 0));
    entry->mode = profile_text(profile, (const char *)sqlite3_column_text(select, 1));
    entry->shared = sqlite3_column_int(select, 2) != 0;
    if (sqlite3_column_type(select, 3) != SQLITE_NULL)
        entry->scale = sqlite3_column_double(select, 3);
    entry->unit = profile_text(profile, (const char *)sqlite3_column_text(select, 4));
    meter_entry_set(entry, series->total);
    return SQLITE_OK;
}

static int describe(struct reader *reader, struct profile *profile)
{
    struct run *run = profile_add_run(profile, "sojourn meter", reader->start_ms * NS_PER_MS);
    if (run)
        run->elapsed_ns = (reader->end_ms - reader->start_ms) * NS_PER_MS;
    ARRAY_SORT(&reader->series, compare_series);
    sqlite3_stmt *select;
    int code = sqlite3_prepare_v2(
        reader->database, "SELECT name, mode, shared, scale, unit FROM entries WHERE id = ?", -1,
        &select, NULL);
    struct meter_cpu *cpu = NULL;
    int64_t latest_ms = 0;
    for (size_t i = 0; code == SQLITE_OK && i < reader->series.count; i++) {
        const struct series *series = &reader->series.items[i];
        if (!cpu || cpu->cpu != series->cpu) {
            cpu = PROFILE_ADD(profile, meter);
            latest_ms = 0;
        }
        if (cpu && series->latest_ms >= latest_ms) {
            *cpu = (struct meter_cpu){series->cpu, true, UNKNOWN, series->ticks, UNKNOWN};
            latest_ms = series->latest_ms;
        }
        code = cpu ? describe_entry(select, series, profile) : SQLITE_NOMEM;
        if (code == SQLITE_OK)
            describe_steps(reader, series, profile);
    }
    sqlite3_finalize(select);
    return code == SQLITE_OK && profile->out_of_memory ? SQLITE_NOMEM : code;
}

static int try_open(struct reader *reader, const char *path, const char *option,
                    struct error *error)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "file:");
    for (const char *byte = path; *byte; byte++)
        sqlite3_str_appendf(text, "%%%02x", (unsigned char)*byte);
    sqlite3_str_appendall(text, option);
    char *uri = sqlite3_str_finish(text);
    sqlite3_close(reader->database);
    reader->database = NULL;
    int code =
        uri ? sqlite3_open_v2(uri, &reader->database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL)
            : SQLITE_NOMEM;
    sqlite3_free(uri);
    if (code != SQLITE_OK)
        return history_fail(code, "read", path, error);

    sqlite3_busy_timeout(reader->database, HISTORY_BUSY_MS);
    sqlite3_exec(reader->database, "BEGIN", NULL, NULL, NULL);
    return history_identify(reader->database, path, error);
}

static int open_database(struct reader *reader, const char *path, struct error *error)
{
    if (access(path, R_OK) != 0)
        return FAIL(error, errno, "cannot read the history %s: %s%s", path, strerror(errno),
                    errno == ENOENT ? "; `sojourn meter serve` writes it" : "");
    int result = try_open(reader, path, "", error);

    /* On a full disk the index of the log cannot be rebuilt in its file, only in memory. */
    if (result == -EIO)
        result = try_open(reader, path, "?readonly_shm=1", error);
    /* A lone copy in a folder where no log can be made. */
    char *log = sqlite3_mprintf("%s-wal", path);
    struct stat status;
    if (result == -EIO && log && (stat(log, &status) != 0 || status.st_size == 0))
        result = try_open(reader, path, "?immutable=1", error);
    sqlite3_free(log);
    return result;
}

int history_read(const char *path, struct history_window window, struct profile *profile,
                 struct error *error)
{
    struct reader reader = {.window = window, .start_ms = UNKNOWN};
    int result = open_database(&reader, path, error);
    int code = result == 0 ? survey(&reader) : SQLITE_OK;
    if (code == SQLITE_OK && known(reader.start_ms))
        code = gather(&reader);
    if (code == SQLITE_OK && known(reader.start_ms))
        code = describe(&reader, profile);
    if (code == TOO_MANY_STEPS)
        result = FAIL(error, E2BIG, "that makes over %s steps of all CPUs; give a longer --step",
                      format_count(CELL_LIMIT).text);
    else if (code != SQLITE_OK)
        result = history_fail(code, "read", path, error);
    sqlite3_close(reader.database);
    ARRAY_FREE(&reader.series);
    map_free(&reader.series_index);
    pool_free(&reader.pool);
    return result < 0 ? result : 0;
}
