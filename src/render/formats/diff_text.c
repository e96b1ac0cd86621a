#include "render/formats/diff.h"

#include "base/text.h"
#include "render/text/report.h"
#include "render/text/table.h"

#include <errno.h>
#include <limits.h>
#include <math.h>

enum {
    SCREEN_FINDINGS = 10,
    SCREEN_ROWS = 30
};

struct diff_page {
    const struct comparison *comparison;
    const struct view *view;
    FILE *stream;
    bool out_of_memory;
};

static void print_sides(const struct diff_page *page)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        int64_t runs = (int64_t)page->comparison->run_count[side];
        fputs(side == SIDE_OLD ? "old: " : "new: ", page->stream);
        text_print(page->stream, page->comparison->paths[side], INT_MAX);
        fprintf(page->stream, ", %s %s\n", format_count(runs).text, plural(runs, "run", "runs"));
    }
}

static void add_row(struct table *table, const struct change *change)
{
    bool one_sided = change->verdict == VERDICT_ADDED || change->verdict == VERDICT_REMOVED;
    const struct amount *typical = change->typical;
    struct figure size = change_size(change);
    bool has_noise = known(change->noise_ns) && typical[SIDE_OLD].ns > 0 && !one_sided;
    struct figure noise = format_share(change->noise_ns, typical[SIDE_OLD].ns);
    if (100 * (double)change->noise_ns >= HUGE_PERCENT * (double)typical[SIDE_OLD].ns)
        noise = (struct figure){">999%"};
    table_add_row(
        table,
        (struct cell[]){
            {.text = change->name, .indent = change->subject == SUBJECT_REGION ? change->depth : 0},
            {.text = change->verdict == VERDICT_ADDED ? "-" : NULL, .number = typical[SIDE_OLD].ns},
            {.text = change->verdict == VERDICT_REMOVED ? "-" : NULL,
             .number = typical[SIDE_NEW].ns},
            {.text = size.text},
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

static void print_table(struct diff_page *page, enum subject subject, const char *title,
                        const char *titles)
{
    const struct comparison *comparison = page->comparison;
    const struct column columns[] = {
        {title, COLUMN_TEXT},
        {"old", COLUMN_DURATION},
        {"new", COLUMN_DURATION},
        {"change", COLUMN_FIGURE},
        {"noise", COLUMN_FIGURE, .expendable = 1, .hide_if_empty = true},
        {"verdict", COLUMN_FIGURE},
    };
    int64_t left_out = 0;
    FOR_EACH(change, &comparison->changes)
        left_out += change->subject == subject;
    bool *shown = choose_rows(comparison, !page->view->one_screen || left_out <= SCREEN_ROWS);
    struct table table = TABLE_OF(columns);
    if (subject == SUBJECT_REGION && comparison->comparable)
        add_row(&table, &comparison->changes.items[WHOLE_RUN]);
    for (int64_t i = WHOLE_RUN; shown && known(i); i = change_after(comparison, i)) {
        if (comparison->changes.items[i].subject != subject || !shown[i])
            continue;
        add_row(&table, &comparison->changes.items[i]);
        left_out--;
    }
    if (table_rows(&table)) {
        fputc('\n', page->stream);
        table_print(&table, page->stream, &page->view->style);
    }
    if (left_out)
        fprintf(page->stream, "(%s more %s; --all shows them)\n", format_count(left_out).text,
                plural(left_out, title, titles));
    page->out_of_memory |= !shown || table.out_of_memory;
    table_free(&table);
    free(shown);
}

static void print_findings(const struct diff_page *page)
{
    const struct comparison *comparison = page->comparison;
    const struct style *style = &page->view->style;
    size_t count = comparison->findings.count;
    size_t shown = page->view->one_screen && count > SCREEN_FINDINGS ? SCREEN_FINDINGS : count;
    fprintf(page->stream, "\n%s%s%s\n", style_bold(style),
            count ? "What changed" : "No change stands out.", style_plain(style));
    for (size_t i = 0; i < shown; i++)
        style_print_paragraph(page->stream, style, "  ",
                              comparison->changes.items[comparison->findings.items[i]].sentence);
    if (shown < count)
        fprintf(page->stream, "  (%s more; --all shows them)\n",
                format_count((int64_t)(count - shown)).text);
    if (count && !known(comparison->changes.items[WHOLE_RUN].noise_ns))
        style_print_paragraph(
            page->stream, style, "",
            "One run a side cannot tell change from noise; folders of repeated runs can.");
}

static void print_gate(const struct diff_page *page)
{
    const struct comparison *comparison = page->comparison;
    const struct style *style = &page->view->style;
    if (isnan(comparison->fail_over_percent))
        return;
    fprintf(page->stream, "\n%s%s:%s ", style_bold(style),
            comparison->failures ? "FAILED" : "Passed", style_plain(style));
    if (!comparison->failures)
        fputs("nothing that matters is", page->stream);
    else if (comparison->changes.items[WHOLE_RUN].fails)
        fputs("the whole run is", page->stream);
    else
        fprintf(page->stream, "%s %s", format_count(comparison->failures).text,
                plural(comparison->failures, "region is", "regions are"));
    fprintf(page->stream, " more than %g%% slower.\n", comparison->fail_over_percent);
}

int render_diff_text(const struct comparison *comparison, const struct view *view, FILE *stream,
                     struct error *error)
{
    struct diff_page page = {comparison, view, stream, false};
    print_sides(&page);
    print_table(&page, SUBJECT_REGION, "region", "regions");
    print_table(&page, SUBJECT_LOCK, "lock", "locks");
    report_print_notices(&comparison->notes, &(struct view){.style = view->style}, stream);
    print_findings(&page);
    print_gate(&page);
    return page.out_of_memory ? FAIL(error, ENOMEM, "out of memory while writing the comparison")
                              : 0;
}
