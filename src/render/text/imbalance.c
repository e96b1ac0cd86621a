/* Each region's least, mean and greatest time over ranks, and over threads. */
#include "render/text/page.h"

#include "base/number.h"
#include "render/text/table.h"

#include <string.h>

enum {
    SCREEN_ROWS = 3
};

/* The indent of a row whose parent is the table's last row or above it; else 0. */
static int find_indent(const struct profile *profile, const struct imbalance *row,
                       const char **shown, size_t *shown_depth)
{
    const char *names[REGION_DEPTH_LIMIT];
    size_t depth = profile_region_path(profile, row->region, names);
    bool follows = depth <= *shown_depth + 1;
    for (size_t i = 0; follows && i + 1 < depth; i++)
        follows = names[i] == shown[i];
    if (!follows)
        return 0;
    shown[depth - 1] = names[depth - 1];
    *shown_depth = depth;
    return (int)depth - 1;
}

static void add_row(const struct profile *profile, struct table *table, const struct imbalance *row,
                    int indent)
{
    char *path = indent ? NULL : profile_region_label(profile, row->region);
    struct figure rank = format_integer(row->rank);
    struct figure min_at = format_integer(row->min_at);
    struct figure max_at = format_integer(row->max_at);
    struct figure share = format_share(row->lost_ns, row->max_ns);
    table_add_row(table,
                  (struct cell[]){
                      {path ? path : profile->regions.items[row->region].name, .indent = indent},
                      {known(row->rank) ? rank.text : NULL},
                      {NULL, row->count},
                      {NULL, row->calls},
                      {NULL, row->min_ns},
                      {min_at.text},
                      {NULL, row->mean_ns},
                      {NULL, row->max_ns},
                      {max_at.text},
                      {NULL, row->lost_ns},
                      {share.text},
                  });
    free(path);
}

static const struct imbalance *next_largest(const struct profile *profile,
                                            const struct imbalance *last)
{
    const struct imbalance *best = NULL;
    FOR_EACH(row, &profile->imbalance) {
        bool after =
            !last || row->lost_ns < last->lost_ns || (row->lost_ns == last->lost_ns && row > last);
        if (after && imbalance_is_over_ranks(row) && (!best || row->lost_ns > best->lost_ns))
            best = row;
    }
    return best;
}

static void fill_table(const struct page *page, struct table *table, bool ranks)
{
    const struct profile *profile = page->profile;
    if (page->view->one_screen) {
        const struct imbalance *row = NULL;
        for (int i = 0; i < SCREEN_ROWS && (row = next_largest(profile, row)); i++)
            add_row(profile, table, row, 0);
        return;
    }
    const char *shown[REGION_DEPTH_LIMIT] = {0};
    size_t shown_depth = 0;
    FOR_EACH(row, &profile->imbalance) {
        if (imbalance_is_over_ranks(row) == ranks)
            add_row(profile, table, row, find_indent(profile, row, shown, &shown_depth));
    }
}

static void print_table(struct page *page, bool ranks)
{
    const struct column columns[] = {
        {ranks ? "over ranks" : "over threads", COLUMN_TEXT},
        {"in rank", COLUMN_FIGURE, .hide_if_empty = true},
        {ranks ? "ranks" : "threads", COLUMN_COUNT, .expendable = 1},
        {"calls", COLUMN_COUNT, .expendable = 4},
        {"min", COLUMN_DURATION},
        {ranks ? "rank" : "tid", COLUMN_FIGURE, .expendable = ranks ? 0 : 3},
        {"mean", COLUMN_DURATION},
        {"max", COLUMN_DURATION},
        {ranks ? "rank" : "tid", COLUMN_FIGURE},
        {"lost", COLUMN_DURATION},
        {"of max", COLUMN_FIGURE, .expendable = 2},
    };
    struct table table = TABLE_OF(columns);
    fill_table(page, &table, ranks);
    if (table_rows(&table)) {
        fputc('\n', page->stream);
        table_print(&table, page->stream, page->style);
    }
    page->out_of_memory |= table.out_of_memory;
    table_free(&table);
}

void print_imbalance(struct page *page)
{
    print_table(page, true);
    if (!page->view->one_screen) /* There, the list of losses names those that matter. */
        print_table(page, false);
}
