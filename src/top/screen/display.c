#include "top/screen/display.h"

#include "top/screen/pane.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <unistd.h>

enum {
    PANE_CPUS,
    PANE_PROGRAMS,
    PANE_COUNT
};
enum {
    CHROME_LINES = 2,
    CPUS_SHARE = 3,
    LINE_BYTES = 256
};

struct display {
    struct top *top;
    const struct top_calls *calls;
    struct style style;
    struct pane panes[PANE_COUNT];
    int focus;
    struct shown_entries entries;
};

static void fill_panes(struct display *display)
{
    struct top *top = display->top;
    display->style.width = COLS;
    for (int pane = 0; pane < PANE_COUNT; pane++) {
        char *text = NULL;
        size_t size;
        FILE *stream = open_memstream(&text, &size);
        if (!stream)
            continue;
        if (pane == PANE_PROGRAMS)
            display->calls->print_programs(&top->programs, top->incremental, &display->style,
                                           stream);
        else if (!top->programs.pid)
            display->calls->print_cpus(&top->cpus, top->incremental, &display->entries,
                                       &display->style, stream);
        fclose(stream);
        pane_fill(&display->panes[pane], text);
    }
}

static void draw_bar(int row, const char *text, bool focused)
{
    attrset(focused ? A_REVERSE | A_BOLD : A_REVERSE | A_DIM);
    mvhline(row, 0, ' ', COLS);
    mvaddnstr(row, 0, text, COLS);
    attrset(A_NORMAL);
}

/* Returns the row after it. */
static int draw_pane(struct display *display, int which, const char *title, int row, int height)
{
    struct pane *pane = &display->panes[which];
    pane->scroll = clamp64(pane->scroll, 0, pane->lines - height);
    char position[LINE_BYTES / 3] = "";
    if (pane->lines > height)
        snprintf(position, sizeof(position), "  (lines %ld-%ld of %ld)", pane->scroll + 1,
                 pane->scroll + height - pane->fixed_lines, pane->lines - pane->fixed_lines);

    const struct shown_entries *shown = &display->entries;
    char entries[LINE_BYTES / 3] = "";
    if (which == PANE_CPUS && shown->count < shown->all)
        snprintf(entries, sizeof(entries), "  (entries %ld-%ld of %ld)", shown->first + 1,
                 shown->first + shown->count, shown->all);

    char line[LINE_BYTES];
    snprintf(line, sizeof(line), " %s: %s%s%s", title,
             display->top->incremental ? "last interval" : "totals", position, entries);
    draw_bar(row, line, display->focus == which);
    pane_draw(pane, row + 1, height);
    return row + 1 + height;
}

static void draw(struct display *display)
{
    fill_panes(display);
    erase();
    int row = 0;
    if (!display->top->programs.pid) {
        /* The pane in focus gets what it needs of a tight screen, but for a third. */
        int room = LINES - CHROME_LINES - 1;
        int64_t offered =
            display->focus == PANE_CPUS ? room - room / CPUS_SHARE : room / CPUS_SHARE;
        offered = max64(offered, room - display->panes[PANE_PROGRAMS].lines);
        row = draw_pane(display, PANE_CPUS, "CPUs", row,
                        (int)clamp64(display->panes[PANE_CPUS].lines, 0, offered));
    }

    draw_pane(display, PANE_PROGRAMS, "Programs", row, (int)max64(LINES - CHROME_LINES - row, 0));
    attrset(A_DIM);
    mvaddnstr(LINES - 1, 0,
              "q quit  i totals/interval  Tab pane  Up Down PgUp PgDn  Left Right entries",
              COLS - 1);
    attrset(A_NORMAL);
    refresh();
}

/* False to quit. */
static bool obey(struct display *display, int key)
{
    static const struct {
        int key;
        int lines;
        int screens;
    } scrolls[] = {{KEY_UP, -1},        {'k', -1},         {KEY_DOWN, 1}, {'j', 1},
                   {KEY_PPAGE, 0, -1},  {KEY_NPAGE, 0, 1}, {' ', 0, 1},   {KEY_HOME, -INT32_MAX},
                   {KEY_END, INT32_MAX}};
    for (size_t i = 0; i < COUNT_OF(scrolls); i++) {
        if (scrolls[i].key == key)
            display->panes[display->focus].scroll +=
                scrolls[i].lines + scrolls[i].screens * (LINES / CPUS_SHARE);
    }

    display->entries.first += (key == KEY_RIGHT || key == 'l') - (key == KEY_LEFT || key == 'h');
    if (key == '\t' && !display->top->programs.pid)
        display->focus = (display->focus + 1) % PANE_COUNT;
    if (key == 'i')
        display->top->incremental = !display->top->incremental;
    return key != 'q' && key != 'Q';
}

static bool terminal_is_gone(void)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    return poll(&input, 1, 0) > 0 && (input.revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void interact(struct display *display)
{
    struct top *top = display->top;
    int64_t next_poll_ns = 0;
    for (int64_t frames = 0;;) {
        if (clock_now_ns() >= next_poll_ns) {
            if (top->frame_limit && frames++ == top->frame_limit)
                return;
            display->calls->poll(top);
            next_poll_ns = clock_now_ns() + top->interval_ns;
        }
        draw(display);
        timeout((int)(max64(next_poll_ns - clock_now_ns(), 0) / NS_PER_MS) + 1);
        if (!obey(display, getch()) || terminal_is_gone())
            return;
    }
}

static int take_terminal(struct top *top, const struct top_calls *calls, struct error *error)
{
    struct display display = {top, calls, style_for_stream(stdout),
                              .panes[PANE_CPUS].fixed_lines = 1, .focus = PANE_PROGRAMS};
    if (!setlocale(LC_CTYPE, "") && !setlocale(LC_CTYPE, "C.UTF-8"))
        display.style.unicode = false;
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen)
        return FAIL(error, ENOTTY, "the terminal type '%s' is unknown; set TERM, or use --batch",
                    getenv("TERM") ? getenv("TERM") : "");

    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    if (display.style.colour && start_color() == OK)
        use_default_colors();
    interact(&display);
    endwin();
    delscreen(screen);
    for (int pane = 0; pane < PANE_COUNT; pane++)
        pane_fill(&display.panes[pane], NULL);
    return 0;
}

const struct screen_module screen_module = {take_terminal};
