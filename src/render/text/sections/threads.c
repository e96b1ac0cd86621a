/* A row for each group of like threads: a program's main threads, then its others beneath. */
#include "render/text/page.h"

static const struct column columns[] = {
    {"thread", COLUMN_TEXT},
    {"rank", COLUMN_FIGURE, .hide_if_empty = true},
    {"tid", COLUMN_FIGURE, .expendable = 1, .hide_if_empty = true},
    {"count", COLUMN_COUNT, .expendable = 1, .hide_if_empty = true},
    {"wall", COLUMN_DURATION},
    {"", COLUMN_STATES},
    {"", COLUMN_FIGURE, .hide_if_empty = true},
    {"asleep on", COLUMN_TEXT, .expendable = 1, .hide_if_empty = true},
};

size_t thread_rows(const struct page *page)
{
    return page->groups->threads.count;
}

/* Sleeping is mostly waiting for others, so it weighs little. */
static double weight(const struct breakdown *time)
{
    return (double)time->wall_ns - 0.9 * (double)breakdown_part(time, STATE_SLEEP);
}

/* Waiting for work weighs nothing. */
static double group_weight(const struct groups *groups, size_t index)
{
    int64_t idle_ns = groups->thread_sleep ? groups->thread_sleep[index].idle_ns : 0;
    return weight(&groups->threads.items[index].time) - 0.1 * (double)idle_ns;
}

static int compare_weights(const void *left, const void *right, void *groups)
{
    double a = group_weight(groups, *(const size_t *)left);
    double b = group_weight(groups, *(const size_t *)right);
    return a != b ? (a < b) - (a > b) : compare64(*(const int64_t *)left, *(const int64_t *)right);
}

static int compare_positions(const void *left, const void *right, void *context)
{
    const struct groups *groups = context;
    const struct thread_group *a = &groups->threads.items[*(const size_t *)left];
    const struct thread_group *b = &groups->threads.items[*(const size_t *)right];
    if (groups->each_thread)
        return compare64(a->first, b->first);
    double a_weight = weight(&groups->programs.items[a->program].time);
    double b_weight = weight(&groups->programs.items[b->program].time);
    if (a->program != b->program)
        return a_weight != b_weight ? (a_weight < b_weight) - (a_weight > b_weight)
                                    : compare64(a->program, b->program);
    return a->main != b->main ? b->main - a->main : compare_weights(left, right, context);
}

static void add_group(const struct page *page, struct table *table,
                      const struct thread_group *group, bool under_main)
{
    const struct groups *groups = page->groups;
    struct phrase label = threads_label(groups, group, under_main);
    struct phrase causes = {""};
    if (groups->thread_sleep)
        causes =
            sleep_label(page, &groups->thread_sleep[group - groups->threads.items], &group->time);
    bool counted = groups->thread_count > (int64_t)groups->threads.count;
    const struct thread *thread = &page->profile->threads.items[group->first];
    int64_t rank = thread_process(page->profile, group->first)->rank;
    table_add_row(
        table, (struct cell[]){
                   {.text = label.text, .indent = under_main && !group->main},
                   {.text = groups->each_thread && known(rank) ? format_integer(rank).text : NULL},
                   {.text = groups->each_thread ? format_integer(thread->tid).text : NULL},
                   {.number = counted ? group->count : UNKNOWN},
                   {.number = group->time.wall_ns},
                   {.time = &group->time},
                   {.text = group->estimated ? "~" : NULL},
                   {.text = causes.text},
               });
}

static void add_rest(const struct groups *groups, struct table *table, const size_t *order,
                     size_t count)
{
    struct breakdown time = breakdown_unknown();
    int64_t threads = 0;
    for (size_t i = 0; i < count; i++) {
        breakdown_add(&time, &groups->threads.items[order[i]].time);
        threads = add_known(threads, groups->threads.items[order[i]].count);
    }
    bool counted = groups->thread_count > (int64_t)groups->threads.count;
    struct phrase label = phrase_of("(%s more kinds)", format_count((int64_t)count).text);
    table_add_row(table,
                  (struct cell[COUNT_OF(columns)]){{label.text},
                                                   [3] = {.number = counted ? threads : UNKNOWN},
                                                   {.number = time.wall_ns},
                                                   {.time = &time}});
}

void print_threads(struct page *page, size_t rows)
{
    const struct groups *groups = page->groups;
    size_t count = groups->threads.count;
    size_t *order = calloc(count + 1, sizeof(*order));
    if (!order) {
        page->out_of_memory = true;
        return;
    }

    for (size_t i = 0; i < count; i++)
        order[i] = i;
    size_t shown = rows < count ? rows - 1 : count;
    qsort_r(order, count, sizeof(*order), compare_weights, (void *)groups);
    qsort_r(order, shown, sizeof(*order), compare_positions, (void *)groups);
    struct table table = TABLE_OF(columns);
    int64_t main_shown = UNKNOWN;
    for (size_t i = 0; i < shown; i++) {
        const struct thread_group *group = &groups->threads.items[order[i]];
        main_shown = group->main ? group->program : main_shown;
        add_group(page, &table, group, main_shown == group->program);
    }

    if (shown < count)
        add_rest(groups, &table, order + shown, count - shown);
    page_print_table(page, &table);
    free(order);
}
