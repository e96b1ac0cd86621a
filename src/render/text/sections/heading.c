#include "render/text/page.h"

#include "base/text.h"

#include <signal.h>
#include <string.h>

enum {
    NEGLIGIBLE_GC_SHARE = 20,
    PLAIN_TITLE_WIDTH = 100
};

static void say_end(struct sentence *line, const struct run *run)
{
    const char *signal =
        run->signal > 0 && run->signal < NSIG ? sigabbrev_np((int)run->signal) : NULL;
    if (signal)
        say(line, ", killed by SIG%s", signal);
    else if (known(run->signal))
        say(line, ", killed by signal %s", format_integer(run->signal).text);
    else if (known(run->exit_code))
        say(line, ", exit %s", format_integer(run->exit_code).text);
}

static void print_title(const struct page *page)
{
    static const char lead[] = "sojourn: ";
    const struct profile *profile = page->profile;
    const char *command = profile->runs.count ? profile->runs.items[0].command : NULL;
    if (!command && profile->processes.count)
        command = profile->processes.items[0].command;

    struct phrase note = {""};
    if (profile->runs.count > 1)
        note = phrase_of(" (%zu recordings)", profile->runs.count);
    int width = page->style->width ? page->style->width : PLAIN_TITLE_WIDTH;
    fprintf(page->stream, "%s%s%s%s", style_dim(page->style), lead, style_plain(page->style),
            style_bold(page->style));
    text_print(page->stream, command ? command : "this program",
               width - (int)(strlen(lead) + strlen(note.text)));
    fprintf(page->stream, "%s%s\n", style_plain(page->style), note.text);
}

/* A process that replaces another by exec is the same one to a user. */
static int64_t count_processes(const struct profile *profile)
{
    int64_t count = 0;
    FOR_EACH(process, &profile->processes)
        count += !process_replaces(profile, process);
    return count;
}

static void print_totals(const struct page *page)
{
    const struct groups *groups = page->groups;
    const struct profile *profile = page->profile;
    struct sentence line = {0};
    say(&line, "%s elapsed", format_duration(groups->elapsed_ns).text);

    /* A pause is partly on a CPU and partly off, so with one the number of CPUs is not known. */
    int64_t cpu_ns = add_known(groups->time.state_ns[STATE_RUN], groups->time.state_ns[STATE_SPIN]);
    int64_t gc_ns = breakdown_part(&groups->time, STATE_GC);
    if (known(cpu_ns) && gc_ns > cpu_ns / NEGLIGIBLE_GC_SHARE)
        say(&line, ", %s running, %s in gc", format_duration(cpu_ns).text,
            format_duration(gc_ns).text);
    else if (known(cpu_ns) && groups->elapsed_ns > 0)
        say(&line, ", %s running (%s CPUs)", format_duration(cpu_ns).text,
            format_decimal((double)cpu_ns / (double)groups->elapsed_ns, 1).text);

    int64_t processes = count_processes(profile);
    int64_t threads = groups->thread_count - ((int64_t)profile->processes.count - processes);
    if (processes > 1 && !profile->rank_regions.count) /* Else they are folded. */
        say(&line, ", %s processes", format_count(processes).text);
    if (threads > processes)
        say(&line, ", %s threads", format_count(threads).text);
    if (profile->runs.count == 1)
        say_end(&line, &profile->runs.items[0]);
    page_print(page, "", line.text);
}

/* A log or a trace can have a state's time, though no thread's ledger does. */
static bool is_measured(const struct page *page, enum state state)
{
    bool measured = known(page->groups->time.state_ns[state]);
    FOR_EACH(collection, &page->profile->collections)
        measured |= state == STATE_GC && known(collection->pause_ns);
    return measured;
}

static void print_footnote(const struct page *page)
{
    struct sentence line = {0};
    if (page->view->saved_to)
        say(&line, "Saved to %s. ", page->view->saved_to);

    int unmeasured = 0;
    for (int state = 0; state < STATE_COUNT && page->profile->threads.count; state++) {
        if (!is_measured(page, state))
            say(&line, "%s%s",
                unmeasured++ ? ", " : "Not measured (n/a): ", state_styles[state].name);
    }
    say(&line, "%s", unmeasured ? "." : "");
    if (!line.length)
        return;

    fputs(style_dim(page->style), page->stream);
    page_print(page, "", line.text);
    fputs(style_plain(page->style), page->stream);
}

void print_heading(struct page *page)
{
    print_title(page);
    print_totals(page);
    print_footnote(page);
}
