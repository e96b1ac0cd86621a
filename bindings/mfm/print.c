/* The table of MFM_TimerPrint. Its figures are plain numbers, since scripts read models' logs. */
#include "mfm.h"

#include "base/job.h"
#include "base/map.h"
#include "base/number.h"
#include "base/text.h"
#include "model/order.h"
#include "model/paths.h"
#include "render/text/table.h"
#include "runtime/counters.h"
#include "runtime/snapshot.h"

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

/* One timer in one thread, or in all. */
struct row {
    int64_t place; /* Of its path in the table. */
    int64_t tid;   /* 0 for the main thread, so that it comes first. */
    int indent;
    struct region sum;
    int64_t values[MEASURE_COUNT];
};

struct sheet {
    struct profile profile;
    const char *only; /* The one timer to print, summed over its paths; or NULL. */
    ARRAY(struct row) rows;
    ARRAY(int64_t) tids; /* Those of the rows, in order. A thread's number is its index. */
    unsigned options;    /* Of any timer shown. */
    unsigned lacking;    /* A bit for each measure that some row lacks. */
    struct column columns[COLUMN_TOTAL];
    struct table table;
};

static struct row empty_row(const char *name)
{
    struct row row = {0};
    record_clear(LIST_regions, &row.sum);
    row.sum.name = name;
    row.sum.calls = row.sum.open = row.sum.time.wall_ns = 0;
    for (size_t i = 0; i < MEASURE_COUNT; i++)
        row.values[i] = UNKNOWN;
    return row;
}

static void add_calls(struct row *row, struct region region)
{
    region.histogram = (struct histogram){0};
    region_merge(&row->sum, NULL, &region);
}

static int64_t row_for(struct sheet *sheet, struct map *seen, int64_t place, size_t index)
{
    const struct profile *profile = &sheet->profile;
    const struct region *region = &profile->regions.items[index];
    int64_t *at = map_at(seen, place, region->thread);
    if (!at || known(*at))
        return at ? *at : UNKNOWN;
    struct row *row = ARRAY_PUSH(&sheet->rows);
    if (!row)
        return UNKNOWN;
    const struct thread *thread = &profile->threads.items[region->thread];
    *row = empty_row(region->name);
    row->place = place;
    row->tid =
        thread_is_main(thread, profile->processes.items) ? 0 : known_or(thread->tid, INT64_MAX);
    for (int64_t up = region->parent; !sheet->only && known(up);
         up = profile->regions.items[up].parent)
        row->indent++;
    return *at = (int64_t)sheet->rows.count - 1;
}

static bool fill_rows(struct sheet *sheet, const struct paths *paths, const size_t *order)
{
    const struct profile *profile = &sheet->profile;
    int64_t *places = calloc(paths->tree.count + 1, sizeof(*places));
    int64_t *row_of = calloc(profile->regions.count + 1, sizeof(*row_of));
    struct map seen = {0};
    bool filled = places && row_of;
    for (size_t i = 0; filled && !sheet->only && i < paths->tree.count; i++)
        places[order[i]] = (int64_t)i;
    for (size_t i = 0; filled && i < profile->regions.count; i++) {
        row_of[i] = UNKNOWN;
        if (sheet->only && strcmp(sheet->only, profile->regions.items[i].name) != 0)
            continue;
        row_of[i] = row_for(sheet, &seen, places[paths->of_region[i]], i);
        filled = known(row_of[i]);
        if (filled)
            add_calls(&sheet->rows.items[row_of[i]], profile->regions.items[i]);
    }
    FOR_EACH(counter, &profile->region_counters) {
        for (size_t i = 0; filled && known(row_of[counter->region]) && i < MEASURE_COUNT; i++) {
            int64_t *value = &sheet->rows.items[row_of[counter->region]].values[i];
            if (strcmp(counter->event, mfm_measures[i].event) == 0)
                *value = add_known(*value, counter->value);
        }
    }
    map_free(&seen);
    free(places);
    free(row_of);
    return filled;
}

static int compare_rows(const void *left, const void *right)
{
    const struct row *a = left;
    const struct row *b = right;
    return a->place != b->place ? compare64(a->place, b->place) : compare64(a->tid, b->tid);
}

static int compare_tids(const void *left, const void *right)
{
    return compare64(*(const int64_t *)left, *(const int64_t *)right);
}

