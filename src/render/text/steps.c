/* Imbalance per step. On one screen, the list of losses names what matters of it. */
#include "render/text/page.h"

#include "base/number.h"
#include "render/text/table.h"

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

void print_steps(struct page *page)
{
    if (page->view->one_screen || !page->profile->step_imbalance.count)
        return;
    struct table table = TABLE_OF(columns);
    FOR_EACH(row, &page->profile->step_imbalance) {
        char *path = profile_region_label(page->profile, row->region);
        struct figure rank = format_integer(row->worst_rank);
        table_add_row(&table, (struct cell[]){
                                  {path},
                                  {NULL, row->steps},
                                  {NULL, row->mean_ns},
                                  {NULL, row->max_ns},
                                  {NULL, row->lost_ns},
                                  {NULL, row->hidden_ns},
                                  {NULL, row->worst_step},
                                  {rank.text},
                                  {row->waiting == true ? "waits" : NULL},
                              });
        free(path);
    }
    fputc('\n', page->stream);
    table_print(&table, page->stream, page->style);
    page->out_of_memory |= table.out_of_memory;
    table_free(&table);
}
