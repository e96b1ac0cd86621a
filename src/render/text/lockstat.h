/* The report in the layout of illumos's lockstat(8). */
#pragma once

#include "analysis/locks/rows.h"
#include "render/text/page.h"

/* As the view's `locks` asks, with the notices. */
render_function render_lockstat;

/* One section's table, under its heading. `seconds` is how long was measured. */
void print_lock_section(struct page *page, const struct lock_section *section, double seconds);

/* The same for programs to read: a line for each row, and a tab between its fields. */
void print_lock_lines(struct page *page, const struct lock_section *section, double seconds);

static inline size_t shown_rows(const struct lock_section *section, const struct lock_view *view)
{
    return view->top ? (size_t)min64(view->top, (int64_t)section->rows.count) : section->rows.count;
}

/* The mean duration of a row's events; of a sampled row, which has none, all its time. */
static inline int64_t row_nsec(const struct lock_row *row)
{
    return known(row->total_ns) && row->count > 0 ? row->total_ns / row->count : row->total_ns;
}
