/* The text report's sections, which are in sections/. */
#pragma once

#include "analysis/groups.h"
#include "render/text/sentence.h"
#include "render/text/table.h"
#include "render/view.h"

/* How far the summary has been cut to fit its screen. Each includes those before it. */
enum cut {
    CUT_NOTHING,
    CUT_TO_TWO_LOSSES,
    CUT_TO_ONE_LOSS,
    CUT_A_BOTTLENECK,
    CUT_OVERLAPPING_LOSSES,
};

struct page {
    const struct profile *profile;
    const struct groups *groups;
    const struct view *view;
    const struct style *style;
    FILE *stream;
    bool out_of_memory;
    enum cut cut;
};

#define PAGE_OF(profile, view, stream)              \
    {                                               \
        profile, NULL, view, &(view)->style, stream \
    }

/* Gives what a render_function returns. */
int page_end(const struct page *page, struct error *error);

/* Each begins with an empty line. The table is freed, and not printed if it has no rows. */
void page_print_title(const struct page *page, const char *title);
void page_print_table(struct page *page, struct table *table);

/* Prints `lead`, then `text` wrapped beneath itself. */
void page_print(const struct page *page, const char *lead, const char *text);

/* A section begins with an empty line, or prints nothing. On one screen it keeps to a few lines. */
typedef void page_section(struct page *page);

page_section print_heading;
page_section print_bottlenecks;
page_section print_allocation; /* On one screen it is one line of the heading. */
page_section print_mpi_calls;
page_section print_imbalance;
page_section print_functions;
page_section print_samples;
page_section print_counters;
page_section print_region_counters;
page_section print_collections;
page_section print_meter;
page_section print_locks;
page_section print_lock_waits; /* Needs no groups. */
page_section print_notices;
page_section print_losses;

/* These print at most `rows` rows under their titles, and choose the largest. */
void print_threads(struct page *page, size_t rows);
void print_regions(struct page *page, size_t rows);

/* How many rows they would print without a limit. */
size_t thread_rows(const struct page *page);
size_t region_rows(const struct page *page);

/* "disk 70%, network 25%": the main causes of the sleep in `time`, if there is much of it. */
struct phrase sleep_label(const struct page *page, const struct causes *sleep,
                          const struct breakdown *time);

/* Adds the row that names a program or a thread, above its regions. */
void add_section_row(const struct page *page, struct table *table, int64_t section);
