#include "render/text/page.h"

#include "base/text.h"

enum {
    SCREEN_NOTICES = 3
};

static void print_notice(const struct page *page, int64_t number, const char *lead,
                         const char *text)
{
    fputs(number == 1 ? "\n" : "", page->stream);
    if (!page->view->one_screen || number <= SCREEN_NOTICES)
        page_print(page, lead, text);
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
    int64_t count = 0;
    FOR_EACH(drop, &page->profile->drops) {
        struct sentence line = {0};
        say(&line, "%s (%s)%s%s.", drop->what, format_count(drop->count).text,
            drop->remedy ? ": " : "", drop->remedy ? drop->remedy : "");
        print_notice(page, ++count, "Dropped: ", line.text);
    }
    FOR_EACH(warning, &page->profile->warnings)
        print_notice(page, ++count, "Warning: ", warning->text);
    if (has_estimates(page) && !page->view->live)
        print_notice(page, ++count, "~ ",
                     "The time since these threads were last seen in /proc is estimated.");

    int64_t unshown = page->view->one_screen ? count - SCREEN_NOTICES : 0;
    if (unshown > 0)
        fprintf(page->stream, "(%s more %s in `sojourn report`)\n", format_count(unshown).text,
                plural(unshown, "notice", "notices"));
}
