/* What the place that text goes to can show. */
#pragma once

#include "model/records/breakdown.h"

#include <stdio.h>

struct style {
    int width;     /* Columns; 0 for no limit. */
    bool terminal; /* Draws bars. */
    bool colour;
    bool unicode;
};

/* Honours NO_COLOR, TERM=dumb, COLUMNS and the locale's encoding. */
struct style style_for_stream(FILE *stream);

/* Each gives an escape sequence, or "" without colour. */
const char *style_bold(const struct style *style);
const char *style_dim(const struct style *style);
const char *style_plain(const struct style *style);
void style_print_state_colour(FILE *stream, const struct style *style, enum state state);

/* A stacked bar of exactly `width` columns. */
void style_print_bar(FILE *stream, const struct style *style, const struct breakdown *time,
                     int width);

/* Prints `lead`, then `text` wrapped beneath itself. */
void style_print_paragraph(FILE *stream, const struct style *style, const char *lead,
                           const char *text);
