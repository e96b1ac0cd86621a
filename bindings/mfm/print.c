/* The table of MFM_TimerPrint. Its figures are plain numbers, since scripts read models' logs. */
#include "rows.h"

#include "base/job.h"
#include "base/number.h"
#include "base/text.h"
#include "render/text/table.h"
#include "runtime/counters/counters.h"
#include "runtime/regions/snapshot.h"

#include <errno.h>

enum {
    NAME_COLUMN,
    THREAD_COLUMN,
    CALLS_COLUMN,
    OPEN_COLUMN,
    WALL_COLUMN,
    WALL_COLUMNS = 4,
    MEASURE_COLUMN = WALL_COLUMN + WALL_COLUMNS,
    COLUMN_TOTAL = MEASURE_COLUMN + MEASURE_COUNT,
};

enum {
    TOTAL_DECIMALS = 6,
    CALL_DECIMALS = 9,
};

struct sheet {
    struct timer_rows rows;
    unsigned options; /* Of any timer shown. */
    unsigned lacking; /* A bit for each measure that some row lacks. */
    struct column columns[COLUMN_TOTAL];
    struct table table;
};

/* A region of the native API has the wall time only. */
static unsigned options_of(const char *name)
{
    const struct timer *timer = timer_find(name);
    return timer && LOAD(timer->binding) ? mfm_options(timer) : OPTION_BIT(MFM_WALL);
}

static struct figure format_seconds(int64_t ns, int decimals)
{
    return known(ns) ? format_decimal((double)ns / (double)NS_PER_S, decimals) : format_integer(ns);
}

static void add_row(struct sheet *sheet, const struct timer_row *row)
{
    static const struct figure off = {"-"};
    const struct region *sum = &row->sum;
    unsigned options = options_of(sum->name);
    struct figure thread =
        known(row->thread) ? format_integer(row->thread) : (struct figure){"sum"};
    struct figure figures[COLUMN_TOTAL] = {
        [THREAD_COLUMN] = thread, format_integer(sum->calls), format_integer(sum->open)};
    const int64_t walls[WALL_COLUMNS] = {sum->time.wall_ns, sum->mean_ns, sum->min_ns, sum->max_ns};
    for (size_t i = 0; i < WALL_COLUMNS; i++)
        figures[WALL_COLUMN + i] =
            options & OPTION_BIT(MFM_WALL) && known(walls[i])
                ? format_seconds(walls[i], i ? CALL_DECIMALS : TOTAL_DECIMALS)
                : off;
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        const struct mfm_measure *measure = &mfm_measures[i];
        bool shown = options & OPTION_BIT(measure->option) && sum->calls;
        sheet->lacking |= (unsigned)(shown && !known(row->values[i])) << i;
        struct figure value = measure->is_time ? format_seconds(row->values[i], TOTAL_DECIMALS)
                                               : format_integer(row->values[i]);
        figures[MEASURE_COLUMN + i] = shown ? value : off;
    }
    struct cell cells[COLUMN_TOTAL] = {{sum->name, .indent = row->indent}};
    for (size_t i = THREAD_COLUMN; i < COLUMN_TOTAL; i++)
        cells[i].text = sheet->columns[i].hide_if_empty ? NULL : figures[i].text;
    table_add_row(&sheet->table, cells);
}

static void choose_columns(struct sheet *sheet)
{
    static const char *const titles[MEASURE_COLUMN] = {"timer",       "thread",     "calls",
                                                       "open",        "total (s)",  "average (s)",
                                                       "minimum (s)", "maximum (s)"};
    bool open = false;
    FOR_EACH(row, &sheet->rows) {
        sheet->options |= options_of(row->sum.name);
        open |= row->sum.open > 0;
    }
    for (size_t i = 0; i < COLUMN_TOTAL; i++) {
        const struct mfm_measure *measure =
            i < MEASURE_COLUMN ? NULL : &mfm_measures[i - MEASURE_COLUMN];
        bool shown = sheet->options & OPTION_BIT(measure ? measure->option : MFM_WALL);
        if (i < WALL_COLUMN)
            shown = i != OPEN_COLUMN || open;
        sheet->columns[i] =
            (struct column){measure ? measure->title : titles[i], i ? COLUMN_FIGURE : COLUMN_TEXT,
                            .hide_if_empty = !shown};
    }
    sheet->table = (struct table)TABLE_OF(sheet->columns);
}

