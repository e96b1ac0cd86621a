#include "render/text/sections/collections.h"

#include "analysis/collection_summary.h"
#include "render/text/page.h"

#include <math.h>
#include <string.h>

enum {
    HEAP_ROWS = 10,
    FEWEST_FULL = 3, /* With fewer full collections, the trend is taken after all of them. */
};

/* Shares of GC are often under one percent. */
static struct phrase format_fine_share(int64_t part, int64_t whole)
{
    if (!known(part) || whole <= 0)
        return phrase_of("n/a");
    double percent = 100 * (double)part / (double)whole;
    if (part > 0 && percent < 0.005)
        return phrase_of("<0.01%%");
    return phrase_of("%s%%", format_decimal(percent, percent < 1 ? 2 : 1).text);
}

static int64_t to_bytes(double bytes)
{
    return fabs(bytes) < (double)(INT64_MAX / 2) ? (int64_t)bytes : UNKNOWN;
}

static int64_t allocation_rate(const struct heap_summary *heap)
{
    if (!known(heap->allocated_bytes) || heap->allocating_ns <= 0)
        return UNKNOWN;
    return to_bytes((double)heap->allocated_bytes * (double)NS_PER_S / (double)heap->allocating_ns);
}

static const struct memory_trend *trend_of(const struct heap_summary *heap)
{
    bool enough =
        heap->after_full.count >= FEWEST_FULL || heap->after_full.count == heap->after_all.count;
    return enough ? &heap->after_full : &heap->after_all;
}

static void say_slope(struct sentence *sentence, const struct heap_summary *heap)
{
    double slope = memory_trend_slope(trend_of(heap));
    if (isnan(slope) || slope == 0) {
        say(sentence, "%s", isnan(slope) ? "n/a" : "steady");
        return;
    }
    double bytes = fabs(slope) * (heap->timed ? (double)NS_PER_S : 1);
    const char *unit = heap->timed ? "/s" : " a collection";
    if (heap->timed && bytes < 1024) {
        bytes *= 3600;
        unit = "/h";
    }
    say(sentence, "%s %s%s", slope > 0 ? "growing" : "shrinking",
        format_bytes(to_bytes(bytes)).text, unit);
}

static void say_collections(struct sentence *sentence, const struct collection_summary *summary)
{
    say(sentence, "%s", format_counted(summary->totals.count, "collection").text);
    if (summary->heaps.count > 1)
        say(sentence, " in %zu heaps", summary->heaps.count);
    else if (summary->heaps.items[0].runtime)
        say(sentence, " (%.64s)", summary->heaps.items[0].runtime);
}

static void say_time(struct sentence *sentence, const struct collection_summary *summary)
{
    const struct collection_totals *totals = &summary->totals;
    if (!known(totals->pause_ns)) {
        say(sentence, "pauses unknown");
        return;
    }
    say(sentence, "%s%s paused", summary->pauses_estimated ? "~" : "",
        format_duration(totals->pause_ns).text);
    if (summary->elapsed_ns > 0)
        say(sentence, ", %s of %s%s", format_fine_share(totals->pause_ns, summary->elapsed_ns).text,
            summary->heaps.count > 1 ? "their processes' " : "",
            format_duration(summary->elapsed_ns).text);
}

static void print_time(const struct page *page, const struct collection_summary *summary)
{
    const struct collection_totals *totals = &summary->totals;
    struct sentence time = {0};
    say_time(&time, summary);
    if (known(totals->cpu_ns))
        say(&time, "; %s of CPU", format_duration(totals->cpu_ns).text);
    if (totals->untimed == totals->count)
        say(&time, "; none were logged, as by ZGC without -Xlog:gc*");
    else if (totals->untimed)
        say(&time, "; no pauses were logged for %s",
            format_counted(totals->untimed, "collection").text);
    page_print(page, "Time:        ", time.text);

    struct sentence pauses = {0};
    const char *mark = summary->percentiles_estimated ? "~" : "";
    say(&pauses, "%s", format_count(totals->pauses).text);
    static const int percents[] = {50, 90, 99};
    for (size_t i = 0; summary->pauses.count && i < COUNT_OF(percents); i++)
        say(&pauses, "%s p%d %s%s", i ? "," : ";", percents[i], mark,
            format_duration(collection_summary_percentile(summary, percents[i])).text);
    if (known(totals->max_pause_ns))
        say(&pauses, ", max %s", format_duration(totals->max_pause_ns).text);
    page_print(page, "Pauses:      ", pauses.text);

    struct sentence stalls = {0};
    if (known(totals->stalls) || !known(totals->stall_ns))
        say(&stalls, "%s%s", format_count(totals->stalls).text, totals->stall_ns > 0 ? "; " : "");
    if (totals->stall_ns > 0 || !stalls.length)
        say(&stalls, "%s, summed over threads", format_duration(totals->stall_ns).text);
    page_print(page, "Stalls:      ", stalls.text);
}

static void print_memory(const struct page *page, const struct heap_summary *heap)
{
    struct sentence allocation = {0};
    if (heap->allocation_estimated)
        say(&allocation, "at least ");
    if (known(allocation_rate(heap)))
        say(&allocation, "%s/s, ", format_bytes(allocation_rate(heap)).text);
    say(&allocation, "%s%s", format_bytes(heap->allocated_bytes).text,
        known(heap->allocated_bytes) ? " from the first collection to the last" : "");
    page_print(page, "Allocation:  ", allocation.text);

    const struct memory_trend *trend = trend_of(heap);
    struct sentence live = {0};
    if (!isnan(memory_trend_slope(trend))) {
        say_slope(&live, heap);
        say(&live, "; ");
    }
    if (trend->count > 1)
        say(&live, "first %s, last %s, peak %s (after %s)", format_bytes(trend->first_bytes).text,
            format_bytes(trend->last_bytes).text, format_bytes(trend->peak_bytes).text,
            trend == &heap->after_full ? "full collections" : "any collection");
    else
        say(&live, "%s", format_bytes(trend->count ? trend->last_bytes : UNKNOWN).text);
    page_print(page, "Live memory: ", live.text);
}

