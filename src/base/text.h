/* Users' text, which may hold anything: control codes, invalid UTF-8, wide characters. */
#pragma once

#include "base/macros.h"

#include <stdio.h>
#include <string.h>

/* Decodes one character and returns its length in bytes; 0 if the bytes are not UTF-8. */
size_t text_decode(const char *text, uint32_t *character);

bool text_is_utf8(const char *text);

/* A copy to free, with each invalid byte as \xNN, so distinct names stay distinct. Or NULL. */
char *text_to_utf8(const char *text);

/* The terminal columns that text_print takes. */
int text_width(const char *text);

/*
 * Prints text with controls and invalid bytes as escapes. Text wider than `limit` columns loses
 * its middle, since names often differ only at their end. Returns the columns taken.
 */
int text_print(FILE *stream, const char *text, int limit);

/* Prints words from column `indent` on, and breaks lines at `width` with the same indent. */
void text_print_wrapped(FILE *stream, const char *text, int indent, int width);

/* Joins NUL-separated words into a line that a shell would read back. To free; or NULL. */
char *text_join_command(const char *words, size_t size);

/* How many edits turn one word into the other, ignoring case; for "did you mean". */
int text_distance(const char *a, const char *b);

/* Copies as much as fits, and always terminates. */
void text_copy(char *to, size_t size, const char *from);

/* Copies as much of the first line as fits, and returns what follows that line. */
const char *text_take_line(const char *lines, char *line, size_t size);

/* NULL starts with nothing, and is the same only as itself. */
static inline bool starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static inline const char *plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}
