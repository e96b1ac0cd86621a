#include "render/text/lockstat.h"

#include "base/text.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#define ROUNDS_TO_ALL 0.995

enum {
    BAR_WIDTH = 30,
    POWER_LIMIT = 63,
    STACK_COLUMN = 53,
    SHORTEST_RULE = 72,
    CALL_SITE_BYTES = 1024,
};

enum {
    COUNT,
    INDV,
    CUML,
    RCNT,
    NSEC,
    LOCK,
    CALLER,
    THREAD,
    SECONDS,
    COLUMNS
};

struct sheet {
    struct page *page;
    const struct lock_view *view;
    const struct lock_section *section;
    double seconds;
    bool traced;
    const char *titles; /* The table's first line. */
    int rule_width;
};

static const char *or_unknown(const char *text)
{
    return text ? text : "n/a";
}

static size_t shown_rows(const struct lock_section *section, const struct lock_view *view)
{
    return view->top ? (size_t)min64(view->top, (int64_t)section->rows.count) : section->rows.count;
}

/* The mean duration of a row's events; of a sampled row, which has none, all its time. */
static int64_t row_nsec(const struct lock_row *row)
{
    return known(row->total_ns) && row->count > 0 ? row->total_ns / row->count : row->total_ns;
}

static struct figure format_rate(int64_t count, double seconds)
{
    return format_decimal(known(count) && seconds > 0 ? (double)count / seconds : NAN, 0);
}

static struct figure format_references(const struct lock_row *row)
{
    bool measured = known(row->readers) && row->count > 0;
    return format_decimal(measured ? (double)row->readers / (double)row->count : NAN, 2);
}

static void print_title(const struct sheet *sheet)
{
    const struct section_key *key = &sheet->section->key;
    FILE *stream = sheet->page->stream;
    const char *title =
        key->event == EVENT_PROFILE ? "Profiling interrupt" : lock_event_types[key->event].title;
    if (key->untraced) {
        fprintf(stream, "%s, an estimate: %s%s%s, ~%s",
                strcmp(key->space, SPACE_USER) == 0 ? "Sampled in locks that bypass libc"
                                                    : "Sampled outside the tracepoints",
                title, key->access ? " to " : "", key->access ? key->access : "",
                format_duration(sheet->section->total_ns).text);
        return;
    }

    if (key->access && is_rw_event(key->event))
        fprintf(stream, "R/W %s%s", strcmp(key->access, ACCESS_READ) == 0 ? "reader" : "writer",
                strrchr(title, ' '));
    else
        fputs(title, stream);
    fprintf(stream, ": %s events in %s seconds (%s events/sec)",
            format_integer(sheet->section->count).text, format_decimal(sheet->seconds, 3).text,
            format_rate(sheet->section->count, sheet->seconds).text);
}

static void describe_columns(const struct sheet *sheet, struct column columns[COLUMNS])
{
    const struct lock_view *view = sheet->view;
    bool samples = sheet->section->key.event == EVENT_PROFILE;
    bool merged = !sheet->traced;
    const char *lock = samples ? "CPU" : "Lock";
    if (view->any_lock && merged)
        lock = samples ? "Hottest CPU" : "Hottest Lock";
    const char *titles[COLUMNS] = {
        view->rates ? "ops/s" : "Count",
        view->generated ? "genr" : "indv",
        "cuml",
        "rcnt",
        sheet->section->key.untraced ? "total nsec" : "    nsec",
        lock,
        view->any_caller && merged ? "Hottest Caller" : "Caller",
        "Thread",
        "Seconds",
    };
    for (int i = 0; i < COLUMNS; i++)
        columns[i] =
            (struct column){titles[i], i == LOCK || i == CALLER ? COLUMN_TEXT : COLUMN_FIGURE,
                            .hide_if_empty = true};
}

static void add_row(const struct sheet *sheet, struct table *table, const struct lock_row *row,
                    int64_t *sum)
{
    const struct lock_view *view = sheet->view;
    const struct lock_section *section = sheet->section;
    bool by_time = section_is_by_time(section, view);
    int64_t whole = by_time ? section->total_ns : section->count;
    int64_t part = by_time ? row->total_ns : row->count;
    *sum = add_known(*sum, part);
    struct figure figures[COLUMNS] = {
        [INDV] = format_share(part, whole),
        [CUML] = view->generated ? (struct figure){"----"} : format_share(*sum, whole),
    };
    if (!section->key.untraced) {
        figures[COUNT] =
            view->rates ? format_rate(row->count, sheet->seconds) : format_integer(row->count);
        figures[RCNT] = format_references(row);
    }

    if (!view->counts_only && known(section->total_ns))
        figures[NSEC] = format_integer(row_nsec(row));
    if (sheet->traced) {
        figures[THREAD] = format_integer(row->tid);
        figures[SECONDS] = format_decimal((double)row->start_ns / NS_PER_S, 6);
    }

    struct cell cells[COLUMNS] = {0};
    for (int i = 0; i < COLUMNS; i++)
        cells[i].text = figures[i].text;
    cells[LOCK].text = section->key.untraced && !row->lock.text ? "" : or_unknown(row->lock.text);
    cells[CALLER].text = or_unknown(row->caller.text);
    table_add_row(table, cells);
}

