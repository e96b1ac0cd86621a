/* The meter's tables: one for each of a few CPUs, one over them all, or their steps in time. */
#include "render/text/page.h"

#include "base/text.h"
#include "render/text/report.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum {
    FEW_CPUS = 4
};

#define DAY_NS (86400 * NS_PER_S)

static struct figure format_timestamp(const struct profile *profile, int64_t instant_ns,
                                      bool with_day)
{
    struct figure figure = {"n/a"};
    time_t seconds = add_known(profile_started_unix_ns(profile), instant_ns) / NS_PER_S;
    struct tm date;
    if (localtime_r(&seconds, &date))
        strftime(figure.text, sizeof(figure.text), with_day ? "%F %T" : "%T", &date);
    return figure;
}

static bool is_long_window(const struct profile *profile)
{
    return profile->runs.count && profile->runs.items[0].elapsed_ns > DAY_NS;
}

static struct figure format_coverage(const struct meter_entry *entry)
{
    return format_share(min64(entry->elapsed_ns, entry->span_ns),
                        entry->span_ns > 0 ? entry->span_ns : UNKNOWN);
}

static struct phrase label_of(const struct meter_entry *entry)
{
    return phrase_of("%s%s", entry->name, entry->shared > 0 ? " *" : "");
}

static void finish_table(struct page *page, struct table *table, int64_t cpu)
{
    table_print(table, page->stream, page->style);
    page->out_of_memory |= table->out_of_memory;
    table_free(table);
    double ratio = meter_hit_ratio(page->profile, cpu);
    if (!isnan(ratio))
        fprintf(page->stream, "Cache hit ratio: %s%%\n", format_decimal(100 * ratio, 1).text);
}

/* Steps come in the order of their entries, so `cursor` only moves on. */
static const struct meter_step *find_peak(const struct profile *profile, int64_t entry,
                                          size_t *cursor)
{
    const struct meter_step *peak = NULL;
    const struct meter_entry *record = &profile->meter_entries.items[entry];
    for (; *cursor < profile->meter_steps.count; ++*cursor) {
        const struct meter_step *step = &profile->meter_steps.items[*cursor];
        if (step->entry > entry)
            break;
        if (step->entry == entry &&
            meter_step_level(record, step) > (peak ? meter_step_level(record, peak) : 0))
            peak = step;
    }
    return peak;
}

static void print_cpu_title(const struct page *page, const struct meter_cpu *cpu)
{
    fprintf(page->stream, "\n%sCPU %s%s", style_bold(page->style), format_integer(cpu->cpu).text,
            style_plain(page->style));
    if (known(cpu->online))
        fputs(!cpu->online       ? ": offline"
              : !cpu->enabled    ? ": off"
              : cpu->yielded > 0 ? ": on, yielded"
                                 : ": on",
              page->stream);
    fprintf(page->stream, ", TICKS:%s\n", format_integer(cpu->ticks).text);
}

static void print_cpu(struct page *page, int64_t index, size_t *step_cursor)
{
    static const struct column columns[] = {
        {"entry", COLUMN_TEXT},         {"reading", COLUMN_FIGURE},
        {"value", COLUMN_FIGURE, 2},    {"watched", COLUMN_DURATION, 1},
        {"coverage", COLUMN_FIGURE},    {"peak", COLUMN_FIGURE, 0, true},
        {"at", COLUMN_FIGURE, 0, true},
    };
    const struct profile *profile = page->profile;
    struct table table = TABLE_OF(columns);
    FOR_EACH(entry, &profile->meter_entries) {
        if (entry->meter != index)
            continue;
        struct meter_reading reading = meter_read(entry);
        const struct meter_step *peak =
            find_peak(profile, entry - profile->meter_entries.items, step_cursor);
        struct figure value =
            reading.is_share ? format_duration(entry->value) : format_count(entry->value);
        struct figure highest = meter_format_level(entry, peak ? meter_step_level(entry, peak) : 0);
        struct figure when =
            format_timestamp(profile, peak ? peak->start_ns : 0, is_long_window(profile));
        table_add_row(&table, (struct cell[]){{label_of(entry).text},
                                              {meter_format_level(entry, reading.level).text},
                                              {value.text},
                                              {.number = entry->elapsed_ns},
                                              {format_coverage(entry).text},
                                              {peak ? highest.text : ""},
                                              {peak ? when.text : ""}});
    }

    if (!table_rows(&table)) {
        table_free(&table);
        return;
    }
    print_cpu_title(page, &profile->meter.items[index]);
    finish_table(page, &table, profile->meter.items[index].cpu);
}

