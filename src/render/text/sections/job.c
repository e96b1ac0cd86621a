#include "analysis/job/job.h"
#include "render/text/page.h"

#include <string.h>

enum {
    SCREEN_SITES = 3,
    REPORT_SITES = 20,
    SMALL_DIVISOR = 200,
    BAR_WIDTH = 30,
};

#define USE_WORDS(identifier, name, words) words,
static const char *const use_words[] = {ALLOCATION_USES(USE_WORDS)};
#undef USE_WORDS

static bool is_worth_showing(const struct profile *profile, int use, int64_t whole_ns)
{
    int64_t ns = profile->allocation.items[use].ns;
    bool is_of_mpi = use == ALLOCATION_MPI || use == ALLOCATION_IMBALANCE;
    if (use == ALLOCATION_READY || use == ALLOCATION_OTHER)
        return ns > whole_ns / SMALL_DIVISOR;
    return known(ns) && (!is_of_mpi || profile->mpi_calls.count);
}

static void print_in_brief(const struct page *page, int64_t whole_ns)
{
    struct sentence line = {0};
    for (int use = 0; use < ALLOCATION_USE_COUNT; use++) {
        int64_t ns = page->profile->allocation.items[use].ns;
        if (ns > whole_ns / SMALL_DIVISOR)
            say(&line, "%s%s %s", line.length ? ", " : "", use_words[use],
                format_share(ns, whole_ns).text);
    }
    page_print(page, "Allocation: ", line.text);
}

void print_allocation(struct page *page)
{
    const struct profile *profile = page->profile;
    int64_t whole_ns = 0;
    FOR_EACH(part, &profile->allocation)
        whole_ns = add_known(whole_ns, max64(part->ns, 0));
    if (profile->allocation.count != ALLOCATION_USE_COUNT || whole_ns <= 0)
        return;
    if (page->view->one_screen) {
        print_in_brief(page, whole_ns);
        return;
    }

    static const struct column columns[] = {
        {"allocation", COLUMN_TEXT},
        {"time", COLUMN_DURATION},
        {"share", COLUMN_FIGURE},
        {"", COLUMN_TEXT, 1},
    };
    struct table table = TABLE_OF(columns);
    for (int use = 0; use < ALLOCATION_USE_COUNT; use++) {
        int64_t ns = profile->allocation.items[use].ns;
        char bar[BAR_WIDTH + 1] = "";
        if (!is_worth_showing(profile, use, whole_ns))
            continue;
        memset(bar, '#', (size_t)((double)max64(ns, 0) / (double)whole_ns * BAR_WIDTH + 0.5));
        table_add_row(&table, (struct cell[]){{use_words[use]},
                                              {.number = ns},
                                              {format_share(ns, whole_ns).text},
                                              {bar}});
    }
    page_print_table(page, &table);
}

void print_mpi_calls(struct page *page)
{
    static const struct column columns[] = {
        {"MPI call", COLUMN_TEXT},   {"from", COLUMN_TEXT},
        {"calls", COLUMN_COUNT},     {"bytes", COLUMN_BYTES, 1, .hide_if_empty = true},
        {"time", COLUMN_DURATION},   {"waiting", COLUMN_DURATION, .hide_if_empty = true},
        {"max", COLUMN_DURATION, 2},
    };
    struct table table = TABLE_OF(columns);
    mpi_sites sites = {0};
    struct pool pool = {0};
    page->out_of_memory |= !mpi_sites_sum(&sites, page->profile);

    size_t limit = page->view->one_screen ? SCREEN_SITES : REPORT_SITES;
    for (size_t i = 0; i < sites.count && i < limit; i++) {
        const struct mpi_call *sum = &sites.items[i];
        struct frame site = known(sum->stack) ? *stack_frame(page->profile, sum->stack)
                                              : (struct frame){"[unknown]", .offset = UNKNOWN};
        site.offset = site.file ? UNKNOWN : site.offset;
        table_add_row(&table, (struct cell[]){{sum->function},
                                              {call_site_text(&pool, &site)},
                                              {.number = sum->calls},
                                              {.number = sum->bytes},
                                              {.number = sum->wall_ns},
                                              {.number = sum->wait_ns},
                                              {.number = sum->max_ns}});
    }
    page_print_table(page, &table);

    if (!page->view->one_screen && sites.count > limit)
        fprintf(page->stream, "(%s more; `--format csv --table mpi_calls` has them all)\n",
                format_count((int64_t)(sites.count - limit)).text);
    pool_free(&pool);
    ARRAY_FREE(&sites);
}
