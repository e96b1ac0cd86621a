#include "render/text/report.h"

#include "render/text/page.h"

#include <errno.h>

enum {
    SCREEN_LINES = 23, /* And one for the prompt. */
    TABLE_LINES = 2,   /* An empty one and the titles. */
    FEWEST_ROWS = 3,
};

/* What follows the threads and regions. The losses come last, where the eye ends up. */
static page_section *const closing_sections[] = {
    print_counters,   print_region_counters, print_samples, print_imbalance,
    print_steps,      print_collections,     print_meter,   print_locks,
    print_lock_waits, print_notices,         print_losses,
};

static page_section *const opening_sections[] = {print_heading};

/* Gives what the sections print, to free, and adds its lines to `lines`. */
static char *capture(struct page *page, page_section *const *sections, size_t count, int64_t *lines)
{
    char *text = NULL;
    size_t size = 0;
    struct page captured = *page;
    captured.stream = open_memstream(&text, &size);
    for (size_t i = 0; captured.stream && i < count; i++)
        sections[i](&captured);
    page->out_of_memory |=
        !captured.stream || fclose(captured.stream) != 0 || captured.out_of_memory;
    for (size_t i = 0; text && i < size; i++)
        *lines += text[i] == '\n';
    return text;
}

static void print_tables(struct page *page, int64_t lines_used)
{
    int64_t threads = (int64_t)thread_rows(page);
    int64_t regions = (int64_t)region_rows(page);
    if (page->view->one_screen) {
        /* Regions are what the author asked to see, so they get two thirds of a tight screen. */
        int64_t room = SCREEN_LINES - lines_used - TABLE_LINES * (regions ? 2 : 1);
        threads = min64(threads, max64(max64(room / 3, room - regions), FEWEST_ROWS));
        regions = min64(regions, max64(room - threads, FEWEST_ROWS));
    }
    if (threads)
        print_threads(page, threads);
    if (regions)
        print_regions(page, regions);
}

int render_text(const struct profile *profile, const struct view *view, FILE *stream,
                struct error *error)
{
    struct groups groups;
    struct page page = {profile, &groups, view, &view->style, stream, false};
    if (groups_build(&groups, profile, view->each_thread)) {
        int64_t lines = 0;
        char *opening =
            capture(&page, opening_sections, view->live ? 0 : COUNT_OF(opening_sections), &lines);
        char *closing = capture(&page, closing_sections, COUNT_OF(closing_sections), &lines);
        fputs(opening ? opening : "", stream);
        print_tables(&page, lines);
        fputs(closing ? closing : "", stream);
        free(opening);
        free(closing);
    } else {
        page.out_of_memory = true;
    }
    groups_free(&groups);
    return page.out_of_memory ? FAIL(error, ENOMEM, "out of memory while writing the report") : 0;
}

void report_print_notices(const struct profile *profile, const struct view *view, FILE *stream)
{
    print_notices(
        &(struct page){.profile = profile, .view = view, .style = &view->style, .stream = stream});
}