/* The table's lines, to free, so that more can be printed between them. Or NULL. */
static char *draw_table(const struct sheet *sheet)
{
    struct column columns[COLUMNS];
    describe_columns(sheet, columns);
    struct table table = TABLE_OF(columns);
    table.narrow_gaps = true;
    int64_t sum = 0;
    for (size_t i = 0; i < shown_rows(sheet->section, sheet->view); i++)
        add_row(sheet, &table, &sheet->section->rows.items[i], &sum);
    char *text = NULL;
    size_t size;
    FILE *stream = table.out_of_memory ? NULL : open_memstream(&text, &size);
    if (stream)
        table_print(&table, stream, &(struct style){.width = sheet->page->style->width});
    table_free(&table);
    if (stream && fclose(stream) == 0)
        return text;
    free(text);
    return NULL;
}

static void print_rule(const struct sheet *sheet)
{
    for (int i = 0; i < sheet->rule_width; i++)
        fputc('-', sheet->page->stream);
    fputc('\n', sheet->page->stream);
}

static int room_after(const struct sheet *sheet, int column)
{
    int width = sheet->page->style->width;
    return width ? (int)max64(width - column, BAR_WIDTH / 2) : INT_MAX;
}

static void print_holder(const struct sheet *sheet, const struct lock_row *row)
{
    FILE *stream = sheet->page->stream;
    struct column columns[COLUMNS];
    describe_columns(sheet, columns);
    const char *lock = strstr(sheet->titles, columns[LOCK].title); /* The holder stands below it. */
    if (!row->holder.text || !lock)
        return;
    int column = fprintf(stream, "%*s", (int)(lock - sheet->titles) + 2, "");
    fputs(style_dim(sheet->page->style), stream);
    if (row->total_ns > 0 && (double)row->holder.weight < ROUNDS_TO_ALL * (double)row->total_ns)
        column += fprintf(stream, "%s ", format_share(row->holder.weight, row->total_ns).text);
    column += fprintf(stream, "held by ");
    text_print(stream, row->holder.text, room_after(sheet, column));
    fprintf(stream, "%s\n", style_plain(sheet->page->style));
}

/* A row for each power of two, from `first` to before `end`. */
struct powers {
    int64_t counts[POWER_LIMIT];
    int64_t total;
    int first;
    int end;
};

static struct powers count_powers(const struct histogram *histogram)
{
    struct powers powers = {0};
    for (uint32_t i = 0; i < histogram->count; i++) {
        const struct histogram_point *point = &histogram->points[i];
        int power = 63 - __builtin_clzll(max64(point->ns, 1));
        powers.counts[power] = add_known(powers.counts[power], point->count);
        powers.total = add_known(powers.total, point->count);
        powers.first = i ? powers.first : power;
        powers.end = power + 1;
    }
    return powers;
}

static int print_bar(FILE *stream, const struct powers *powers, int power)
{
    char bar[BAR_WIDTH + 1] = "";
    double share = (double)powers->counts[power] / (double)max64(powers->total, 1);
    memset(bar, '@', clamp64((int64_t)(share * BAR_WIDTH), 0, BAR_WIDTH));
    return fprintf(stream, "%10s |%-*s %s", format_integer(INT64_C(1) << power).text, BAR_WIDTH,
                   bar, format_integer(powers->counts[power]).text);
}

/* NULL unless it is that of the holder that the row names. */
static const char *holder_stack_of(const struct lock_row *row)
{
    const char *stack = row->holder_stack.text;
    const char *holder = row->holder.text;
    bool same = stack && holder && strcspn(stack, "\n") == strlen(holder) &&
                memcmp(stack, holder, strlen(holder)) == 0;
    return same ? stack : NULL;
}