struct overall {
    struct meter_entry sum;
    const struct meter_entry *highest;
};

static void add_to_overall(struct overall *overall, const struct meter_entry *entry)
{
    overall->sum.value = add_known(overall->sum.value, entry->value);
    overall->sum.elapsed_ns = add_known(overall->sum.elapsed_ns, entry->elapsed_ns);
    overall->sum.span_ns = add_known(overall->sum.span_ns, entry->span_ns);
    double highest = meter_read(overall->highest).level;
    if (isnan(highest) || meter_read(entry).level > highest)
        overall->highest = entry;
}

static void print_overall(struct page *page, size_t cpus)
{
    static const struct column columns[] = {
        {"entry", COLUMN_TEXT},    {"mean", COLUMN_FIGURE},     {"highest", COLUMN_FIGURE},
        {"on CPU", COLUMN_FIGURE}, {"coverage", COLUMN_FIGURE},
    };
    ARRAY(struct overall) rows = {0};
    FOR_EACH(entry, &page->profile->meter_entries) {
        size_t i = 0;
        while (i < rows.count &&
               (rows.items[i].sum.name != entry->name || rows.items[i].sum.mode != entry->mode))
            i++;
        if (i < rows.count)
            add_to_overall(&rows.items[i], entry);
        else if (ARRAY_PUSH(&rows))
            rows.items[i] = (struct overall){*entry, entry};
        else
            page->out_of_memory = true;
    }

    struct table table = TABLE_OF(columns);
    FOR_EACH(row, &rows)
        table_add_row(
            &table, (struct cell[]){
                        {label_of(&row->sum).text},
                        {meter_format_level(&row->sum, meter_read(&row->sum).level).text},
                        {meter_format_level(row->highest, meter_read(row->highest).level).text},
                        {format_integer(page->profile->meter.items[row->highest->meter].cpu).text},
                        {format_coverage(&row->sum).text}});
    ARRAY_FREE(&rows);
    fprintf(page->stream, "\n%s%zu CPUs%s (`sojourn meter show --cpu LIST` shows each)\n",
            style_bold(page->style), cpus, style_plain(page->style));
    finish_table(page, &table, UNKNOWN);
}

void print_meter(struct page *page)
{
    const struct profile *profile = page->profile;
    size_t cpus = 0;
    bool shared = false;
    FOR_EACH(entry, &profile->meter_entries) {
        cpus += entry == profile->meter_entries.items || entry->meter != entry[-1].meter;
        shared |= entry->shared > 0;
    }

    if (!cpus)
        return;
    size_t step_cursor = 0;
    if (cpus > FEW_CPUS && !page->view->each_thread) {
        print_overall(page, cpus);
    } else {
        for (size_t i = 0; i < profile->meter.count; i++)
            print_cpu(page, (int64_t)i, &step_cursor);
    }

    fprintf(page->stream, "\n%s", style_dim(page->style));
    page_print(page, "", "A reading is an estimate from the time for which its entry was watched.");
    if (shared)
        page_print(page, "* ", "Belongs to a device or cluster, and is counted on one CPU only.");
    fputs(style_plain(page->style), page->stream);
}

