/* Old samples are added up into longer ones, and the oldest go when the file is full. */
#include "meter/history/file.h"

#include <stdio.h>

enum {
    /* Far more than one batch makes due, so a backlog shrinks, yet a transaction stays small. */
    STEPS_PER_CALL = 16,
    QUERY_BYTES = 256,
    NOTHING_TO_DO = -1,
};

static int find_oldest(sqlite3 *database, int tier, int64_t *end_ms)
{
    char query[QUERY_BYTES];
    snprintf(query, sizeof(query), "SELECT min(end_ms) FROM samples WHERE tier = %d", tier);
    return history_query(database, query, end_ms);
}

static int delete_until(sqlite3 *database, int tier, int64_t end_ms)
{
    return history_run(database, "DELETE FROM samples WHERE tier = %d AND end_ms <= %lld", tier,
                       (long long)end_ms);
}

/* Takes rows ordered by CPU, and inserts one sample for each CPU. */
static int add_up(sqlite3_stmt *select, sqlite3_stmt *insert, int tier)
{
    struct history_figures figures = {0};
    int code = sqlite3_step(select);
    while (code == SQLITE_ROW) {
        struct history_sample sum = {tier, INT64_MAX, .cpu = sqlite3_column_int64(select, 0)};
        figures.count = 0;
        do {
            sum.start_ms = min64(sum.start_ms, sqlite3_column_int64(select, 1));
            sum.end_ms = sqlite3_column_int64(select, 2);
            sum.ticks = sqlite3_column_int64(select, 3);
            code = history_figures_add(&figures, select, 4);
            code = code == SQLITE_OK ? sqlite3_step(select) : code;
        } while (code == SQLITE_ROW && sqlite3_column_int64(select, 0) == sum.cpu);
        sum.figures = figures.items;
        sum.figure_count = figures.count;
        int inserted = history_insert(insert, &sum);
        code = inserted == SQLITE_OK ? code : inserted;
    }
    ARRAY_FREE(&figures);
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

/* Makes one sample of the next tier for each CPU, if all that goes into it ended by `before_ms`. */
static int thin_oldest(sqlite3 *database, int tier, int64_t before_ms)
{
    int64_t oldest_ms;
    int code = find_oldest(database, tier, &oldest_ms);
    if (code != SQLITE_OK || !known(oldest_ms))
        return code == SQLITE_OK ? NOTHING_TO_DO : code;

    int64_t length_ms = history_tiers[tier + 1].sample_ms;
    int64_t end_ms = add_known(oldest_ms, length_ms - 1) / length_ms * length_ms;
    if (end_ms > before_ms)
        return NOTHING_TO_DO;

    sqlite3_stmt *select = NULL;
    sqlite3_stmt *insert = NULL;
    code = sqlite3_prepare_v2(database,
                              "SELECT cpu, start_ms, end_ms, ticks, figures FROM samples "
                              "WHERE tier = ? AND end_ms <= ? ORDER BY cpu, end_ms",
                              -1, &select, NULL);
    if (code == SQLITE_OK)
        code = sqlite3_prepare_v2(database, HISTORY_INSERT, -1, &insert, NULL);
    if (code == SQLITE_OK) {
        sqlite3_bind_int(select, 1, tier);
        sqlite3_bind_int64(select, 2, end_ms);
        code = add_up(select, insert, tier + 1);
    }

    sqlite3_finalize(select);
    sqlite3_finalize(insert);
    return code == SQLITE_OK ? delete_until(database, tier, end_ms) : code;
}

static int drop_oldest(sqlite3 *database)
{
    for (int tier = HISTORY_TIER_COUNT - 1; tier >= 0; tier--) {
        int64_t oldest_ms;
        int code = find_oldest(database, tier, &oldest_ms);
        if (code != SQLITE_OK)
            return code;
        if (known(oldest_ms))
            return delete_until(database, tier,
                                add_known(oldest_ms, history_tiers[tier].sample_ms / 2));
    }
    return NOTHING_TO_DO;
}

static int take_step(sqlite3 *database, int64_t now_ms, bool full)
{
    for (int tier = 0; tier + 1 < HISTORY_TIER_COUNT; tier++) {
        int64_t age_ms = full ? history_tiers[tier].squeezed_ms : history_tiers[tier].kept_ms;
        int code = thin_oldest(database, tier, now_ms - age_ms);
        if (code != NOTHING_TO_DO)
            return code;
    }
    return full ? drop_oldest(database) : NOTHING_TO_DO;
}

int history_thin(sqlite3 *database, int64_t now_ms, int64_t page_limit)
{
    int code = SQLITE_OK;
    int64_t pages = 0;
    for (int step = 0; code == SQLITE_OK && step < STEPS_PER_CALL; step++) {
        int64_t free_pages = 0;
        code = history_query(database, "PRAGMA page_count", &pages);
        if (code == SQLITE_OK)
            code = history_query(database, "PRAGMA freelist_count", &free_pages);
        if (code == SQLITE_OK)
            code = take_step(database, now_ms, pages - free_pages > page_limit);
    }

    code = code == NOTHING_TO_DO ? SQLITE_OK : code;
    if (code == SQLITE_OK && pages > page_limit)
        code = history_run(database, "PRAGMA incremental_vacuum(64)");
    return code;
}
