#include "render/text/lockstat.h"

#include "base/text.h"

enum {
    NAMED_OUTSIDERS = 3
};

/* Adds up the watches of a space. Its own `space` is NULL if there are none. */
static struct lock_watch watch_of(const struct profile *profile, const char *space)
{
    struct lock_watch sum;
    record_clear(LIST_lock_watches, &sum);
    FOR_EACH(watch, &profile->lock_watches) {
        if (!same_text(watch->space, space))
            continue;
        sum.space = watch->space;
        sum.scope = watch->scope;
        sum.system_cpu_ns = add_known(sum.system_cpu_ns, watch->system_cpu_ns);
        sum.spin_ns = add_known(sum.spin_ns, watch->spin_ns);
        sum.untraced_spin_ns = add_known(sum.untraced_spin_ns, watch->untraced_spin_ns);
        sum.untraced_samples = add_known(sum.untraced_samples, watch->untraced_samples);
    }
    return sum;
}

/* Returns whether any process was entered. */
static bool print_outsiders(struct page *page)
{
    int64_t count = 0;
    FOR_EACH(process, &page->profile->processes) {
        if (process->entered != 0 || ++count > NAMED_OUTSIDERS)
            continue;
        struct sentence line = {0};
        say(&line, "%.64s (pid %s) could not be entered; it may be static or setuid.",
            process->name, format_integer(process->pid).text);
        fputs(count == 1 ? "\n" : "", page->stream);
        page_print(page, "n/a: ", line.text);
    }
    if (count > NAMED_OUTSIDERS)
        fprintf(page->stream, "n/a: %s more %s.\n", format_count(count - NAMED_OUTSIDERS).text,
                plural(count - NAMED_OUTSIDERS, "process", "processes"));
    return count < (int64_t)page->profile->processes.count;
}

static void print_spin_share(struct page *page, const struct lock_watch *watch)
{
    int64_t spin_ns = add_known(watch->spin_ns, watch->untraced_spin_ns);
    if (!known(spin_ns))
        return;

    const char *about = watch->untraced_spin_ns > 0 ? "~" : "";
    struct sentence time = {0};
    say(&time, "%s%s", about, format_duration(spin_ns).text);
    if (*about)
        say(&time, " (%s timed, and ~%s estimated from %s)", format_duration(watch->spin_ns).text,
            format_duration(watch->untraced_spin_ns).text,
            format_counted(watch->untraced_samples, "sample").text);

    /* The kernel counts system time in ticks, which a short run can miss. */
    struct sentence line = {0};
    struct figure system = format_duration(watch->system_cpu_ns);
    if (watch->system_cpu_ns > 0 && spin_ns <= watch->system_cpu_ns)
        say(&line, "Lock spinning was %s%s%% of %s of system CPU time: %s.", about,
            format_decimal(100.0 * (double)spin_ns / (double)watch->system_cpu_ns, 1).text,
            system.text, time.text);
    else
        say(&line,
            "Lock spinning took %s. Its share of system CPU time is n/a: the kernel counted only "
            "%s.",
            time.text, system.text);
    fputc('\n', page->stream);
    page_print(page, "", line.text);
}

static size_t print_sections(struct page *page, const struct lock_sections *sections,
                             const char *space)
{
    size_t count = 0;
    FOR_EACH(section, &sections->each) {
        if (same_text(section->key.space, space)) {
            print_lock_section(page, section);
            count++;
        }
    }
    return count;
}

static void print_space(struct page *page, const struct lock_sections *sections, const char *space)
{
    struct lock_watch watch = watch_of(page->profile, space);
    bool user = same_text(space, SPACE_USER);
    bool has_events = false;
    FOR_EACH(section, &sections->each)
        has_events |= same_text(section->key.space, space);
    if (!watch.space && !has_events && !(user && page->view->locks->user_wanted))
        return;

    fprintf(page->stream, "\n%s== %s locks%s ==%s\n", style_bold(page->style),
            user ? "User" : "Kernel", same_text(watch.scope, SCOPE_SYSTEM) ? ", whole system" : "",
            style_plain(page->style));
    print_sections(page, sections, space);
    bool measured = !user || print_outsiders(page);
    if (!has_events && measured && !watch.space)
        fputs("\nn/a: the lock agent did not start.\n", page->stream);
    else if (!has_events && measured)
        fprintf(page->stream, "\nNo events in %s seconds.\n",
                format_decimal(page_seconds(page), 3).text);
    if (!user && (has_events || watch.spin_ns > 0))
        print_spin_share(page, &watch);
}

static void print_lockstat(struct page *page)
{
    struct lock_sections sections;
    lock_sections_build(&sections, page->profile, page->view->locks);
    page->out_of_memory |= sections.out_of_memory;
    if (page->view->locks->parsable) {
        FOR_EACH(section, &sections.each)
            print_lock_lines(page, section);
    } else {
        print_space(page, &sections, SPACE_USER);
        print_space(page, &sections, SPACE_KERNEL);
        if (!print_sections(page, &sections, NULL) && page->view->locks->sampled)
            fprintf(page->stream, "\nProfiling interrupt: 0 events in %s seconds (0 events/sec)\n",
                    format_decimal(page_seconds(page), 3).text);
    }
    lock_sections_free(&sections);
}

int render_lockstat(const struct profile *profile, const struct view *view, FILE *stream,
                    struct error *error)
{
    struct page page = PAGE_OF(profile, view, stream);
    print_lockstat(&page);
    /* What is meant for programs to read stays free of sentences. */
    if (view->locks->parsable) {
        static const struct style plain;
        page.stream = stderr;
        page.style = &plain;
    }

    print_lock_waits(&page);
    print_notices(&page);
    return page_end(&page, error);
}