static void print_causes(struct page *page, const struct collection_summary *summary)
{
    static const struct column columns[] = {
        {"cause", COLUMN_TEXT},      {"collections", COLUMN_COUNT}, {"pauses", COLUMN_COUNT, 1},
        {"paused", COLUMN_DURATION}, {"longest", COLUMN_DURATION},
    };
    struct table table = TABLE_OF(columns);
    FOR_EACH(cause, &summary->causes) {
        const struct collection_totals *totals = &cause->totals;
        table_add_row(&table, (struct cell[]){{.text = cause->cause ? cause->cause : "????"},
                                              {.number = totals->count},
                                              {.number = totals->pauses},
                                              {.number = totals->pause_ns},
                                              {.number = totals->max_pause_ns}});
    }
    page_print_table(page, &table);
}

/* A process that is known only from a log goes by the name of that. */
static const char *name_of(const struct profile *profile, const struct process *process)
{
    if (!process || !process->name)
        return "?";
    bool from_log = !profile->threads.count && !process->host && process->command;
    const char *slash = from_log ? strrchr(process->command, '/') : NULL;
    return slash ? slash + 1 : (from_log ? process->command : process->name);
}

static void add_heap_row(struct table *table, const struct profile *profile,
                         const struct heap_summary *heap)
{
    const struct process *process =
        known(heap->process) ? &profile->processes.items[heap->process] : NULL;
    const struct memory_trend *trend = trend_of(heap);
    struct sentence slope = {0};
    say_slope(&slope, heap);
    table_add_row(
        table,
        (struct cell[]){{.text = name_of(profile, process)},
                        {.text = format_integer(process ? process->pid : UNKNOWN).text},
                        {.text = heap->runtime ? heap->runtime : "?"},
                        {.number = heap->totals.count},
                        {.number = heap->totals.pause_ns},
                        {.text = format_fine_share(heap->totals.pause_ns, heap->elapsed_ns).text},
                        {.number = allocation_rate(heap)},
                        {.number = trend->count ? trend->last_bytes : UNKNOWN},
                        {.text = slope.text}});
}

static void print_heaps(struct page *page, const struct collection_summary *summary)
{
    static const struct column columns[] = {
        {"process", COLUMN_TEXT},         {"pid", COLUMN_FIGURE},      {"runtime", COLUMN_TEXT, 3},
        {"collections", COLUMN_COUNT},    {"paused", COLUMN_DURATION}, {"share", COLUMN_FIGURE},
        {"allocated/s", COLUMN_BYTES, 2}, {"live", COLUMN_BYTES, 1},   {"trend", COLUMN_FIGURE, 4},
    };
    struct table table = TABLE_OF(columns);
    for (size_t i = 0; i < summary->heaps.count && i < HEAP_ROWS; i++)
        add_heap_row(&table, page->profile, &summary->heaps.items[i]);
    page_print_table(page, &table);
    if (summary->heaps.count > HEAP_ROWS)
        fprintf(page->stream, "(%zu more that paused less)\n", summary->heaps.count - HEAP_ROWS);
}

static void print_in_full(struct page *page, const struct collection_summary *summary)
{
    struct sentence count = {0};
    say_collections(&count, summary);
    page_print(page, "GC:          ", count.text);
    print_time(page, summary);
    if (summary->heaps.count == 1)
        print_memory(page, &summary->heaps.items[0]);
    print_causes(page, summary);
    if (summary->heaps.count > 1)
        print_heaps(page, summary);
}

static void print_in_brief(struct page *page, const struct collection_summary *summary)
{
    struct sentence line = {0};
    say_collections(&line, summary);
    say(&line, ", ");
    say_time(&line, summary);
    if (known(summary->totals.max_pause_ns))
        say(&line, ", longest %s", format_duration(summary->totals.max_pause_ns).text);
    if (summary->totals.stall_ns > 0)
        say(&line, "; %s stalled", format_duration(summary->totals.stall_ns).text);
    page_print(page, "GC: ", line.text);
}

static void print_summary(struct page *page, bool brief)
{
    struct collection_summary summary;
    if (collection_summary_build(&summary, page->profile))
        (brief ? print_in_brief : print_in_full)(page, &summary);
    else
        page->out_of_memory = true;
    collection_summary_free(&summary);
}

void print_collections(struct page *page)
{
    if (!page->profile->collections.count)
        return;
    fputc('\n', page->stream);
    print_summary(page, page->view->one_screen);
}

int render_collection_summary(const struct profile *profile, const struct view *view, FILE *stream,
                              struct error *error)
{
    struct page page = PAGE_OF(profile, view, stream);
    if (profile->collections.count)
        print_summary(&page, false);
    else
        fputs("GC: no collections were seen.\n", stream);
    print_notices(&page);
    return page_end(&page, error);
}

void collections_print_trace(const struct profile *profile, const struct trace_form *form,
                             FILE *stream)
{
    if (!form->level)
        return;
    bool several = false;
    FOR_EACH(collection, &profile->collections)
        several |= collection->process != profile->collections.items[0].process;
    FOR_EACH(collection, &profile->collections) {
        char text[TRACE_TEXT_BYTES];
        int64_t pid = several && known(collection->process)
                          ? profile->processes.items[collection->process].pid
                          : UNKNOWN;
        fwrite(text, 1, trace_format(text, collection, form, pid), stream);
    }
}