/* A row for each step, and a column for each of `count` entries from `first` on. */
static void print_series(struct page *page, size_t first, size_t count)
{
    const struct profile *profile = page->profile;
    const struct meter_entry *entries = profile->meter_entries.items + first;
    const struct meter_step *end = profile->meter_steps.items + profile->meter_steps.count;
    const struct meter_step *next[TABLE_COLUMN_LIMIT];
    struct column columns[TABLE_COLUMN_LIMIT] = {{"from", COLUMN_TEXT}};
    for (size_t i = 0; i < count; i++) {
        columns[i + 1] = (struct column){entries[i].name, COLUMN_FIGURE};
        for (next[i] = i ? next[i - 1] : profile->meter_steps.items;
             next[i] < end && next[i]->entry < (int64_t)(first + i);)
            next[i]++;
    }

    struct table table = {.columns = columns, .column_count = count + 1};
    for (;;) {
        /* An entry has no step for a time when it was not in the table. */
        int64_t start_ns = INT64_MAX;
        for (size_t i = 0; i < count; i++) {
            next[i] = next[i] < end && next[i]->entry == (int64_t)(first + i) ? next[i] : end;
            start_ns = next[i] < end ? min64(start_ns, next[i]->start_ns) : start_ns;
        }
        if (start_ns == INT64_MAX)
            break;
        struct figure figures[TABLE_COLUMN_LIMIT] = {
            format_timestamp(profile, start_ns, is_long_window(profile))};
        struct cell cells[TABLE_COLUMN_LIMIT] = {{figures[0].text}};
        for (size_t i = 0; i < count; i++) {
            bool has_step = next[i] < end && next[i]->start_ns == start_ns;
            figures[i + 1] = meter_format_level(
                &entries[i], has_step ? meter_step_level(&entries[i], next[i]++) : NAN);
            cells[i + 1].text = figures[i + 1].text;
        }
        table_add_row(&table, cells);
    }
    table_print(&table, page->stream, page->style);
    page->out_of_memory |= table.out_of_memory;
    table_free(&table);
}

/* Each CPU's entries go into as many tables as the width calls for. */
static void print_all_series(struct page *page)
{
    const struct profile *profile = page->profile;
    const struct meter_entry *entries = profile->meter_entries.items;
    for (size_t first = 0, count; first < profile->meter_entries.count; first += count) {
        int width = text_width(format_timestamp(profile, 0, is_long_window(profile)).text);
        for (count = 0;
             first + count < profile->meter_entries.count &&
             entries[first + count].meter == entries[first].meter && count + 1 < TABLE_COLUMN_LIMIT;
             count++) {
            width += meter_column_width(&entries[first + count]);
            if (count && page->style->width && width > page->style->width)
                break;
        }
        print_cpu_title(page, &profile->meter.items[entries[first].meter]);
        print_series(page, first, count);
    }
}

static int render(const struct profile *profile, const struct view *view, FILE *stream,
                  void (*print_tables)(struct page *), struct error *error)
{
    struct page page = PAGE_OF(profile, view, stream);
    int64_t length_ns = profile->runs.count ? profile->runs.items[0].elapsed_ns : UNKNOWN;
    if (known(length_ns))
        fprintf(stream, "Meter history from %s to %s (%s)\n",
                format_timestamp(profile, 0, true).text,
                format_timestamp(profile, length_ns, true).text, format_duration(length_ns).text);
    else if (profile->runs.count)
        fprintf(stream, "Meter totals at %s\n", format_timestamp(profile, 0, true).text);
    print_tables(&page);
    print_notices(&page);
    return page_end(&page, error);
}

int render_meter_text(const struct profile *profile, const struct view *view, FILE *stream,
                      struct error *error)
{
    return render(profile, view, stream, print_meter, error);
}

int render_meter_steps(const struct profile *profile, const struct view *view, FILE *stream,
                       struct error *error)
{
    return render(profile, view, stream, print_all_series, error);
}
