/* The report in the layout of illumos's lockstat(8). */
#pragma once

#include "analysis/locks/rows.h"
#include "render/text/page.h"

/* As the view's `locks` asks, with the notices. */
render_function render_lockstat;

/* One section's table, under its heading. */
void print_lock_section(struct page *page, const struct lock_section *section);

/* The same for programs to read: a line for each row, and a tab between its fields. */
void print_lock_lines(struct page *page, const struct lock_section *section);

/* How long was measured. */
static inline double page_seconds(const struct page *page)
{
    return (double)max64(profile_elapsed_ns(page->profile), 0) / NS_PER_S;
}
