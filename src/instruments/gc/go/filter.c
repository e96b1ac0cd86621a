#include "instruments/gc/go/filter.h"

#include "instruments/gc/logs/scan.h"

#include <assert.h>

#define OPENING "gc "

enum {
    PIECE_BYTES = 40,
    PART_CHOICES = 2
};

/* A line is one choice from each of these. */
static const char *const parts[][PART_CHOICES] = {
    {"gc # @#s #%"},
    {" (checking for goroutine leaks)", ""},
    {": #+#+# ms clock, #+#/#/#+# ms cpu, #->#-># MB, # MB goal, "},
    {"# MB stacks, # MB globals, ", ""},
    {"# P"},
    {" (forced)", ""},
    {"\n"},
};

/* Whether some line begins with this shape. */
static bool may_begin_line(const char *shape, size_t part)
{
    if (part == COUNT_OF(parts))
        return !*shape;
    for (size_t i = 0; i < PART_CHOICES && parts[part][i]; i++) {
        const char *choice = parts[part][i];
        size_t length = strnlen(shape, strlen(choice));
        if (memcmp(shape, choice, length) == 0 &&
            (!shape[length] || may_begin_line(shape + length, part + 1)))
            return true;
    }
    return false;
}

static bool is_number(const char *piece)
{
    return is_digit(*piece) && !piece[strspn(piece, "0123456789.")];
}

/* A number, or all that stands between two figures or at the end of a choice. */
static bool is_piece_of_any_line(const char *piece)
{
    size_t length = strlen(piece);
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t i = 0; i < PART_CHOICES && parts[part][i]; i++) {
            for (const char *at = parts[part][i]; at; at = strchr(at, '#')) {
                at += *at == '#';
                if (strcspn(at, "#") == length && memcmp(at, piece, length) == 0)
                    return true;
            }
        }
    }
    return is_number(piece) || strcmp(piece, "%: ") == 0;
}

static bool extend(struct go_open_line *line, const char *piece)
{
    const char *shape = is_number(piece) ? "#" : piece;
    size_t size = strlen(piece);
    size_t shape_size = strlen(shape);
    if (line->text_length + size >= GO_LINE_BYTES || (shape == piece && strchr(piece, '#')))
        return false;
    memcpy(line->shape + line->shape_length, shape, shape_size + 1);
    if (!may_begin_line(line->shape, 0))
        return false;
    memcpy(line->text + line->text_length, piece, size + 1);
    line->text_length += size;
    line->shape_length += shape_size;
    line->pieces++;
    return true;
}

static void pass(struct go_filter *filter, const char *bytes, size_t size)
{
    assert(filter->output_size + size <= GO_OUTPUT_BYTES);
    memcpy(filter->output + filter->output_size, bytes, size);
    filter->output_size += size;
}

static size_t doubtful_count(const struct go_filter *filter, const struct go_open_line *line)
{
    return line->pieces <= GO_DOUBTFUL_PIECES && !filter->keep_lines ? line->pieces : 0;
}

static void cut(struct go_filter *filter, size_t at, size_t size)
{
    memmove(filter->output + at, filter->output + at + size, filter->output_size - at - size);
    filter->output_size -= size;
    for (size_t i = 0; i < filter->open_count; i++) {
        for (size_t piece = 0; piece < GO_DOUBTFUL_PIECES; piece++) {
            if (filter->open[i].doubtful_at[piece] > at)
                filter->open[i].doubtful_at[piece] -= size;
        }
    }
}

/* Takes "gc " and perhaps the number back out of the output. */
static void withdraw(struct go_filter *filter, struct go_open_line *line, size_t pieces)
{
    if (pieces > 1)
        cut(filter, line->doubtful_at[1], strspn(line->text + strlen(OPENING), "0123456789."));
    if (pieces > 0)
        cut(filter, line->doubtful_at[0], strlen(OPENING));
}

static void end_line(struct go_filter *filter, const char *text)
{
    filter->on_line(filter->context, text);
    filter->expects_lines = true;
    filter->open_count--;
    filter->tangled &= filter->open_count > 0;
}

