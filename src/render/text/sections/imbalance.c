/* Each region's least, mean and greatest time over ranks and over threads, and step by step. */
#include "render/text/page.h"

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
    table_add_row(table,
                  (struct cell[]){
                      {path ? path : profile->regions.items[row->region].name, .indent = indent},
                      {known(row->rank) ? format_integer(row->rank).text : NULL},
                      {NULL, row->count},
                      {NULL, row->calls},
                      {NULL, row->min_ns},
                      {format_integer(row->min_at).text},
                      {NULL, row->mean_ns},
                      {NULL, row->max_ns},
                      {format_integer(row->max_at).text},
                      {NULL, row->lost_ns},
                      {format_share(row->lost_ns, row->max_ns).text},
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
    page_print_table(page, &table);
}

static void print_steps(struct page *page)
{
    static const struct column columns[] = {
        {"per step", COLUMN_TEXT},
        {"steps", COLUMN_COUNT},
        {"mean", COLUMN_DURATION, .expendable = 2},
        {"slowest", COLUMN_DURATION, .expendable = 1},
        {"lost", COLUMN_DURATION},
        {"hidden", COLUMN_DURATION},
        {"worst step", COLUMN_COUNT, .expendable = 3},
        {"rank", COLUMN_FIGURE, .expendable = 3},
        {"", COLUMN_FIGURE, .hide_if_empty = true},
    };
    struct table table = TABLE_OF(columns);
    FOR_EACH(row, &page->profile->step_imbalance) {
        char *path = profile_region_label(page->profile, row->region);
        table_add_row(&table, (struct cell[]){
                                  {path},
                                  {NULL, row->steps},
                                  {NULL, row->mean_ns},
                                  {NULL, row->max_ns},
                                  {NULL, row->lost_ns},
                                  {NULL, row->hidden_ns},
                                  {NULL, row->worst_step},
                                  {format_integer(row->worst_rank).text},
                                  {row->waiting == true ? "waits" : NULL},
                              });
        free(path);
    }
    page_print_table(page, &table);
}

void print_imbalance(struct page *page)
{
    print_table(page, true);
    if (page->view->one_screen) /* There, the list of losses names what matters of the rest. */
        return;
    print_table(page, false);
    print_steps(page);
}
