/* Text from the ordinary renderers, with their colour codes, as a scrolling part of the screen. */
#pragma once

#include "base/macros.h"

struct pane {
    char *text;
    int64_t lines;
    int64_t fixed_lines; /* At the top, which do not scroll. */
    int64_t scroll;
};

/* Takes over `text`. */
void pane_fill(struct pane *pane, char *text);

/* Draws into rows of the screen, and brings `scroll` into range. */
void pane_draw(struct pane *pane, int top, int height);
