#include "render/text/sections/bottlenecks.h"

#include "analysis/wall/lock_functions.h"
#include "base/mpi_functions.h"
#include "base/text.h"
#include "render/text/page.h"

#include <limits.h>
#include <string.h>

enum {
    SCREEN_BOTTLENECKS = 3,
    REPORT_BOTTLENECKS = 12,
    SCREEN_DIVISOR = 25, /* Lines below this part of the run are left out. */
    REPORT_DIVISOR = 200,
    TEXT_COLUMN = 15,
    NAME_BYTES = 60,
    CALLERS = 3,
    IDLE_DIVISOR = 10,
};

/* The end of a path says most, and the start of anything else. */
static void say_cut(struct sentence *sentence, const char *text, int limit)
{
    int length = (int)strlen(text);
    if (length <= limit) {
        say(sentence, "%s", text);
    } else if (*text == '/' && !strchr(text, ' ')) {
        const char *tail = text + length - limit;
        say(sentence, "...%s", strchr(tail, '/') ? strchr(tail, '/') : strrchr(text, '/'));
    } else {
        while (limit > 0 && (text[limit] & 0xc0) == 0x80)
            limit--;
        say(sentence, "%.*s...", limit, text);
    }
}

/* The function of libc or the runtime that the program's own code called. */
static const char *called_function(const struct profile *profile, int64_t stack)
{
    const char *called = NULL;
    int64_t own = stack_own_code(profile, stack);
    for (; stack != own; stack = stack_caller(profile, stack))
        called = stack_frame(profile, stack)->function;
    return called && !strchr(called, '+') ? called + strspn(called, "_") : NULL;
}

static void say_activity(struct sentence *sentence, const struct profile *profile,
                         const struct bottleneck *line, int limit)
{
    enum cause cause = cause_named(line->cause);
    enum state state = state_named(line->state);
    if (cause == CAUSE_MPI && line->object) {
        if (state == STATE_RUN)
            say(sentence, "busy");
        else
            say_doing(sentence, state, CAUSE_NONE);
        say(sentence, " inside %s", mpi_function_named(line->object) ? line->object : "MPI");
        return;
    }
    if (cause == CAUSE_NONE && same_text(line->object, OPENMP_SERIAL)) {
        say(sentence, "running the serial part");
        return;
    }

    say_doing(sentence, state, cause);
    if (!line->object)
        return;

    const char *call = cause == CAUSE_DISK ? called_function(profile, line->stack) : NULL;
    say(sentence, ": %s%s", call ? call : "", call ? " of " : "");
    say_cut(sentence, line->object, limit);
}

static void say_function(struct sentence *sentence, const struct profile *profile,
                         const struct bottleneck *line, int callers)
{
    if (!known(line->stack))
        return;
    bool locks = state_named(line->state) == STATE_LOCK;
    int64_t stack =
        locks ? stack_outside_lock(profile, line->stack) : stack_own_code(profile, line->stack);
    const struct frame *frame = stack_frame(profile, stack);
    if (frame_is_marker(frame))
        return;

    say(sentence, " in ");
    say_cut(sentence, frame->function, NAME_BYTES);
    if (frame->file && known(frame->line) && line->with_callees != true)
        say(sentence, " (%s:%s)", basename(frame->file), format_integer(frame->line).text);
    if (line->with_callees == true) {
        say(sentence, " and all that it calls");
        return;
    }
    while (callers > 0 && known(stack = stack_caller(profile, stack))) {
        const struct frame *caller = stack_frame(profile, stack);
        bool is_named = !strchr(caller->function, '+') && *caller->function != '[';
        if (!frame_is_own_code(caller) || caller->function == frame->function || !is_named)
            continue;
        say(sentence, " < ");
        say_cut(sentence, caller->function, NAME_BYTES);
        frame = caller;
        callers--;
    }
}

static void say_who(struct sentence *sentence, const struct profile *profile,
                    const struct bottleneck *line)
{
    if (!known(line->process) || !known(line->thread))
        return;
    const struct process *process = &profile->processes.items[line->process];
    const struct thread *thread = &profile->threads.items[line->thread];
    const char *program = process->name;
    if (known(line->rank) && line->threads > 1)
        say(sentence, "%s, most of all in rank %s", program, format_integer(line->rank).text);
    else if (known(line->rank) && thread_is_main(thread, process))
        say(sentence, "rank %s of %s", format_integer(line->rank).text, program);
    else if (line->threads > 1)
        say(sentence, "%s %s of %s", format_count(line->threads).text,
            thread_is_main(thread, process) && line->threads <= (int64_t)profile->processes.count
                ? "processes"
                : "threads",
            program);
    else if (thread->name != program)
        say(sentence, "thread %s of %s", thread->name, program);
    else if (!thread_is_main(thread, process))
        say(sentence, "thread %s of %s", format_integer(thread->tid).text, program);
    else if (profile->processes.count > 1 && process->command && known(process->parent))
        say_cut(sentence, process->command, NAME_BYTES * 2 / 3);
    else
        say(sentence, "%s", program);
}

