/* The region tree, summed over like threads. */
#include "render/text/page.h"

#include "model/ops/order.h"

static const struct column columns[] = {
    {"region", COLUMN_TEXT},
    {"threads", COLUMN_COUNT, .expendable = 4, .hide_if_empty = true},
    {"calls", COLUMN_COUNT, .expendable = 1},
    {"open", COLUMN_COUNT, .hide_if_empty = true},
    {"wall", COLUMN_DURATION},
    {"self", COLUMN_DURATION, .expendable = 3},
    {"min", COLUMN_DURATION, .expendable = 8, .hide_if_empty = true},
    {"mean", COLUMN_DURATION, .expendable = 5, .hide_if_empty = true},
    {"p50", COLUMN_DURATION, .expendable = 7, .hide_if_empty = true},
    {"p99", COLUMN_DURATION, .expendable = 2},
    {"max", COLUMN_DURATION, .expendable = 6, .hide_if_empty = true},
    {"slowest call", COLUMN_FIGURE, .expendable = 9, .hide_if_empty = true},
    {"", COLUMN_STATES},
    {"", COLUMN_FIGURE, .hide_if_empty = true},
    {"asleep on", COLUMN_TEXT, .expendable = 1, .hide_if_empty = true},
};

struct choice {
    bool *shown;
    bool *section_shown;
    size_t rows;
};

static size_t section_count(const struct groups *groups)
{
    return groups->each_thread ? groups->threads.count : groups->programs.count;
}

/* With regions in several programs or threads, each gets a row of its own above them. */
static bool has_sections(const struct groups *groups)
{
    FOR_EACH(region, &groups->regions) {
        if (region->thread != groups->regions.items[0].thread)
            return true;
    }
    return false;
}

size_t region_rows(const struct page *page)
{
    const struct groups *groups = page->groups;
    size_t rows = groups->regions.count;
    bool *seen = has_sections(groups) ? calloc(section_count(groups) + 1, sizeof(*seen)) : NULL;
    for (size_t i = 0; seen && i < groups->regions.count; i++) {
        rows += !seen[groups->regions.items[i].thread];
        seen[groups->regions.items[i].thread] = true;
    }
    free(seen);
    return rows;
}

/* Those left open come first: after a crash they are what the reader is looking for. */
static int compare_importance(const void *left, const void *right)
{
    const struct region *a = left;
    const struct region *b = right;
    int order = compare64(b->open > 0, a->open > 0);
    return order ? order : compare64(b->time.wall_ns, a->time.wall_ns);
}

/* Shows a region with all that lies above it, if that fits. */
static void choose(struct choice *choice, const struct region *regions, int64_t index,
                   bool sections)
{
    size_t needed = sections && !choice->section_shown[regions[index].thread];
    for (int64_t at = index; known(at) && !choice->shown[at]; at = regions[at].parent)
        needed++;
    if (needed > choice->rows)
        return;
    choice->rows -= needed;
    choice->section_shown[regions[index].thread] = true;
    for (int64_t at = index; known(at) && !choice->shown[at]; at = regions[at].parent)
        choice->shown[at] = true;
}

static bool choose_rows(const struct groups *groups, struct choice *choice)
{
    size_t *order = ARRAY_ORDER(&groups->regions, compare_importance);
    if (!order)
        return false;

    bool sections = has_sections(groups);
    for (size_t i = 0; i < groups->regions.count && choice->rows; i++)
        choose(choice, groups->regions.items, (int64_t)order[i], sections);
    free(order);
    return true;
}

void add_section_row(const struct page *page, struct table *table, int64_t section)
{
    const struct groups *groups = page->groups;
    struct phrase label;
    if (groups->each_thread) {
        const struct thread *thread =
            &page->profile->threads.items[groups->threads.items[section].first];
        int64_t rank = page->profile->processes.items[thread->process].rank;
        label =
            phrase_of("[%s %s%s]", thread->name, format_integer(thread->tid).text,
                      known(rank) ? phrase_of(", rank %s", format_integer(rank).text).text : "");
    } else {
        label = phrase_of("[%s]", groups->programs.items[section].name);
    }

    struct cell cells[TABLE_COLUMN_LIMIT] = {{.text = label.text}};
    for (size_t i = 1; i < table->column_count; i++)
        cells[i].text = "";
    table_add_row(table, cells);
}

static void add_region(const struct page *page, struct table *table, size_t index, int indent,
                       bool shared)
{
    const struct region *regions = page->groups->regions.items;
    const struct region *region = &regions[index];
    for (int64_t at = region->parent; known(at); at = regions[at].parent)
        indent++;
    struct phrase causes = {""};
    if (page->groups->region_sleep)
        causes = sleep_label(page, &page->groups->region_sleep[index], &region->time);
    const char *detail = page->view->one_screen ? "" : NULL; /* An empty text hides the figure. */
    struct phrase slowest = {""};
    if (!detail && known(region->slowest_call))
        slowest = phrase_of("#%s at %s", format_integer(region->slowest_call).text,
                            format_duration(region->slowest_start_ns).text);
    table_add_row(table, (struct cell[]){
                             {.text = region->name, .indent = indent},
                             {shared ? NULL : "", page->groups->spreads.items[index].threads},
                             {NULL, region->calls},
                             {region->open ? NULL : "", region->open},
                             {NULL, region->time.wall_ns},
                             {NULL, region->self_ns},
                             {detail, region->min_ns},
                             {detail, region->mean_ns},
                             {detail, region->p50_ns},
                             {NULL, region->p99_ns},
                             {detail, region->max_ns},
                             {.text = slowest.text},
                             {.time = &region->time},
                             {.text = region->estimated ? "~" : NULL},
                             {.text = causes.text},
                         });
}

/* Returns how many regions are not shown. */
static int64_t fill_table(const struct page *page, struct table *table, const size_t *order,
                          const bool *shown)
{
    const struct groups *groups = page->groups;
    bool sections = has_sections(groups);
    bool shared = false;
    FOR_EACH(spread, &groups->spreads)
        shared |= spread->threads > 1;
    int64_t section = UNKNOWN;
    int64_t hidden = 0;
    for (size_t i = 0; i < groups->regions.count; i++) {
        if (shown && !shown[order[i]]) {
            hidden++;
            continue;
        }
        if (sections && section != groups->regions.items[order[i]].thread) {
            section = groups->regions.items[order[i]].thread;
            add_section_row(page, table, section);
        }
        add_region(page, table, order[i], sections, shared);
    }
    return hidden;
}

void print_regions(struct page *page, size_t rows)
{
    const struct groups *groups = page->groups;
    size_t *order =
        regions_in_tree_order(groups->regions.items, groups->regions.count, page->view->sort_key);
    struct choice choice = {.rows = rows - 1};
    bool ready = order;
    if (ready && rows < region_rows(page)) {
        choice.shown = calloc(groups->regions.count + 1, sizeof(bool));
        choice.section_shown = calloc(section_count(groups) + 1, sizeof(bool));
        ready = choice.shown && choice.section_shown && choose_rows(groups, &choice);
    }
    struct table table = TABLE_OF(columns);
    int64_t hidden = ready ? fill_table(page, &table, order, choice.shown) : 0;
    page_print_table(page, &table);
    if (hidden)
        fprintf(page->stream, "%s(%s more in `sojourn report`)%s\n", style_dim(page->style),
                format_count(hidden).text, style_plain(page->style));

    page->out_of_memory |= !ready;
    free(choice.shown);
    free(choice.section_shown);
    free(order);
}
