/* A judged comparison, in each format that it has. */
#pragma once

#include "analysis/diff/comparison.h"
#include "render/text/sentence.h"
#include "render/view.h"

/* As a render_function. On one screen, text leaves out the rows that did not change. */
typedef int diff_function(const struct comparison *comparison, const struct view *view,
                          FILE *stream, struct error *error);

diff_function render_diff_text;
diff_function render_diff_json;
diff_function render_diff_html;

/* From here on a percentage tells less than the times do. */
#define HUGE_PERCENT 999.5

/* "+41%", or "+1.20 s" where there is no percentage, for a bottleneck, or if a lock has a huge one.
 */
struct phrase change_size(const struct change *change);

/* Of a bottleneck: "fdatasync of orders.wal in commit". */
void say_name(struct sentence *line, const struct change *change);

/* "lock wait on grid_lock rose by 800 ms", a bottleneck's "40 to 4,000 calls", or nothing. */
void say_why(struct sentence *line, const struct change *change);

/* "solve +41%: " and why. */
void say_finding(struct sentence *line, const struct comparison *comparison, int64_t index);

/* Puts the caveats into words, as the warnings of `notes`. */
void diff_warn(const struct comparison *comparison, struct profile *notes);

/* The JSON, which is also the page's data. */
struct json_writer;
int diff_write_json(const struct comparison *comparison, struct json_writer *json,
                    struct error *error);

/* The change after `index` when each region is followed by those inside it; UNKNOWN at the end. */
static inline int64_t change_after(const struct comparison *comparison, int64_t index)
{
    const struct change *changes = comparison->changes.items;
    if (known(changes[index].first_child))
        return changes[index].first_child;
    while (known(index) && !known(changes[index].next_sibling))
        index = changes[index].parent;
    return known(index) ? changes[index].next_sibling : UNKNOWN;
}