static void say_remarks(struct sentence *sentence, const struct profile *profile,
                        const struct bottleneck *line)
{
    if (known(line->region))
        say(sentence, ", region %s", region_label(profile, line->region).text);
    if (line->estimated)
        say(sentence, " (inferred)");

    const char *separator = "; behind it: ";
    for (const char *rest = line->waiters; rest && *rest; separator = ", ") {
        char name[NAME_BYTES];
        rest = text_take_line(rest, name, sizeof(name));
        say(sentence, "%s%s", separator, name);
    }
    if (line->trail_lost == true)
        say(sentence, "; what held it up was not seen");
}

void say_what_and_where(struct sentence *sentence, const struct profile *profile,
                        const struct bottleneck *line)
{
    say_activity(sentence, profile, line, PATH_MAX);
    say_function(sentence, profile, line, CALLERS);
}

void say_by_whom(struct sentence *sentence, const struct profile *profile,
                 const struct bottleneck *line)
{
    say_who(sentence, profile, line);
    say_remarks(sentence, profile, line);
}

/* On one screen each of a bottleneck's two lines is cut to fit; elsewhere it is wrapped. */
static void print_part(const struct page *page, const char *text)
{
    int width = page->style->width ? page->style->width : INT_MAX;
    if (page->view->one_screen) {
        text_print(page->stream, text, width - TEXT_COLUMN);
        fputc('\n', page->stream);
    } else {
        text_print_wrapped(page->stream, text, TEXT_COLUMN, width);
    }
}

static void print_line(const struct page *page, const struct bottleneck *line)
{
    const struct style *style = page->style;
    bool brief = page->view->one_screen;
    struct sentence what = {0};
    say_activity(&what, page->profile, line, brief ? NAME_BYTES * 2 / 3 : PATH_MAX);
    size_t length = what.length;
    say_function(&what, page->profile, line, CALLERS);
    for (int callers = CALLERS; brief && style->width && callers-- > 0 &&
                                text_width(what.text) > style->width - TEXT_COLUMN;) {
        what.text[what.length = length] = '\0';
        say_function(&what, page->profile, line, callers);
    }

    style_print_state_colour(page->stream, style, state_named(line->state) % STATE_COUNT);
    fprintf(page->stream, "%s%9s%s %4s ", style_bold(style), format_duration(line->ns).text,
            style_plain(style), format_share(line->ns, page->groups->elapsed_ns).text);
    print_part(page, what.text);

    struct sentence who = {0};
    say_by_whom(&who, page->profile, line);
    fprintf(page->stream, "%*s%s", TEXT_COLUMN, "", style_dim(style));
    print_part(page, who.text);
    fputs(style_plain(style), page->stream);
}

void print_bottlenecks(struct page *page)
{
    const struct profile *profile = page->profile;
    int64_t elapsed_ns = page->groups->elapsed_ns;
    bool brief = page->view->one_screen;
    if (!profile->bottlenecks.count || elapsed_ns <= 0)
        return;

    page_print_title(page, "What set the elapsed time");
    int64_t charged_ns = 0;
    int64_t shown_ns = 0;
    FOR_EACH(line, &profile->bottlenecks) {
        ptrdiff_t rank = line - profile->bottlenecks.items;
        charged_ns = add_known(charged_ns, line->ns);
        if (rank >= (brief ? SCREEN_BOTTLENECKS - (page->cut >= CUT_A_BOTTLENECK)
                           : REPORT_BOTTLENECKS) ||
            (rank > 0 && line->ns < elapsed_ns / (brief ? SCREEN_DIVISOR : REPORT_DIVISOR)))
            continue;
        print_line(page, line);
        shown_ns += line->ns;
    }

    struct sentence rest = {0};
    if (charged_ns - shown_ns > elapsed_ns / SCREEN_DIVISOR)
        say(&rest, "Smaller ones make up %s. ",
            format_share(charged_ns - shown_ns, elapsed_ns).text);
    bool filtered =
        page->view->filter && (page->view->filter->thread || page->view->filter->region);
    if (!filtered && elapsed_ns - charged_ns > max64(elapsed_ns / IDLE_DIVISOR, 20 * NS_PER_MS))
        say(&rest, "For %s, every thread was waiting for work.",
            format_share(elapsed_ns - charged_ns, elapsed_ns).text);
    if (rest.length)
        page_print(page, "  ", rest.text);
}
