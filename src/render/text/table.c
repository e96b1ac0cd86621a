#include "render/text/table.h"

#include "base/number.h"
#include "base/text.h"

#include <string.h>

enum {
    INDENT_STEP = 2,
    DEEPEST_INDENT = 20,
    SHARE_WIDTH = 4,
    WIDEST_BAR = 20,
    NARROWEST_BAR = 8,
    COMFORTABLE_TEXT = 20,
    NARROWEST_TEXT = 8,
};

struct layout {
    int widths[TABLE_COLUMN_LIMIT]; /* 0 for a column that is left out. */
    bool states[STATE_COUNT];       /* Those that some row has measured. */
    int bar_width;
};

static int gap_of(const struct table *table)
{
    return table->narrow_gaps ? 1 : 2;
}

static const char *copy_text(struct table *table, const char *text)
{
    if (!*text)
        return "";
    size_t size = strlen(text) + 1;
    char *copy = pool_allocate(&table->pool, size);
    table->out_of_memory |= !copy;
    return copy ? memcpy(copy, text, size) : "";
}

void table_add_row(struct table *table, const struct cell *cells)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct cell *cell = ARRAY_PUSH(&table->cells);
        if (!cell) {
            table->cells.count -= i;
            table->out_of_memory = true;
            return;
        }
        *cell = cells[i];
        cell->indent = (int)min64(cell->indent, DEEPEST_INDENT);
        if (cell->text)
            cell->text = copy_text(table, cell->text);
        if (cell->time) {
            struct breakdown *copy = pool_allocate(&table->pool, sizeof(*copy));
            cell->time = copy ? memcpy(copy, cell->time, sizeof(*copy)) : NULL;
        }
    }
}

void table_free(struct table *table)
{
    ARRAY_FREE(&table->cells);
    pool_free(&table->pool);
}

static const char *cell_text(const struct cell *cell, enum column_kind kind, struct figure *figure)
{
    if (cell->text || kind <= COLUMN_FIGURE || kind == COLUMN_STATES)
        return cell->text ? cell->text : "";
    if (kind == COLUMN_COUNT)
        *figure = format_count(cell->number);
    else
        *figure = kind == COLUMN_BYTES ? format_bytes(cell->number) : format_duration(cell->number);
    return figure->text;
}

static int share_width(enum state state)
{
    return (int)max64(SHARE_WIDTH, (int64_t)strlen(state_styles[state].name));
}

static int measure_states(const struct table *table, size_t index, struct layout *layout)
{
    for (size_t at = index; at < table->cells.count; at += table->column_count) {
        const struct breakdown *time = table->cells.items[at].time;
        for (int state = 0; time && state < STATE_COUNT; state++)
            layout->states[state] |= known(time->state_ns[state]);
    }
    int width = 0;
    for (int state = 0; state < STATE_COUNT; state++)
        width += layout->states[state] ? share_width(state) + (width > 0) : 0;
    return width;
}

/* Row by row, as a long table is larger than the CPU's caches. */
static void measure_columns(const struct table *table, struct layout *layout)
{
    bool filled[TABLE_COLUMN_LIMIT] = {0};
    for (size_t at = 0; at < table->cells.count; at += table->column_count) {
        for (size_t i = 0; i < table->column_count; i++) {
            const struct cell *cell = &table->cells.items[at + i];
            struct figure figure;
            const char *text = cell_text(cell, table->columns[i].kind, &figure);
            int width = text == figure.text ? (int)strlen(text) : text_width(text);
            layout->widths[i] = (int)max64(layout->widths[i], cell->indent * INDENT_STEP + width);
            filled[i] |= text == figure.text ? known(cell->number) : *text != '\0';
        }
    }

    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        int width = (int)max64(layout->widths[i], text_width(column->title));
        layout->widths[i] = !filled[i] && column->hide_if_empty ? 0 : width;
    }
}

static int excess_width(const struct table *table, const struct layout *layout, int limit)
{
    /* A gap lies only between two. */
    int total = layout->bar_width ? layout->bar_width : -gap_of(table);
    for (size_t i = 0; i < table->column_count; i++)
        total += layout->widths[i] ? layout->widths[i] + gap_of(table) : 0;
    return total - limit;
}

static void narrow_texts(const struct table *table, struct layout *layout, int limit, int floor)
{
    for (int excess = excess_width(table, layout, limit); excess > 0; excess--) {
        int *widest = NULL;
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->columns[i].kind == COLUMN_TEXT && !table->columns[i].whole &&
                layout->widths[i] > (widest ? *widest : floor))
                widest = &layout->widths[i];
        }
        if (!widest)
            return;
        --*widest;
    }
}

