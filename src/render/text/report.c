#include "render/text/report.h"

#include "render/text/page.h"

#include <string.h>

enum {
    SCREEN_LINES = 23, /* And one for the prompt. */
    TABLE_LINES = 2,   /* An empty one and the titles. */
    FEWEST_ROWS = 3,
    WANTED_REGION_ROWS = 7,
};

/* What follows the threads and regions. The losses come last, where the eye ends up. */
static const struct section {
    page_section *print;
    /* On a full screen, those with a name give way to the regions, last first. The losses still
     * say what matters of them. */
    const char *name;
} sections[] = {
    {print_counters},
    {print_region_counters},
    {print_mpi_calls, "MPI calls"},
    {print_functions, "functions"},
    {print_samples},
    {print_collections, "collections"},
    {print_meter},
    {print_locks, "locks"},
    {print_imbalance, "imbalance"},
    {print_lock_waits},
    {print_notices},
    {print_losses},
};

struct block {
    char *text;
    int64_t lines;
    bool left_out;
};

static struct block capture(struct page *page, page_section *print)
{
    struct block block = {0};
    size_t size = 0;
    struct page captured = *page;
    captured.stream = open_memstream(&block.text, &size);
    if (captured.stream)
        print(&captured);
    page->out_of_memory |=
        !captured.stream || fclose(captured.stream) != 0 || captured.out_of_memory;
    for (size_t i = 0; block.text && i < size; i++)
        block.lines += block.text[i] == '\n';
    return block;
}

struct rows {
    int64_t threads;
    int64_t regions;
    bool fit;
};

/* Takes up to `lines` rows off the end of a table, but leaves one. Returns how many. */
static int64_t shorten(struct block *block, int64_t lines)
{
    lines = clamp64(block->lines - TABLE_LINES - 1, 0, lines);
    block->lines -= lines;
    for (int64_t i = 0; i < lines; i++)
        ((char *)memrchr(block->text, '\n', strlen(block->text) - 1))[1] = '\0';
    return lines;
}

static struct rows fit_screen(struct rows all, int64_t heading_lines, struct block *blocks)
{
    int64_t room = SCREEN_LINES - heading_lines - TABLE_LINES * (all.regions ? 2 : 1);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        room -= blocks[i].lines;
        blocks[i].left_out = false;
    }
    int64_t wanted = min64(all.threads, FEWEST_ROWS) + min64(all.regions, WANTED_REGION_ROWS);
    int64_t note_lines = 1;
    for (size_t i = COUNT_OF(sections); i-- > 0 && room < wanted;) {
        if (sections[i].print == print_functions)
            room += shorten(&blocks[i], wanted - room);
        blocks[i].left_out = room < wanted && sections[i].name && blocks[i].lines;
        if (blocks[i].left_out) {
            room += blocks[i].lines - note_lines;
            note_lines = 0;
        }
    }
    /* Regions are what the author asked to see, so they get two thirds of a tight screen. */
    int64_t threads = min64(all.threads, max64(max64(room / 3, room - all.regions), FEWEST_ROWS));
    int64_t regions = min64(all.regions, max64(room - threads, FEWEST_ROWS));
    return (struct rows){threads, regions, threads + regions <= room};
}

static void print_left_out(const struct page *page, const struct block *blocks)
{
    bool any = false;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!blocks[i].left_out)
            continue;
        fprintf(page->stream, "%s%s%s", style_dim(page->style),
                any ? ", " : "(Also in `sojourn report`: ", sections[i].name);
        any = true;
    }
    if (any)
        fprintf(page->stream, ")%s\n", style_plain(page->style));
}

/* The other sections are not filtered as the samples are, and would be taken to be. */
static void print_selection(struct page *page)
{
    print_heading(page);
    print_functions(page);
    print_notices(page);
}

static void print_opening(struct page *page)
{
    print_heading(page);
    print_allocation(page);
    print_bottlenecks(page);
}

static void print_page(struct page *page)
{
    struct block heading = page->view->live ? (struct block){0} : capture(page, print_opening);
    struct block blocks[COUNT_OF(sections)];
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        blocks[i] = capture(page, sections[i].print);

    struct rows all = {(int64_t)thread_rows(page), (int64_t)region_rows(page), true};
    struct rows rows = page->view->one_screen ? fit_screen(all, heading.lines, blocks) : all;
    while (!rows.fit && !page->view->live && page->cut < CUT_OVERLAPPING_LOSSES) {
        bool opening = ++page->cut == CUT_A_BOTTLENECK;
        struct block *block = opening ? &heading : &blocks[COUNT_OF(sections) - 1];
        free(block->text);
        *block = capture(page, opening ? print_opening : print_losses);
        rows = fit_screen(all, heading.lines, blocks);
    }

    fputs(heading.text ? heading.text : "", page->stream);
    free(heading.text);
    if (rows.threads)
        print_threads(page, rows.threads);
    if (rows.regions)
        print_regions(page, rows.regions);
    print_left_out(page, blocks);
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        fputs(blocks[i].text && !blocks[i].left_out ? blocks[i].text : "", page->stream);
        free(blocks[i].text);
    }
}

int render_text(const struct profile *profile, const struct view *view, FILE *stream,
                struct error *error)
{
    struct groups groups;
    struct page page = {profile, &groups, view, &view->style, stream, false};
    if (groups_build(&groups, profile, view->each_thread))
        (view->selects_samples ? print_selection : print_page)(&page);
    else
        page.out_of_memory = true;
    groups_free(&groups);
    return page_end(&page, error);
}

void report_print_notices(const struct profile *profile, const struct view *view, FILE *stream)
{
    print_notices(&(struct page)PAGE_OF(profile, view, stream));
}
