#include "top/top.h"

#include "session/installation.h"
#include "top/screen/display.h"

#include <errno.h>
#include <string.h>

static void print_frame(const struct top *top, const struct style *style)
{
    char stamp[32] = "";
    struct tm local;
    if (localtime_r(&(time_t){time(NULL)}, &local))
        strftime(stamp, sizeof(stamp), "%F %T", &local);
    printf("== %s, %s\n", stamp, top->incremental ? "since the last frame" : "totals");
    if (!top->programs.pid) {
        struct style unlimited = *style;
        unlimited.width = 0; /* There is no key to bring other entries into view. */
        cpus_print(&top->cpus, top->incremental, &(struct shown_entries){0}, &unlimited, stdout);
        putchar('\n');
    }
    programs_print(&top->programs, top->incremental, style, stdout);
    putchar('\n');
}

int top_print(struct top *top, struct error *error)
{
    struct style style = style_for_stream(stdout);
    /* An increment needs a poll before the first frame. */
    for (int64_t frame = top->incremental ? 0 : 1;; frame++) {
        top_poll(top);
        if (frame)
            print_frame(top, &style);
        if (fflush(stdout) != 0)
            return FAIL(error, errno, "cannot write: %s", strerror(errno));
        if ((frame && frame == top->frame_limit) ||
            (top->programs.pid && !top->programs.list.count))
            return 0;
        nanosleep(&(struct timespec){top->interval_ns / NS_PER_S, top->interval_ns % NS_PER_S},
                  NULL);
    }
}

int top_display(struct top *top, struct error *error)
{
    const struct screen_module *screen = module_load("screen", "screen_module", error);
    const struct top_calls calls = {top_poll, cpus_print, programs_print};
    return screen ? screen->display(top, &calls, error) : -ENOENT;
}
