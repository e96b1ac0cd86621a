#include "render/formats/diff.h"

#include "base/text.h"
#include "render/text/page.h"

#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    SCREEN_FINDINGS = 10,
    SCREEN_BOTTLENECKS = 6,
    SCREEN_ROWS = 30
};

static void print_sides(const struct page *page, const struct comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        int64_t runs = (int64_t)comparison->run_count[side];
        fputs(side == SIDE_OLD ? "old: " : "new: ", page->stream);
        text_print(page->stream, comparison->paths[side], INT_MAX);
        fprintf(page->stream, ", %s\n", format_counted(runs, "run").text);
    }
}

static void add_row(struct table *table, const struct change *change)
{
    bool one_sided = change->verdict == VERDICT_ADDED || change->verdict == VERDICT_REMOVED;
    const struct amount *typical = change->typical;
    bool has_noise = known(change->noise_ns) && typical[SIDE_OLD].ns > 0 && !one_sided;
    struct figure noise = format_share(change->noise_ns, typical[SIDE_OLD].ns);
    if (100 * (double)change->noise_ns >= HUGE_PERCENT * (double)typical[SIDE_OLD].ns)
        noise = (struct figure){">999%"};

    struct sentence name = {0};
    say_name(&name, change);
    table_add_row(
        table,
        (struct cell[]){
            {.text = name.text, .indent = change->subject == SUBJECT_REGION ? change->depth : 0},
            {.text = change->verdict == VERDICT_ADDED ? "-" : NULL, .number = typical[SIDE_OLD].ns},
            {.text = change->verdict == VERDICT_REMOVED ? "-" : NULL,
             .number = typical[SIDE_NEW].ns},
            {.text = change_size(change).text},
            {.text = has_noise ? noise.text : NULL},
            {.text = change->fails ? "FAILS" : verdict_names[change->verdict]},
        });
}

/* The run, and the findings with the regions above them. To free; or NULL. */
static bool *choose_rows(const struct comparison *comparison, bool all)
{
    bool *shown = calloc(comparison->changes.count + 1, sizeof(*shown));
    for (size_t i = 0; shown && i < comparison->changes.count; i++)
        shown[i] = all || i == WHOLE_RUN;
    for (size_t i = 0; shown && i < comparison->findings.count && i < SCREEN_ROWS; i++) {
        for (int64_t at = comparison->findings.items[i]; !shown[at];
             at = comparison->changes.items[at].parent)
            shown[at] = true;
    }
    return shown;
}

static const struct column change_columns[] = {
    {"", COLUMN_TEXT},
    {"old", COLUMN_DURATION},
    {"new", COLUMN_DURATION},
    {"change", COLUMN_FIGURE},
    {"noise", COLUMN_FIGURE, .expendable = 1, .hide_if_empty = true},
    {"verdict", COLUMN_FIGURE},
};

/* Each row of `rows` is a change. `left_out` more were not chosen. */
static void print_rows(struct page *page, const struct comparison *comparison, const char *title,
                       const int64_t *rows, size_t count, int64_t left_out)
{
    struct column columns[COUNT_OF(change_columns)];
    memcpy(columns, change_columns, sizeof(columns));
    columns[0].title = title;
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < count; i++)
        add_row(&table, &comparison->changes.items[rows[i]]);
    page_print_table(page, &table);
    if (left_out)
        fprintf(page->stream, "(%s more %s%s; --all shows them)\n", format_count(left_out).text,
                title, plural(left_out, "", "s"));
}

static void print_bottleneck_changes(struct page *page, const struct comparison *comparison)
{
    size_t count = comparison->bottlenecks.count;
    size_t shown =
        page->view->one_screen && count > SCREEN_BOTTLENECKS ? SCREEN_BOTTLENECKS : count;
    print_rows(page, comparison, "bottleneck", comparison->bottlenecks.items, shown,
               (int64_t)(count - shown));
}

static void print_table(struct page *page, const struct comparison *comparison,
                        enum subject subject, const char *title)
{
    int64_t left_out = 0;
    FOR_EACH(change, &comparison->changes)
        left_out += change->subject == subject;
    bool *shown = choose_rows(comparison, !page->view->one_screen || left_out <= SCREEN_ROWS);
    int64_t *rows = shown ? calloc(comparison->changes.count, sizeof(*rows)) : NULL;
    size_t count = rows && subject == SUBJECT_REGION && comparison->comparable; /* WHOLE_RUN */
    for (int64_t i = WHOLE_RUN; rows && known(i); i = change_after(comparison, i)) {
        if (comparison->changes.items[i].subject != subject || !shown[i])
            continue;
        rows[count++] = i;
        left_out--;
    }

    print_rows(page, comparison, title, rows, count, left_out);
    page->out_of_memory |= !rows;
    free(rows);
    free(shown);
}

static void print_findings(const struct page *page, const struct comparison *comparison)
{
    size_t count = comparison->findings.count;
    size_t shown = page->view->one_screen && count > SCREEN_FINDINGS ? SCREEN_FINDINGS : count;
    page_print_title(page, count ? "What changed" : "No change stands out.");
    for (size_t i = 0; i < shown; i++) {
        struct sentence line = {0};
        say_finding(&line, comparison, comparison->findings.items[i]);
        page_print(page, "  ", line.text);
    }

    if (shown < count)
        fprintf(page->stream, "  (%s more; --all shows them)\n",
                format_count((int64_t)(count - shown)).text);
    if (count && !known(comparison->changes.items[WHOLE_RUN].noise_ns))
        page_print(page, "",
                   "One run a side cannot tell change from noise; folders of repeated runs can.");
}

static void print_gate(const struct page *page, const struct comparison *comparison)
{
    if (isnan(comparison->fail_over_percent))
        return;
    fprintf(page->stream, "\n%s%s:%s ", style_bold(page->style),
            comparison->failures ? "FAILED" : "Passed", style_plain(page->style));
    bool whole = comparison->changes.items[WHOLE_RUN].fails;
    int64_t regions = comparison->failures - whole;
    fprintf(page->stream, "%s%s%s%s %s", comparison->failures ? "" : "nothing that matters",
            whole ? "the whole run" : "", whole && regions ? " and " : "",
            regions ? format_counted(regions, "region").text : "",
            comparison->failures > 1 ? "are" : "is");
    fprintf(page->stream, " more than %g%% slower.\n", comparison->fail_over_percent);
}

int render_diff_text(const struct comparison *comparison, const struct view *view, FILE *stream,
                     struct error *error)
{
    struct profile notes = {0};
    struct view whole = {.style = view->style};
    struct page page = PAGE_OF(&notes, view, stream);
    diff_warn(comparison, &notes);

    print_sides(&page, comparison);
    print_table(&page, comparison, SUBJECT_REGION, "region");
    print_table(&page, comparison, SUBJECT_LOCK, "lock");
    print_bottleneck_changes(&page, comparison);
    print_notices(&(struct page)PAGE_OF(&notes, &whole, stream));
    print_findings(&page, comparison);
    print_gate(&page, comparison);
    profile_free(&notes);
    return page_end(&page, error);
}
