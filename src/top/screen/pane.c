#include "top/screen/pane.h"

#include "base/number.h"
#include "model/records/breakdown.h"

#include <curses.h>
#include <stdlib.h>
#include <string.h>

enum {
    CODE_BOLD = 1,
    CODE_DIM = 2,
    CODE_COLOUR = 38,
    FULL_PALETTE = 256
};

void pane_fill(struct pane *pane, char *text)
{
    free(pane->text);
    pane->text = text;
    pane->lines = 0;
    for (; text && *text; text++)
        pane->lines += *text == '\n';
}

static void use_colour(int64_t colour)
{
    static const short basic[STATE_COUNT] = {COLOR_GREEN,   COLOR_YELLOW, COLOR_RED,
                                             COLOR_MAGENTA, COLOR_WHITE,  COLOR_CYAN};
    for (int state = 0; state < STATE_COUNT && has_colors(); state++) {
        if (state_styles[state].terminal_colour != colour)
            continue;
        init_pair((short)(state + 1), (short)(COLORS >= FULL_PALETTE ? colour : basic[state]), -1);
        color_set((short)(state + 1), NULL);
    }
}

/* Only render/text/style.c writes such codes: those in users' text are escaped. */
static const char *apply_code(const char *code)
{
    code += strlen("\033[");
    int64_t kind = number_scan(&code);
    if (kind == CODE_COLOUR) {
        code += strlen(";5;");
        use_colour(number_scan(&code));
    } else if (kind == CODE_BOLD || kind == CODE_DIM) {
        attron(kind == CODE_BOLD ? A_BOLD : A_DIM);
    } else {
        attrset(A_NORMAL);
    }
    return code + strlen("m");
}

static void draw_line(const char *line, int row)
{
    attrset(A_NORMAL);
    move(row, 0);
    while (*line && *line != '\n' && getcury(stdscr) == row) {
        size_t length = strcspn(line, "\033\n");
        addnstr(line, (int)length);
        line = length ? line + length : apply_code(line);
    }

    attrset(A_NORMAL);
    if (getcury(stdscr) != row) { /* It spilled over. */
        move(row + 1, 0);
        clrtobot();
    }
}

void pane_draw(struct pane *pane, int top, int height)
{
    pane->scroll = clamp64(pane->scroll, 0, pane->lines - height);
    const char *line = pane->text;
    for (int64_t number = 0, row = 0; number < pane->lines && row < height; number++) {
        if (number < pane->fixed_lines || number >= pane->fixed_lines + pane->scroll)
            draw_line(line, top + (int)row++);
        line = strchr(line, '\n') + 1;
    }
}