/* Measures that lack for the same reason share a line. */
static void print_reasons(unsigned lacking, FILE *stream)
{
    char reasons[MEASURE_COUNT][sizeof(struct error)];
    for (size_t i = 0; i < MEASURE_COUNT; i++) {
        const char *reason = lacking & 1U << i ? sjp_event_refusal(mfm_measures[i].event) : NULL;
        text_copy(reasons[i], sizeof(reasons[i]),
                  reason ? reason : "it was not counted during any finished call");
    }
    while (lacking) {
        int first = __builtin_ctz(lacking);
        for (int i = first; i < MEASURE_COUNT; i++) {
            if (!(lacking & 1U << i) || strcmp(reasons[i], reasons[first]) != 0)
                continue;
            fprintf(stream, "%s%s", i == first ? "Not measured: " : ", ", mfm_measures[i].title);
            lacking &= ~(1U << i);
        }
        fprintf(stream, ": %s\n", reasons[first]);
    }
}

static bool print_sheet(struct sheet *sheet, bool is_all, MFM_LogHandle log, FILE *stream)
{
    if (known(job_rank()))
        fprintf(stream, "Timers of rank %s\n", format_integer(job_rank()).text);
    if (!sheet->rows.count) {
        fputs("No timers have been started.\n", stream);
        return true;
    }
    choose_columns(sheet);
    FOR_EACH(row, &sheet->rows)
        add_row(sheet, row);
    table_print(&sheet->table, stream, &(struct style){0});
    print_reasons(mfm_log_first_time(log, sheet->lacking), stream);
    int64_t unreported = is_all ? mfm_unreported_mistakes() : 0;
    if (unreported)
        fprintf(stream, "%s more bad %s ignored than stderr shows.\n",
                format_count(unreported).text, plural(unreported, "call was", "calls were"));
    return !sheet->table.out_of_memory;
}

static int make_text(const char *only, MFM_LogHandle log, char **text)
{
    struct profile profile = {0};
    struct sheet sheet = {0};
    size_t size;
    int result = sjp_take_profile(&profile);
    if (result == 0 && !timer_rows_collect(&sheet.rows, &profile, only))
        result = -ENOMEM;
    FILE *stream = result == 0 ? open_memstream(text, &size) : NULL;
    if (result == 0 && (!stream || !print_sheet(&sheet, !only, log, stream)))
        result = -ENOMEM;
    if (stream && fclose(stream) != 0)
        result = -ENOMEM;
    table_free(&sheet.table);
    ARRAY_FREE(&sheet.rows);
    profile_free(&profile);
    return result;
}

int MFM_TimerPrint(const char *name, MFM_LogHandle log)
{
    static const char function[] = "MFM_TimerPrint";
    struct mfm_name copy;
    name = terminate_name(&copy, name, name ? strlen(name) : 0);
    int result = 0;
    if (LOAD(mfm_all_stubbed) || (!mfm_means_all(name) && !mfm_find(function, name, &result)))
        return result;
    int saved_errno = errno;
    char *text = NULL;
    result = make_text(mfm_means_all(name) ? NULL : name, log, &text);
    if (result == -ENOMEM)
        mfm_mistake(ENOMEM, function, name, "out of memory; call ignored");
    else if (result == -EPERM)
        mfm_mistake(EPERM, function, name, "a seccomp filter has ended the recording");
    else if (result == 0 && !runtime_is_off())
        result = mfm_log_write(log, text);
    free(text);
    errno = saved_errno;
    return result;
}