/* From every timer, so that a thread has the same number whichever is printed. */
static bool number_threads(struct sheet *sheet)
{
    const struct profile *profile = &sheet->profile;
    bool *timed = calloc(profile->threads.count + 1, sizeof(*timed));
    bool numbered = timed;
    for (size_t i = 0; numbered && i < profile->regions.count; i++) {
        int64_t index = profile->regions.items[i].thread;
        const struct thread *thread = &profile->threads.items[index];
        if (timed[index] || thread_is_main(thread, profile->processes.items))
            continue;
        int64_t *tid = ARRAY_PUSH(&sheet->tids);
        numbered = timed[index] = tid;
        if (tid)
            *tid = known_or(thread->tid, INT64_MAX);
    }
    free(timed);
    numbered = numbered && ARRAY_PUSH(&sheet->tids);
    ARRAY_SORT(&sheet->tids, compare_tids);
    return numbered;
}

static bool collect_rows(struct sheet *sheet)
{
    struct paths paths;
    size_t *order = paths_build(&paths, &sheet->profile)
                        ? regions_in_tree_order(paths.tree.items, paths.tree.count, NULL)
                        : NULL;
    bool collected = order && fill_rows(sheet, &paths, order) && number_threads(sheet);
    free(order);
    paths_free(&paths);
    if (collected && sheet->only && !sheet->rows.count) {
        struct row *row = ARRAY_PUSH(&sheet->rows);
        if (row)
            *row = empty_row(sheet->only);
        collected = row;
    }
    ARRAY_SORT(&sheet->rows, compare_rows);
    return collected;
}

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

static void add_row(struct sheet *sheet, const struct row *row, struct figure thread)
{
    static const struct figure off = {"-"};
    const struct region *sum = &row->sum;
    unsigned options = options_of(sum->name);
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

static struct figure thread_number(const struct sheet *sheet, int64_t tid)
{
    const int64_t *found =
        bsearch(&tid, sheet->tids.items, sheet->tids.count, sizeof(tid), compare_tids);
    return format_integer(found ? found - sheet->tids.items : UNKNOWN);
}

/* The rows of one path: their sum, if there are several, and then each. Returns the next path's. */
static const struct row *add_timer(struct sheet *sheet, const struct row *first)
{
    struct row all = empty_row(first->sum.name);
    all.indent = first->indent;
    const struct row *end = first;
    int64_t used = 0;
    for (; end < sheet->rows.items + sheet->rows.count && end->place == first->place; end++) {
        used += !region_is_unused(&end->sum);
        add_calls(&all, end->sum);
        for (size_t i = 0; i < MEASURE_COUNT; i++)
            all.values[i] = add_known(all.values[i], end->values[i]);
    }
    if (used != 1)
        add_row(sheet, &all, (struct figure){"sum"});
    for (const struct row *row = first; row < end; row++) {
        if (!region_is_unused(&row->sum))
            add_row(sheet, row, thread_number(sheet, row->tid));
    }
    return end;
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

static bool print_sheet(struct sheet *sheet, MFM_LogHandle log, FILE *stream)
{
    if (!collect_rows(sheet))
        return false;
    if (known(job_rank()))
        fprintf(stream, "Timers of rank %s\n", format_integer(job_rank()).text);
    if (!sheet->rows.count) {
        fputs("No timers have been started.\n", stream);
        return true;
    }
    choose_columns(sheet);
    for (const struct row *row = sheet->rows.items; row < sheet->rows.items + sheet->rows.count;)
        row = add_timer(sheet, row);
    table_print(&sheet->table, stream, &(struct style){0});
    print_reasons(mfm_log_first_time(log, sheet->lacking), stream);
    int64_t unreported = sheet->only ? 0 : mfm_unreported_mistakes();
    if (unreported)
        fprintf(stream, "%s more bad %s ignored than stderr shows.\n",
                format_count(unreported).text, plural(unreported, "call was", "calls were"));
    return !sheet->table.out_of_memory;
}

static int make_text(const char *only, MFM_LogHandle log, char **text)
{
    struct sheet sheet = {.only = only};
    size_t size;
    int result = sjp_take_profile(&sheet.profile);
    FILE *stream = result == 0 ? open_memstream(text, &size) : NULL;
    if (result == 0 && (!stream || !print_sheet(&sheet, log, stream)))
        result = -ENOMEM;
    if (stream && fclose(stream) != 0)
        result = -ENOMEM;
    table_free(&sheet.table);
    ARRAY_FREE(&sheet.rows);
    ARRAY_FREE(&sheet.tids);
    profile_free(&sheet.profile);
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
    else if (result == 0 && !runtime_is_off())
        result = mfm_log_write(log, text);
    free(text);
    errno = saved_errno;
    return result;
}