static bool drop_column(const struct table *table, struct layout *layout)
{
    int *dropped = NULL;
    int highest = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (layout->widths[i] && table->columns[i].expendable > highest) {
            highest = table->columns[i].expendable;
            dropped = &layout->widths[i];
        }
    }
    if (dropped)
        *dropped = 0;
    return dropped;
}

/* Gives up, in turn: the bar's length, long names, expendable columns, the bar, short names. */
static void fit(const struct table *table, struct layout *layout, int limit)
{
    struct layout wanted = *layout;
    do {
        layout->bar_width = wanted.bar_width;
        for (size_t i = 0; i < table->column_count; i++)
            layout->widths[i] = layout->widths[i] ? wanted.widths[i] : 0;
        int excess = excess_width(table, layout, limit);
        if (layout->bar_width && excess > 0)
            layout->bar_width = (int)max64(layout->bar_width - excess, NARROWEST_BAR);
        narrow_texts(table, layout, limit, COMFORTABLE_TEXT);
    } while (excess_width(table, layout, limit) > 0 && drop_column(table, layout));
    if (excess_width(table, layout, limit) > COMFORTABLE_TEXT - NARROWEST_TEXT - SHARE_WIDTH)
        layout->bar_width = 0;
    narrow_texts(table, layout, limit, NARROWEST_TEXT);
}

static struct layout plan(const struct table *table, const struct style *style)
{
    struct layout layout = {0};
    measure_columns(table, &layout);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].kind != COLUMN_STATES)
            continue;
        layout.widths[i] = measure_states(table, i, &layout);
        layout.bar_width = style->terminal && layout.widths[i] ? WIDEST_BAR : 0;
    }
    if (style->width)
        fit(table, &layout, style->width);
    return layout;
}

/* These two are for a table of a million rows, where fprintf's price would show. */
static void print_blanks(FILE *stream, int count)
{
    while (count-- > 0)
        putc_unlocked(' ', stream);
}

static void print_code(FILE *stream, const char *code)
{
    if (*code)
        fputs(code, stream);
}

/* Without `time`, the titles: each in its state's colour, so that they are the bar's legend. */
static void print_states(FILE *stream, const struct style *style, const struct layout *layout,
                         const struct breakdown *time)
{
    if (layout->bar_width && time)
        style_print_bar(stream, style, time, layout->bar_width);
    else
        print_blanks(stream, layout->bar_width);
    int gap = layout->bar_width ? 2 : 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        if (!layout->states[state])
            continue;
        print_blanks(stream, gap);
        gap = 1;
        if (!time) {
            fputs(style_bold(style), stream);
            style_print_state_colour(stream, style, state);
            fprintf(stream, "%*s%s", share_width(state), state_styles[state].name,
                    style_plain(style));
            continue;
        }
        struct figure share = format_share(time->state_ns[state], time->wall_ns);
        bool faint = time->state_ns[state] <= time->wall_ns / 200; /* It rounds to 0%. */
        print_code(stream, faint ? style_dim(style) : "");
        print_blanks(stream, share_width(state) - (int)strlen(share.text));
        fputs(share.text, stream);
        print_code(stream, faint ? style_plain(style) : "");
    }
}

/* Without `cells`, the titles. */
static void print_row(const struct table *table, FILE *stream, const struct style *style,
                      const struct layout *layout, const struct cell *cells)
{
    int padding = 0; /* Held back, so that no line ends in blanks. */
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        int width = layout->widths[i];
        if (!width || (column->kind == COLUMN_STATES && cells && !cells[i].time))
            continue;
        if (column->kind == COLUMN_STATES) {
            print_blanks(stream, padding);
            print_states(stream, style, layout, cells ? cells[i].time : NULL);
            padding = gap_of(table);
            continue;
        }
        struct figure figure;
        const char *text = cells ? cell_text(&cells[i], column->kind, &figure) : column->title;
        int before = width - text_width(text);
        if (column->kind == COLUMN_TEXT)
            before =
                cells ? (int)min64(cells[i].indent * INDENT_STEP, max64(before, width / 2)) : 0;
        if (!*text) {
            padding += width + gap_of(table);
            continue;
        }
        print_blanks(stream, padding + before);
        print_code(stream, cells ? "" : style_bold(style));
        padding = width - before - text_print(stream, text, width - before) + gap_of(table);
        print_code(stream, cells ? "" : style_plain(style));
    }
    fputc('\n', stream);
}

void table_print(const struct table *table, FILE *stream, const struct style *style)
{
    struct layout layout = plan(table, style);
    flockfile(stream);
    print_row(table, stream, style, &layout, NULL);
    for (size_t at = 0; at < table->cells.count; at += table->column_count)
        print_row(table, stream, style, &layout, &table->cells.items[at]);
    funlockfile(stream);
}
