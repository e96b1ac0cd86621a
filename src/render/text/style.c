#include "render/text/style.h"

#include "base/number.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    USUAL_WIDTH = 80,
    NARROWEST = 20,
    WIDEST = 10000
};

/* Left to right in a bar. Without colour the shades alone tell the states apart. */
static const char *const shades[STATE_COUNT] = {
    [STATE_RUN] = "█", [STATE_SPIN] = "▓",  [STATE_LOCK] = "▚",
    [STATE_GC] = "▞",  [STATE_READY] = "▒", [STATE_SLEEP] = "░",
};

static bool locale_is_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

struct style style_for_stream(FILE *stream)
{
    int descriptor = fileno(stream);
    if (descriptor < 0 || !isatty(descriptor))
        return (struct style){0};

    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    struct style style = {
        .width = USUAL_WIDTH,
        .terminal = true,
        .colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0),
        .unicode = locale_is_utf8(),
    };
    struct winsize size;
    const char *columns = getenv("COLUMNS");
    int64_t width;
    if (columns && number_parse(columns, NARROWEST, WIDEST, &width))
        style.width = (int)width;
    else if (ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col)
        style.width = (int)max64(size.ws_col, NARROWEST);
    return style;
}

const char *style_bold(const struct style *style)
{
    return style->colour ? "\033[1m" : "";
}

const char *style_dim(const struct style *style)
{
    return style->colour ? "\033[2m" : "";
}

const char *style_plain(const struct style *style)
{
    return style->colour ? "\033[0m" : "";
}

void style_print_state_colour(FILE *stream, const struct style *style, enum state state)
{
    if (style->colour)
        fprintf(stream, "\033[38;5;%dm", state_styles[state].terminal_colour);
}

void style_print_bar(FILE *stream, const struct style *style, const struct breakdown *time,
                     int width)
{
    int drawn = 0;
    double sum_ns = 0;
    for (int state = 0; state < STATE_COUNT && time->wall_ns > 0; state++) {
        /* Rounding the running total keeps the bar's length exact. */
        sum_ns += (double)max64(breakdown_part(time, state), 0);
        double share = sum_ns / (double)time->wall_ns;
        int end = share < 1 ? (int)(share * width + 0.5) : width;
        if (end > drawn)
            style_print_state_colour(stream, style, state);
        const char letter[] = {state_styles[state].letter, '\0'};
        for (; drawn < end; drawn++)
            fputs(style->unicode ? (style->colour ? "■" : shades[state]) : letter, stream);
    }
    fprintf(stream, "%s%*s", style_plain(style), width - drawn, "");
}

void style_print_paragraph(FILE *stream, const struct style *style, const char *lead,
                           const char *text)
{
    fputs(lead, stream);
    text_print_wrapped(stream, text, (int)strlen(lead), style->width ? style->width : INT_MAX);
}