/* The histogram, with the stacks beside it. */
static void print_details(const struct sheet *sheet, const struct lock_row *row)
{
    FILE *stream = sheet->page->stream;
    struct powers powers = count_powers(&row->histogram);
    const char *holder = holder_stack_of(row);
    char *stacks = NULL;
    if (asprintf(&stacks, "%s%s%s%s%s", row->stack ? "Stack\n" : "", row->stack ? row->stack : "",
                 row->stack && holder ? "\n\n" : "", holder ? "Holder's stack (sampled)\n" : "",
                 holder ? holder : "") < 0) {
        sheet->page->out_of_memory = true;
        return;
    }

    int stack_column = powers.total ? STACK_COLUMN : (int)strlen("      ");
    const char *lines = stacks;
    fputc('\n', stream);
    for (int power = powers.first - 1; power < powers.end || *lines; power++) {
        int column = 0;
        if (power < powers.first && powers.total)
            column = fprintf(stream, "      nsec ------ Time Distribution ------ count");
        else if (power >= powers.first && power < powers.end)
            column = print_bar(stream, &powers, power);
        char call_site[CALL_SITE_BYTES];
        lines = text_take_line(lines, call_site, sizeof(call_site));
        if (*call_site) {
            column += fprintf(stream, "%*s", (int)max64(stack_column - column, 1), "");
            text_print(stream, call_site, room_after(sheet, column));
        }
        fputc('\n', stream);
    }
    free(stacks);
}

static bool has_details(const struct lock_row *row)
{
    return row->histogram.count || row->stack || holder_stack_of(row);
}

/* Ends each line of `text` with a NUL, and returns the widest one's width. */
static int split_lines(char *text)
{
    int widest = 0;
    for (char *end; (end = strchr(text, '\n')); text = end + 1) {
        *end = '\0';
        widest = (int)max64(widest, text_width(text));
    }
    return widest;
}

void print_lock_section(struct page *page, const struct lock_section *section)
{
    struct sheet sheet = {page, page->view->locks, section, page_seconds(page),
                          .traced = page->view->locks->traces && section->key.space};
    char *text = draw_table(&sheet);
    page->out_of_memory |= !text;
    if (!text)
        return;

    sheet.titles = text;
    sheet.rule_width = (int)min64(max64(split_lines(text), SHORTEST_RULE), room_after(&sheet, 0));
    fprintf(page->stream, "\n%s", style_bold(page->style));
    print_title(&sheet);
    fprintf(page->stream, "%s\n\n", style_plain(page->style));
    const struct lock_row *rows = section->rows.items;
    size_t count = shown_rows(section, sheet.view);
    const char *line = text;
    for (size_t i = 0; i < count; i++) {
        /* As in lockstat, a row with details stands alone, between rules and under the titles. */
        bool alone = has_details(&rows[i]);
        if (alone || (i > 0 && has_details(&rows[i - 1])))
            print_rule(&sheet);
        if (alone || i == 0 || has_details(&rows[i - 1]))
            fprintf(page->stream, "%s\n", sheet.titles);
        if (!alone && i == 0)
            print_rule(&sheet);
        line += strlen(line) + 1;
        fprintf(page->stream, "%s\n", line);
        print_holder(&sheet, &rows[i]);
        if (alone)
            print_details(&sheet, &rows[i]);
    }
    print_rule(&sheet);
    free(text);
}

static void print_field(FILE *stream, const char *text)
{
    fputc('\t', stream);
    text_print(stream, or_unknown(text), INT_MAX);
}

static void print_powers(FILE *stream, const struct histogram *histogram)
{
    struct powers powers = count_powers(histogram);
    fputs(powers.total ? "\t" : "\tn/a", stream);
    for (int power = powers.first; power < powers.end; power++)
        fprintf(stream, "%s%s:%s", power > powers.first ? "," : "",
                format_integer(INT64_C(1) << power).text,
                format_integer(powers.counts[power]).text);
}

void print_lock_lines(struct page *page, const struct lock_section *section)
{
    const struct lock_view *view = page->view->locks;
    const struct section_key *key = &section->key;
    FILE *stream = page->stream;
    double seconds = page_seconds(page);
    for (size_t i = 0; i < shown_rows(section, view); i++) {
        const struct lock_row *row = &section->rows.items[i];
        fputs(key->event == EVENT_PROFILE ? "profile" : lock_event_types[key->event].name, stream);
        print_field(stream, key->space);
        print_field(stream, key->access);
        print_field(stream, view->rates ? format_rate(row->count, seconds).text
                                        : format_integer(row->count).text);
        print_field(stream, format_references(row).text);
        print_field(stream, key->untraced ? NULL : format_integer(row_nsec(row)).text);
        print_field(stream, format_integer(row->total_ns).text);
        print_field(stream, row->lock.text);
        print_field(stream, row->caller.text);
        print_field(stream, row->holder.text);
        if (view->traces) {
            print_field(stream, known(row->start_ns) ? format_integer(row->tid).text : NULL);
            print_field(stream, format_integer(row->start_ns).text);
        }
        if (view->histograms)
            print_powers(stream, &row->histogram);
        for (const char *stack = row->stack; stack && *stack;) {
            char call_site[CALL_SITE_BYTES];
            stack = text_take_line(stack, call_site, sizeof(call_site));
            print_field(stream, call_site);
        }
        fputc('\n', stream);
    }
}
