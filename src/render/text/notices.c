#include "render/text/page.h"

#include "base/number.h"
#include "base/text.h"

enum {
    SCREEN_NOTICES = 3,
    LINE_BYTES = 2048
};

struct notices {
    const struct page *page;
    int64_t count;
};

static void print_notice(struct notices *notices, const char *lead, const char *text)
{
    const struct page *page = notices->page;
    if (notices->count++ == 0)
        fputc('\n', page->stream);
    if (!page->view->one_screen || notices->count <= SCREEN_NOTICES)
        style_print_paragraph(page->stream, page->style, lead, text);
}

static bool has_estimates(const struct page *page)
{
    for (size_t i = 0; page->groups && i < page->groups->threads.count; i++) {
        if (page->groups->threads.items[i].estimated)
            return true;
    }
    return false;
}

void print_notices(struct page *page)
{
    struct notices notices = {page, 0};
    char line[LINE_BYTES];
    FOR_EACH(drop, &page->profile->drops) {
        snprintf(line, sizeof(line), "%s (%s)%s%s.", drop->what, format_count(drop->count).text,
                 drop->remedy ? ": " : "", drop->remedy ? drop->remedy : "");
        print_notice(&notices, "Dropped: ", line);
    }
    FOR_EACH(warning, &page->profile->warnings)
        print_notice(&notices, "Warning: ", warning->text);
    if (has_estimates(page) && !page->view->live)
        print_notice(&notices, "~ ",
                     "The time since these threads were last seen in /proc is estimated.");
    int64_t unshown = page->view->one_screen ? notices.count - SCREEN_NOTICES : 0;
    if (unshown > 0)
        fprintf(page->stream, "(%s more %s in `sojourn report`)\n", format_count(unshown).text,
                plural(unshown, "notice", "notices"));
}
