#include "render/text/page.h"

#include "base/number.h"
#include "base/text.h"

#include <limits.h>
#include <signal.h>
#include <string.h>

enum {
    NEGLIGIBLE_GC_SHARE = 20,
    PLAIN_TITLE_WIDTH = 100,
    SENTENCE_BYTES = 256
};

static void describe_end(const struct run *run, char *text, size_t size)
{
    const char *signal =
        run->signal > 0 && run->signal < NSIG ? sigabbrev_np((int)run->signal) : NULL;
    if (signal)
        snprintf(text, size, ", killed by SIG%s", signal);
    else if (known(run->signal))
        snprintf(text, size, ", killed by signal %s", format_integer(run->signal).text);
    else if (known(run->exit_code))
        snprintf(text, size, ", exit %s", format_integer(run->exit_code).text);
}

static void print_title(const struct page *page)
{
    static const char lead[] = "sojourn: ";
    const struct profile *profile = page->profile;
    const char *command = profile->runs.count ? profile->runs.items[0].command : NULL;
    if (!command && profile->processes.count)
        command = profile->processes.items[0].command;
    char note[SENTENCE_BYTES] = "";
    if (profile->runs.count > 1)
        snprintf(note, sizeof(note), " (%zu recordings)", profile->runs.count);
    int width = page->style->width ? page->style->width : PLAIN_TITLE_WIDTH;
    fprintf(page->stream, "%s%s%s%s", style_dim(page->style), lead, style_plain(page->style),
            style_bold(page->style));
    text_print(page->stream, command ? command : "this program",
               width - (int)(strlen(lead) + strlen(note)));
    fprintf(page->stream, "%s%s\n", style_plain(page->style), note);
}

/* A process that replaces another by exec is the same one to a user. */
static int64_t count_processes(const struct profile *profile)
{
    int64_t count = 0;
    FOR_EACH(process, &profile->processes)
        count += !known(process->parent) ||
                 profile->processes.items[process->parent].pid != process->pid;
    return count;
}

static void print_totals(const struct page *page)
{
    const struct groups *groups = page->groups;
    const struct profile *profile = page->profile;
    int64_t cpu_ns = add_known(groups->time.state_ns[STATE_RUN], groups->time.state_ns[STATE_SPIN]);
    int64_t processes = count_processes(profile);
    int64_t threads = groups->thread_count - ((int64_t)profile->processes.count - processes);
    char counts[SENTENCE_BYTES] = "";
    int length = 0;
    if (processes > 1 && !profile->rank_regions.count) /* Else they are folded. */
        length = snprintf(counts, sizeof(counts), ", %s processes", format_count(processes).text);
    if (threads > processes)
        snprintf(counts + length, sizeof(counts) - length, ", %s threads",
                 format_count(threads).text);
    char end[SENTENCE_BYTES] = "";
    if (profile->runs.count == 1)
        describe_end(&profile->runs.items[0], end, sizeof(end));
    char running[SENTENCE_BYTES] = "";
    /* A pause is partly on a CPU and partly off, so with one the number of CPUs is not known. */
    int64_t gc_ns = breakdown_part(&groups->time, STATE_GC);
    if (known(cpu_ns) && gc_ns > cpu_ns / NEGLIGIBLE_GC_SHARE)
        snprintf(running, sizeof(running), ", %s running, %s in gc", format_duration(cpu_ns).text,
                 format_duration(gc_ns).text);
    else if (known(cpu_ns) && groups->elapsed_ns > 0)
        snprintf(running, sizeof(running), ", %s running (%s CPUs)", format_duration(cpu_ns).text,
                 format_decimal((double)cpu_ns / (double)groups->elapsed_ns, 1).text);
    char line[4 * SENTENCE_BYTES];
    snprintf(line, sizeof(line), "%s elapsed%s%s%s", format_duration(groups->elapsed_ns).text,
             running, counts, end);
    style_print_paragraph(page->stream, page->style, "", line);
}

static void print_footnote(const struct page *page)
{
    char line[PATH_MAX + SENTENCE_BYTES] = "";
    char *end = line;
    if (page->view->saved_to)
        end += snprintf(line, sizeof(line), "Saved to %.*s. ", PATH_MAX, page->view->saved_to);
    const char *separator = "Not measured (n/a): ";
    for (int state = 0; state < STATE_COUNT && page->profile->threads.count; state++) {
        if (known(page->groups->time.state_ns[state]))
            continue;
        end = stpcpy(stpcpy(end, separator), state_styles[state].name);
        separator = ", ";
    }
    stpcpy(end, *separator == ',' ? "." : "");
    if (!*line)
        return;
    fputs(style_dim(page->style), page->stream);
    style_print_paragraph(page->stream, page->style, "", line);
    fputs(style_plain(page->style), page->stream);
}

void print_heading(struct page *page)
{
    print_title(page);
    print_totals(page);
    print_footnote(page);
}
