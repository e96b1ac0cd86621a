#include "render/text/page.h"

#include "analysis/losses/losses.h"
#include "base/number.h"
#include "base/text.h"

#include <limits.h>

enum {
    SCREEN_LOSSES = 3,
    DURATION_WIDTH = 9,
    TEXT_COLUMN = DURATION_WIDTH + 1
};

static void print_list(const struct page *page, const struct losses *losses)
{
    const struct style *style = page->style;
    size_t count =
        page->view->one_screen && losses->count > SCREEN_LOSSES ? SCREEN_LOSSES : losses->count;
    fprintf(page->stream, "\n%sLargest %s%s\n", style_bold(style),
            plural((int64_t)count, "loss", "losses"), style_plain(style));
    for (size_t i = 0; i < count; i++) {
        style_print_state_colour(page->stream, style, losses->items[i].state);
        fprintf(page->stream, "%s%*s%s ", style_bold(style), DURATION_WIDTH,
                format_duration(losses->items[i].ns).text, style_plain(style));
        text_print_wrapped(page->stream, losses->items[i].text, TEXT_COLUMN,
                           style->width ? style->width : INT_MAX);
    }
}

void print_losses(struct page *page)
{
    if (!page->profile->threads.count)
        return;
    struct groups whole = {0};
    const struct groups *groups = page->groups;
    if (page->view->unfiltered || groups->each_thread) {
        groups = &whole;
        page->out_of_memory |= !groups_build(
            &whole, page->view->unfiltered ? page->view->unfiltered : page->profile, false);
    }
    struct losses losses = {0};
    if (!page->out_of_memory)
        losses_find(&losses, groups);
    if (losses.count) {
        print_list(page, &losses);
    } else {
        fputc('\n', page->stream);
        style_print_paragraph(
            page->stream, page->style, "",
            "No loss stands out: no wait held up the work for 2% of the run and 1 ms.");
    }
    groups_free(&whole);
}
