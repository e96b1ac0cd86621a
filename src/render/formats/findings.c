#include "render/formats/findings.h"

#include "base/text.h"
#include "render/text/style.h"

#include <sys/utsname.h>

enum {
    VERDICT_WIDTH = 8,
    NAME_WIDTH = 20,
    DETAIL_COLUMN = VERDICT_WIDTH + NAME_WIDTH + 1,
    LEAST_DETAIL_WIDTH = 20
};

static const char *const verdict_names[] = {"ok", "limited", "off"};

void findings_begin(struct json_writer *json)
{
    struct utsname system = {0};
    uname(&system);
    if (json)
        json_open(json, NULL, '[');
    else
        printf("sojourn " SOJOURN_VERSION " on Linux %s, %s\n\n", system.release, system.machine);
}

void findings_add(struct json_writer *json, const char *name, struct finding finding)
{
    if (json) {
        json_end_line(json);
        json_open(json, NULL, '{');
        json_put_text(json, "name", name);
        json_put_text(json, "verdict", verdict_names[finding.verdict]);
        json_put_text(json, "detail", finding.detail);
        json_close(json, '}');
        return;
    }

    static const enum state colours[] = {STATE_RUN, STATE_SPIN, STATE_LOCK};
    struct style style = style_for_stream(stdout);
    style_print_state_colour(stdout, &style, colours[finding.verdict]);
    printf("%-*s%s%-*s ", VERDICT_WIDTH, verdict_names[finding.verdict], style_plain(&style),
           NAME_WIDTH, name);
    text_print_wrapped(stdout, finding.detail, DETAIL_COLUMN,
                       style.width ? (int)max64(style.width, DETAIL_COLUMN + LEAST_DETAIL_WIDTH)
                                   : INT32_MAX);
}

void findings_end(struct json_writer *json)
{
    if (json)
        puts("]");
}
