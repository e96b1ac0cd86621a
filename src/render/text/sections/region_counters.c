/* What events counted in each region, summed over like threads. */
#include "render/text/page.h"

#include "base/map.h"
#include "base/text.h"
#include "model/ops/order.h"

#include <string.h>

enum {
    EVENTS_PER_TABLE = 5,
    TITLE_WIDTH = 40,
    SCREEN_ROWS = 6
};

struct sum {
    int64_t value;
    int64_t least_percent; /* Of the time that it was on the PMU. */
    bool present;
};

/* A few events, each with a sum for every group of regions. */
struct sheet {
    const struct region_counter *events[EVENTS_PER_TABLE];
    size_t count;
    struct sum (*sums)[EVENTS_PER_TABLE];
};

static void add_up(const struct page *page, struct sheet *sheet)
{
    memset(sheet->sums, 0, page->groups->regions.count * sizeof(*sheet->sums));
    FOR_EACH(counter, &page->profile->region_counters) {
        for (size_t i = 0; i < sheet->count; i++) {
            if (counter->event != sheet->events[i]->event)
                continue;
            struct sum *sum = &sheet->sums[page->groups->region_group_of[counter->region]][i];
            if (!sum->present)
                *sum = (struct sum){UNKNOWN, 100, true};
            sum->value = add_known(sum->value, counter->value);
            if (counter->enabled_ns > 0 && counter->running_ns >= 0)
                sum->least_percent =
                    min64(sum->least_percent, (int64_t)(100.0 * (double)counter->running_ns /
                                                        (double)counter->enabled_ns));
        }
    }
}

static struct figure format_sum(const struct sum *sum, const char *unit)
{
    if (!sum->present)
        return (struct figure){""};
    struct figure value =
        same_text(unit, "ns") ? format_duration(sum->value) : format_count(sum->value);
    if (!known(sum->value) || sum->least_percent == 100)
        return value;
    struct figure marked;
    snprintf(marked.text, sizeof(marked.text), "~%.23s (%d%%)", value.text,
             (int)clamp64(sum->least_percent, 0, 99));
    return marked;
}

/* Where the sheet has an event of this name, with any modifiers. Or -1. */
static int place_of(const struct sheet *sheet, const char *name)
{
    for (size_t i = 0; i < sheet->count; i++) {
        const char *event = sheet->events[i]->event;
        if (strcspn(event, ":") == strlen(name) && strncmp(event, name, strlen(name)) == 0)
            return (int)i;
    }
    return -1;
}

static struct figure format_ipc(const struct sheet *sheet, const struct sum *sums)
{
    int instructions = place_of(sheet, "instructions");
    int cycles = place_of(sheet, "cycles");
    if (instructions < 0 || cycles < 0 || sums[cycles].value <= 0 || sums[instructions].value < 0 ||
        strcmp(strchrnul(sheet->events[cycles]->event, ':'),
               strchrnul(sheet->events[instructions]->event, ':')) != 0)
        return (struct figure){""};
    return format_decimal((double)sums[instructions].value / (double)sums[cycles].value, 2);
}

static bool has_sums(const struct sheet *sheet, size_t index)
{
    for (size_t i = 0; i < sheet->count; i++) {
        if (sheet->sums[index][i].present)
            return true;
    }
    return false;
}

/* The wall time from which regions are shown: on one screen, only the longest few are. */
static int64_t least_wall_ns(const struct page *page, const struct sheet *sheet)
{
    int64_t longest[SCREEN_ROWS + 1] = {0};
    for (size_t i = 0; page->view->one_screen && i < page->groups->regions.count; i++) {
        int64_t wall_ns = has_sums(sheet, i) ? page->groups->regions.items[i].time.wall_ns : 0;
        size_t at = SCREEN_ROWS;
        for (; at > 0 && longest[at - 1] < wall_ns; at--)
            longest[at] = longest[at - 1];
        longest[at] = wall_ns;
    }
    return longest[SCREEN_ROWS - 1] ? longest[SCREEN_ROWS - 1] : UNKNOWN;
}

static void add_row(const struct page *page, const struct sheet *sheet, size_t index,
                    struct table *table)
{
    const struct region *regions = page->groups->regions.items;
    struct figure figures[EVENTS_PER_TABLE + 1];
    struct cell cells[EVENTS_PER_TABLE + 2] = {{.text = regions[index].name}};
    for (int64_t at = regions[index].parent; known(at); at = regions[at].parent)
        cells[0].indent += has_sums(sheet, at);
    for (size_t i = 0; i < sheet->count; i++)
        figures[i] = format_sum(&sheet->sums[index][i], sheet->events[i]->unit);
    figures[sheet->count] = format_ipc(sheet, sheet->sums[index]);
    for (size_t i = 0; i <= sheet->count; i++)
        cells[i + 1].text = figures[i].text;
    table_add_row(table, cells);
}

static void add_rows(const struct page *page, const struct sheet *sheet, const size_t *order,
                     struct table *table)
{
    const struct region *regions = page->groups->regions.items;
    size_t count = page->groups->regions.count;
    int64_t least_ns = least_wall_ns(page, sheet);
    bool sections = regions[order[0]].thread != regions[order[count - 1]].thread;
    int64_t section = UNKNOWN;
    for (size_t i = 0; i < count; i++) {
        const struct region *region = &regions[order[i]];
        if (!has_sums(sheet, order[i]) || region->time.wall_ns < least_ns)
            continue;
        if (sections && section != region->thread)
            add_section_row(page, table, section = region->thread);
        add_row(page, sheet, order[i], table);
    }
}

static void print_sheet(struct page *page, struct sheet *sheet, const size_t *order)
{
    struct column columns[EVENTS_PER_TABLE + 2] = {{"region", COLUMN_TEXT}};
    char *titles[EVENTS_PER_TABLE] = {0};
    for (size_t i = 0; i < sheet->count; i++) {
        size_t size;
        FILE *title = open_memstream(&titles[i], &size);
        if (title) {
            text_print(title, sheet->events[i]->event, TITLE_WIDTH);
            fclose(title);
        }
        columns[i + 1] = (struct column){titles[i] ? titles[i] : "", COLUMN_FIGURE};
    }

    columns[sheet->count + 1] = (struct column){"IPC", COLUMN_FIGURE, .hide_if_empty = true};
    struct table table = {.columns = columns, .column_count = sheet->count + 2};
    add_up(page, sheet);
    add_rows(page, sheet, order, &table);
    page_print_table(page, &table);
    for (; sheet->count; sheet->count--)
        free(titles[sheet->count - 1]);
}

void print_region_counters(struct page *page)
{
    const struct groups *groups = page->groups;
    if (!page->profile->region_counters.count)
        return;

    size_t *order =
        regions_in_tree_order(groups->regions.items, groups->regions.count, page->view->sort_key);
    struct sheet sheet = {.sums = calloc(groups->regions.count + 1, sizeof(*sheet.sums))};
    struct map seen = {0};
    FOR_EACH(counter, &page->profile->region_counters) {
        int64_t *mark = order && sheet.sums ? map_at(&seen, (uintptr_t)counter->event, 0) : NULL;
        page->out_of_memory |= !mark;
        if (!mark || known(*mark))
            continue;
        *mark = true;
        sheet.events[sheet.count++] = counter;
        if (sheet.count == EVENTS_PER_TABLE)
            print_sheet(page, &sheet, order);
    }

    if (sheet.count)
        print_sheet(page, &sheet, order);
    map_free(&seen);
    free(sheet.sums);
    free(order);
}
