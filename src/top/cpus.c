#include "top/cpus.h"

#include "base/hash.h"
#include "base/text.h"
#include "meter/client.h"
#include "model/ops/arrange.h"
#include "model/ops/merge.h"
#include "render/text/table.h"

#include <errno.h>
#include <math.h>

enum {
    PATIENCE_MS = 500,
    FIXED_COLUMNS = 3,
    ENTRY_LIMIT = TABLE_COLUMN_LIMIT - FIXED_COLUMNS,
    FIXED_WIDTH = 3 + 2 + 7 + 2 + TREND_POLLS, /* The CPU, its state and the sparkline. */
};

static uint64_t name_key(const char *name)
{
    return hash_bytes(name, strlen(name));
}

static void extend_trend(struct cpus *cpus, const struct meter_entry *entry)
{
    int64_t *index =
        map_at(&cpus->trend_of, cpus->recent.meter.items[entry->meter].cpu, name_key(entry->name));
    if (index && !known(*index) && ARRAY_PUSH(&cpus->trends)) {
        *index = (int64_t)cpus->trends.count - 1;
        for (int i = 0; i < TREND_POLLS; i++)
            cpus->trends.items[*index].levels[i] = NAN;
    }
    if (!index || !known(*index))
        return;

    double *levels = cpus->trends.items[*index].levels;
    memmove(levels, levels + 1, (TREND_POLLS - 1) * sizeof(*levels));
    levels[TREND_POLLS - 1] = meter_read(entry).level;
}

void cpus_poll(struct cpus *cpus)
{
    struct profile now = {0};
    *cpus->trouble.message = '\0';
    int result = meter_fetch(&now, PATIENCE_MS, &cpus->trouble);
    if (result == -ENOENT)
        error_format(&cpus->trouble, "No meter is running; `sojourn meter serve all` starts one.");
    else if (result == 0 && !now.meter_entries.count)
        error_format(&cpus->trouble,
                     "The meter is off on every CPU; `sojourn meter all` turns it on.");
    profile_free(&cpus->recent);
    profile_merge(&cpus->recent, &now);
    meter_subtract(&cpus->recent, &cpus->total);
    profile_free(&cpus->total);
    cpus->total = now;
    FOR_EACH(entry, &cpus->recent.meter_entries)
        extend_trend(cpus, entry);
}

/* From nothing to the highest level that this CPU has shown. */
static void draw_trend(const struct cpus *cpus, int64_t cpu, const char *name,
                       const struct style *style, char *to)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    int64_t index = map_get(&cpus->trend_of, cpu, name_key(name));
    *to = '\0';
    if (!known(index))
        return;

    const double *levels = cpus->trends.items[index].levels;
    double highest = 0;
    for (int i = 0; i < TREND_POLLS; i++)
        highest = levels[i] > highest ? levels[i] : highest;
    for (int i = 0; i < TREND_POLLS; i++) {
        int step = levels[i] > 0 ? (int)(levels[i] / highest * 7 + 0.5) : 0;
        to = stpcpy(to, isnan(levels[i]) ? " " : (style->unicode ? blocks : letters)[step]);
    }
}

/* One entry for each column. Those that only one CPU carries come last. */
static size_t list_columns(const struct profile *profile, const struct meter_entry **samples)
{
    size_t count = 0;
    for (int shared = false; shared <= true; shared++) {
        FOR_EACH(entry, &profile->meter_entries) {
            size_t at = 0;
            while (at < count && samples[at]->name != entry->name)
                at++;
            if (at == count && count < ENTRY_LIMIT && (entry->shared > 0) == shared)
                samples[count++] = entry;
        }
    }
    return count;
}

static const char *state_of(const struct meter_cpu *cpu)
{
    if (cpu->online == false)
        return "offline";
    if (cpu->enabled != true)
        return "off";
    return cpu->yielded == true ? "yielded" : "on";
}

static void add_cpu(const struct cpus *cpus, const struct profile *profile,
                    const struct children *entries, size_t index, const char *trend_name,
                    const struct style *style, struct table *table)
{
    const struct meter_cpu *cpu = &profile->meter.items[index];
    char trend[TREND_POLLS * sizeof("█")];
    draw_trend(cpus, cpu->cpu, trend_name, style, trend);

    struct cell cells[TABLE_COLUMN_LIMIT] = {
        {.number = cpu->cpu}, {.text = state_of(cpu)}, {.text = trend}};
    struct figure levels[TABLE_COLUMN_LIMIT];
    for (int64_t i = entries->first[index]; known(i); i = entries->next[i]) {
        const struct meter_entry *entry = &profile->meter_entries.items[i];
        for (size_t column = FIXED_COLUMNS; column < table->column_count; column++) {
            if (table->columns[column].title != entry->name)
                continue;
            levels[column] = meter_format_level(entry, meter_read(entry).level);
            cells[column].text = levels[column].text;
        }
    }
    table_add_row(table, cells);
}

void cpus_print(const struct cpus *cpus, bool incremental, struct shown_entries *shown,
                const struct style *style, FILE *stream)
{
    const struct profile *profile = incremental ? &cpus->recent : &cpus->total;
    const struct meter_entry *samples[ENTRY_LIMIT];
    int64_t count = (int64_t)list_columns(profile, samples);
    *shown = (struct shown_entries){clamp64(shown->first, 0, count - 1), 0, count};

    struct children entries;
    if (!count || !children_index(&entries, profile, LIST_meter_entries, meter_entry_fields)) {
        fputs(style_dim(style), stream);
        text_print(stream, cpus->trouble.message, style->width ? style->width : INT32_MAX);
        fprintf(stream, "%s\n", style_plain(style));
        return;
    }

    struct column columns[TABLE_COLUMN_LIMIT] = {{"cpu", COLUMN_COUNT},
                                                 {"meter", COLUMN_TEXT},
                                                 {"trend ->", COLUMN_FIGURE, .expendable = 1}};
    struct table table = {.columns = columns, .column_count = FIXED_COLUMNS};
    for (int64_t i = shown->first, width = FIXED_WIDTH; i < count; i++) {
        width += meter_column_width(samples[i]);
        if (style->width && width > style->width && shown->count)
            break;
        columns[table.column_count++] = (struct column){samples[i]->name, COLUMN_FIGURE};
        shown->count++;
    }

    for (size_t i = 0; i < profile->meter.count; i++)
        add_cpu(cpus, profile, &entries, i, samples[shown->first]->name, style, &table);
    table_print(&table, stream, style);
    table_free(&table);
    children_free(&entries);
}

void cpus_free(struct cpus *cpus)
{
    profile_free(&cpus->total);
    profile_free(&cpus->recent);
    ARRAY_FREE(&cpus->trends);
    map_free(&cpus->trend_of);
}