static void tangle(struct go_filter *filter)
{
    filter->tangled = true;
    for (size_t i = 0; i < filter->open_count; i++) {
        withdraw(filter, &filter->open[i], doubtful_count(filter, &filter->open[i]));
        filter->open[i].pieces = GO_DOUBTFUL_PIECES + 1;
    }
}

/*
 * Whether a piece that the newest line cannot take shows that two have advanced at once. One may
 * even have ended with the other's last pieces, so words need no second line to be open.
 */
static bool shows_tangle(const struct go_filter *filter, const char *piece)
{
    bool shows = filter->open_count > 1 && strcmp(piece, " @") == 0;
    bool can_be_anyones = is_number(piece) || strlen(piece) <= strlen("%: ");
    for (size_t i = 0; i < filter->open_count; i++) {
        size_t pieces = filter->open[i].pieces;
        shows |= pieces > GO_DOUBTFUL_PIECES && (filter->open_count > 1 || !can_be_anyones);
        shows |= pieces == 1 && is_number(piece);
    }
    return shows;
}

/* Whether the piece is the runtime's for certain. */
static bool take_piece(struct go_filter *filter, const char *piece)
{
    if (strcmp(piece, GO_TIMER_LINE "\n") == 0) {
        filter->on_line(filter->context, GO_TIMER_LINE);
        return true;
    }

    if (strcmp(piece, OPENING) == 0) {
        if (filter->open_count == GO_OPEN_LINES)
            go_filter_give_up(filter);
        filter->open[filter->open_count++] = (struct go_open_line){0};
    }
    if (!filter->open_count)
        return false;

    struct go_open_line *line = &filter->open[filter->open_count - 1];
    if (filter->tangled && !line->pieces) {
        line->pieces = GO_DOUBTFUL_PIECES + 1;
        return true;
    }

    size_t doubtful = doubtful_count(filter, line);
    if (!filter->tangled && extend(line, piece)) {
        if (line->pieces <= GO_DOUBTFUL_PIECES) {
            line->doubtful_at[line->pieces - 1] = filter->output_size;
            return false;
        }
        withdraw(filter, line, doubtful);
        if (line->text[line->text_length - 1] == '\n') {
            line->text[line->text_length - 1] = '\0';
            end_line(filter, line->text);
        }
        return true;
    }

    if (!is_piece_of_any_line(piece))
        return false;
    if (!filter->tangled && shows_tangle(filter, piece))
        tangle(filter);
    if (!filter->tangled)
        return false;
    if (*piece == '\n')
        end_line(filter, NULL);
    return true;
}

void go_filter_feed(struct go_filter *filter, const char *packet, size_t size)
{
    char piece[PIECE_BYTES];
    bool taken = false;
    if (size && size < sizeof(piece) && !memchr(packet, '\0', size)) {
        memcpy(piece, packet, size);
        piece[size] = '\0';
        taken = take_piece(filter, piece);
    }
    if (!taken || filter->keep_lines)
        pass(filter, packet, size);
}

size_t go_filter_ready(const struct go_filter *filter)
{
    for (size_t i = 0; i < filter->open_count; i++) {
        if (doubtful_count(filter, &filter->open[i]))
            return filter->open[i].doubtful_at[0];
    }
    return filter->output_size;
}

void go_filter_consume(struct go_filter *filter, size_t size)
{
    if (size)
        cut(filter, 0, size);
}

void go_filter_give_up(struct go_filter *filter)
{
    while (filter->open_count) {
        struct go_open_line *line = &filter->open[filter->open_count - 1];
        size_t doubtful = doubtful_count(filter, line);
        /* A Go program that exits may do so in mid-line, and then nothing follows. */
        bool last_words = doubtful && filter->expects_lines &&
                          line->doubtful_at[0] + line->text_length == filter->output_size;
        if (last_words)
            withdraw(filter, line, doubtful);
        if (last_words || line->pieces > GO_DOUBTFUL_PIECES)
            end_line(filter, NULL);
        else
            filter->open_count--;
    }
    filter->tangled = false;
}
