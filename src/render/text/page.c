#include "render/text/page.h"

#include <errno.h>

int page_end(const struct page *page, struct error *error)
{
    return page->out_of_memory ? FAIL(error, ENOMEM, "out of memory while writing the report") : 0;
}

void page_print_title(const struct page *page, const char *title)
{
    fprintf(page->stream, "\n%s%s%s\n", style_bold(page->style), title, style_plain(page->style));
}

void page_print_table(struct page *page, struct table *table)
{
    if (table_rows(table)) {
        fputc('\n', page->stream);
        table_print(table, page->stream, page->style);
    }
    page->out_of_memory |= table->out_of_memory;
    table_free(table);
}

void page_print(const struct page *page, const char *lead, const char *text)
{
    style_print_paragraph(page->stream, page->style, lead, text);
}
