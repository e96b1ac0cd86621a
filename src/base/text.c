#include "base/text.h"

#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    ESCAPE_COLUMNS = 4,
    LONGEST_COMPARED = 64
};

static const char ellipsis[] = "..";

size_t text_decode(const char *text, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7f >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

bool text_is_utf8(const char *text)
{
    uint32_t character;
    for (size_t length = 0; *text; text += length) {
        length = text_decode(text, &character);
        if (!length)
            return false;
    }
    return true;
}

char *text_to_utf8(const char *text)
{
    char *copy = malloc(strlen(text) * ESCAPE_COLUMNS + 1);
    if (!copy)
        return NULL;
    char *to = copy;
    while (*text) {
        uint32_t character;
        size_t length = text_decode(text, &character);
        if (length)
            to = mempcpy(to, text, length);
        else
            to += sprintf(to, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    *to = '\0';
    return copy;
}

/* Asks a private locale, because the program's own is not ours to change. */
static int wide_columns(uint32_t character)
{
    static locale_t shared;
    locale_t utf8 = ACQUIRE(shared);
    if (!utf8) {
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
        if (!utf8)
            return 1;
        RELEASE(shared, utf8);
    }
    locale_t previous = uselocale(utf8);
    int columns = wcwidth((wchar_t)character);
    uselocale(previous);
    return columns < 0 ? 1 : columns;
}

static bool is_control(uint32_t character)
{
    bool breaks_or_reorders = (character >= 0x2028 && character <= 0x202e) ||
                              (character >= 0x2066 && character <= 0x2069);
    return character < 0x20 || (character >= 0x7f && character < 0xa0) || breaks_or_reorders;
}

struct glyph {
    size_t length;
    int columns;
    bool escaped;
};

static struct glyph glyph_at(const char *text)
{
    uint32_t character;
    size_t length = text_decode(text, &character);
    if (!length || is_control(character))
        return (struct glyph){1, ESCAPE_COLUMNS, true};
    return (struct glyph){length, length == 1 ? 1 : wide_columns(character), false};
}

/* Goes through the glyphs that end by `end` and fit `limit`; prints them if there is a stream. */
static int walk(FILE *stream, const char *text, const char *end, int limit)
{
    /* Most text is plain ASCII, which needs no decoding and is written in one piece. */
    int columns = 0;
    while (columns < limit && columns < end - text && text[columns] >= ' ' && text[columns] <= '~')
        columns++;
    if (stream)
        fwrite(text, 1, columns, stream);

    for (text += columns; text < end;) {
        struct glyph glyph = glyph_at(text);
        if (glyph.columns > limit - columns)
            break;
        if (stream && glyph.escaped)
            fprintf(stream, "\\x%02x", (unsigned char)*text);
        else if (stream)
            fwrite(text, 1, glyph.length, stream);
        columns += glyph.columns;
        text += glyph.length;
    }
    return columns;
}

int text_width(const char *text)
{
    return walk(NULL, text, text + strlen(text), INT_MAX);
}

int text_print(FILE *stream, const char *text, int limit)
{
    const char *end = text + strlen(text);
    int remaining = limit == INT_MAX ? 0 : text_width(text);
    int room = limit - (int)strlen(ellipsis);
    if (remaining <= limit || room < 2)
        return walk(stream, text, end, limit);
    int head = walk(stream, text, end, room - room / 3);
    fputs(ellipsis, stream);
    while (remaining > room - head) {
        struct glyph glyph = glyph_at(text);
        remaining -= glyph.columns;
        text += glyph.length;
    }
    return head + (int)strlen(ellipsis) + walk(stream, text, end, INT_MAX);
}

void text_print_wrapped(FILE *stream, const char *text, int indent, int width)
{
    for (int column = indent; *text;) {
        const char *end = strchrnul(text, ' ');
        if (column > indent && walk(NULL, text, end, INT_MAX) >= width - column) {
            fprintf(stream, "\n%*s", indent, "");
            column = indent;
        } else if (column > indent) {
            fputc(' ', stream);
            column++;
        }
        column += walk(stream, text, end, INT_MAX);
        text = *end ? end + 1 : end;
    }
    fputc('\n', stream);
}

static bool needs_quotes(const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if ((unsigned char)word[i] <= ' ' || strchr("!\"#$&'()*;<>?[\\]`{|}~", word[i]))
            return true;
    }
    return length == 0;
}

char *text_join_command(const char *words, size_t size)
{
    static const char quoted_quote[] = "'\\''";
    char *line = malloc((size + 1) * sizeof(quoted_quote));
    if (!line)
        return NULL;
    char *to = line;
    for (size_t at = 0; at < size; at++) {
        size_t length = strnlen(words + at, size - at);
        const char *quote = needs_quotes(words + at, length) ? "'" : "";
        to = stpcpy(stpcpy(to, at ? " " : ""), quote);
        for (; length; length--, at++) {
            if (words[at] == '\'')
                to = stpcpy(to, quoted_quote);
            else
                *to++ = words[at];
        }
        to = stpcpy(to, quote);
    }
    *to = '\0';
    return line;
}

static int lower(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

int text_distance(const char *a, const char *b)
{
    int row[LONGEST_COMPARED + 1] = {0};
    int length = (int)strnlen(b, LONGEST_COMPARED);
    for (int j = 0; j <= length; j++)
        row[j] = j;
    for (int i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= length; j++) {
            int replaced = diagonal + (lower(a[i]) != lower(b[j - 1]));
            diagonal = row[j];
            row[j] = (int)min64(replaced, min64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void text_copy(char *to, size_t size, const char *from)
{
    size_t length = strnlen(from, size - 1);
    memcpy(to, from, length);
    to[length] = '\0';
}

const char *text_take_line(const char *lines, char *line, size_t size)
{
    size_t length = strcspn(lines, "\n");
    text_copy(line, length < size ? length + 1 : size, lines);
    return lines + length + (lines[length] != '\0');
}
