/* The locks and barriers that were waited for longest, and the waits that never ended. */
#include "render/text/page.h"

#include "analysis/locks/ranking.h"

enum {
    SCREEN_LOCKS = 3,
    SCREEN_BARRIERS = 1,
    SCREEN_WAITS = 6,
    REPORT_ROWS = 20,
    /* On one screen, a row must be worth a thousandth of the run. */
    SMALLEST_SHARE = 1000,
};

/* A briefer one merely happened to be going on at the end. */
#define STALLED_NS (100 * NS_PER_MS)

static const struct column lock_columns[] = {
    {"lock", COLUMN_TEXT},     {"waits", COLUMN_COUNT, .expendable = 1},
    {"waited", COLUMN_FIGURE}, {"spin", COLUMN_FIGURE, .expendable = 2},
    {"caller", COLUMN_TEXT},   {"holder", COLUMN_TEXT},
};

static const struct column barrier_columns[] = {
    {"barrier", COLUMN_TEXT},
    {"waits", COLUMN_COUNT, .expendable = 1},
    {"imbalance", COLUMN_FIGURE},
    {"caller", COLUMN_TEXT},
};

static void add_row(struct table *table, const struct ranked_lock *lock)
{
    struct phrase caller = call_site_label(lock->caller);
    struct phrase total =
        phrase_of("%s%s", lock->sampled ? "~" : "", format_duration(lock->total_ns).text);
    struct phrase spin = phrase_of("%s%s", lock->estimated ? "~" : "",
                                   format_share(lock->spin_ns, lock->total_ns).text);
    table_add_row(table, (struct cell[]){{call_site_label(lock->lock).text},
                                         {.number = lock->count},
                                         {total.text},
                                         {table->columns == lock_columns ? spin.text : caller.text},
                                         {caller.text},
                                         {call_site_label(lock->holder).text}});
}

static void print_ranking(struct page *page, enum lock_class class, struct table table,
                          size_t screen_rows)
{
    bool brief = page->view->one_screen;
    int64_t smallest_ns = brief ? known_or(page->groups->elapsed_ns, 0) / SMALLEST_SHARE : 0;
    lock_ranking ranking = {0};
    page->out_of_memory |= !lock_ranking_build(&ranking, page->groups, class);
    FOR_EACH(lock, &ranking) {
        if (table_rows(&table) < (brief ? screen_rows : REPORT_ROWS) &&
            lock->total_ns >= smallest_ns)
            add_row(&table, lock);
    }
    page_print_table(page, &table);
    if (!brief && ranking.count > REPORT_ROWS)
        fprintf(page->stream, "(%s more in `sojourn report --format json`)\n",
                format_count((int64_t)ranking.count - REPORT_ROWS).text);
    ARRAY_FREE(&ranking);
}

void print_locks(struct page *page)
{
    print_ranking(page, LOCK_CONTENTION, (struct table)TABLE_OF(lock_columns), SCREEN_LOCKS);
    print_ranking(page, LOCK_IMBALANCE, (struct table)TABLE_OF(barrier_columns), SCREEN_BARRIERS);
}

static void print_wait(const struct page *page, const struct lock_wait *wait)
{
    struct sentence line = {0};
    say(&line, "thread %s waited %s for %s in %s", format_integer(wait->tid).text,
        format_duration(wait->waited_ns).text, call_site_label(wait->lock).text,
        call_site_label(wait->caller).text);
    if (known(wait->holder_tid))
        say(&line, ", held by thread %s", format_integer(wait->holder_tid).text);
    if (known(wait->holder_tid) && wait->holder)
        say(&line, " since %s", call_site_label(wait->holder).text);
    page_print(page, "  ", line.text);
}

static void print_waits(const struct page *page, bool deadlocked, const char *title)
{
    int64_t limit = page->view->one_screen ? SCREEN_WAITS : INT64_MAX;
    int64_t count = 0;
    FOR_EACH(wait, &page->profile->lock_waits) {
        if ((wait->deadlocked == true) != deadlocked ||
            (!deadlocked && wait->waited_ns < STALLED_NS))
            continue;
        if (count == 0)
            page_print_title(page, title);
        if (count++ < limit)
            print_wait(page, wait);
    }
    if (count > limit)
        fprintf(page->stream, "  (%s more in `sojourn report`)\n",
                format_count(count - limit).text);
}

void print_lock_waits(struct page *page)
{
    print_waits(page, true, "Deadlock");
    print_waits(page, false, page->view->live ? "Waiting now" : "Still waiting at the end");
}
