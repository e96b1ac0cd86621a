#include "render/text/stat.h"

#include "base/number.h"
#include "base/text.h"
#include "render/text/page.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <string.h>

enum {
    PLACE_WIDTH = 16,
    THREAD_WIDTH = 23,
    NAME_WIDTH = 32,
    METRIC_WIDTH = 35,
    BAR_WIDTH = 40
};

static struct figure format_value(const struct counter *counter, bool in_ms, int decimals,
                                  bool thousands)
{
    if (!known(counter->value))
        return counter->problem ? (struct figure){"<not supported>"}
                                : (struct figure){"<not counted>"};
    if (in_ms)
        return format_decimal((double)counter->value / NS_PER_MS, decimals ? decimals : 2);
    if (!isnan(counter->amount))
        return format_decimal(counter->amount, decimals ? decimals : 2);
    if (thousands)
        return format_count(counter->value);
    struct figure whole;
    snprintf(whole.text, sizeof(whole.text), "%" PRId64 "%s", counter->value,
             decimals ? ".000000" : "");
    return whole;
}

struct stat_line stat_line_of(const struct counter *counter, const struct stat_layout *layout)
{
    const char *event = counter->event ? counter->event : "";
    const char *unit = counter->unit ? counter->unit : "";
    const char *metric_unit = counter->metric_unit ? counter->metric_unit : "";
    /* perf shows the CPU clocks in milliseconds, and its other times as they are. */
    bool in_ms = strcmp(unit, "ns") == 0 && !strstr(event, "_time");
    struct stat_line line = {
        .counter = counter,
        .value = format_value(counter, in_ms, layout->json_lines ? 6 : 0, layout->thousands),
        .unit = in_ms ? "msec" : unit,
        .running_ns = known_or(counter->running_ns, 0),
        .running_percent = 100,
        .noise_percent = isnan(counter->noise_percent) ? 0 : counter->noise_percent,
        .is_percentage = *metric_unit == '%',
        .metric_unit = metric_unit + strspn(metric_unit, "% "),
    };
    line.metric_decimals = line.is_percentage || same_text(metric_unit, METRIC_IPC) ? 2 : 3;
    if (counter->enabled_ns > line.running_ns)
        line.running_percent = 100.0 * (double)line.running_ns / (double)counter->enabled_ns;
    const char *mode = *event && event[strlen(event) - 1] == '/' ? "u" : ":u";
    snprintf(line.name, sizeof(line.name), "%s%s", event, counter->user_only == true ? mode : "");
    return line;
}

void stat_print_time(int64_t ns, int width, FILE *stream)
{
    fprintf(stream, "%*" PRId64 ".%09" PRId64, width, ns / NS_PER_S, ns % NS_PER_S);
}

static void print_padded(const char *text, int width, FILE *stream)
{
    fprintf(stream, "%*s", (int)max64(width - text_print(stream, text, INT_MAX), 0), "");
}

static int place_width(const struct counter *counter)
{
    return known(counter->cpu_count) ? PLACE_WIDTH : THREAD_WIDTH;
}

static void print_text(const struct stat_line *line, FILE *stream)
{
    const struct counter *counter = line->counter;
    if (known(counter->interval_end_ns)) {
        stat_print_time(counter->interval_end_ns, 6, stream);
        fputc(' ', stream);
    }

    if (counter->place) {
        print_padded(counter->place, place_width(counter), stream);
        if (known(counter->cpu_count))
            fprintf(stream, " %4s", format_integer(counter->cpu_count).text);
        fputc(' ', stream);
    } else if (known(counter->cpu)) {
        fprintf(stream, "CPU%-7" PRId64 " ", counter->cpu);
    }

    fprintf(stream, "%18s ", line->value.text);
    print_padded(line->unit, 4, stream);
    fputc(' ', stream);
    bool has_tail = !isnan(counter->noise_percent) || line->running_percent < 100;
    print_padded(line->name, counter->metric_unit || has_tail ? NAME_WIDTH : 0, stream);
    int used = 0;
    if (counter->metric_unit) {
        used = fprintf(stream, " # %*s%s ", 5 + line->metric_decimals,
                       format_decimal(counter->metric, line->metric_decimals).text,
                       line->is_percentage ? "%" : (line->metric_decimals == 2 ? " " : ""));
        used += text_print(stream, line->metric_unit, INT_MAX);
    }

    fprintf(stream, "%*s", has_tail ? (int)max64(METRIC_WIDTH - used, 0) : 0, "");
    if (!isnan(counter->noise_percent))
        fprintf(stream, "  ( +-%6s%% )", format_decimal(line->noise_percent, 2).text);
    if (line->running_percent < 100)
        fprintf(stream, "  (%s%%)", format_decimal(line->running_percent, 2).text);
    fputc('\n', stream);
}

static void print_separated(const struct stat_line *line, const struct stat_layout *layout,
                            FILE *stream)
{
    const struct counter *counter = line->counter;
    const char *gap = layout->separator;
    if (known(counter->interval_end_ns)) {
        stat_print_time(counter->interval_end_ns, 6, stream);
        fputs(gap, stream);
    }

    if (counter->place)
        text_print(stream, counter->place, INT_MAX);
    else if (known(counter->cpu))
        fprintf(stream, "CPU%" PRId64, counter->cpu);
    fputs(counter->place || known(counter->cpu) ? gap : "", stream);
    if (known(counter->cpu_count))
        fprintf(stream, "%" PRId64 "%s", counter->cpu_count, gap);
    fprintf(stream, "%s%s%s%s", line->value.text, gap, line->unit, gap);
    text_print(stream, line->name, INT_MAX);
    if (layout->repeated)
        fprintf(stream, "%s%s%%", gap, format_decimal(line->noise_percent, 2).text);
    fprintf(stream, "%s%" PRId64 "%s%s%s%s%s%s\n", gap, line->running_ns, gap,
            format_decimal(line->running_percent, 2).text, gap,
            counter->metric_unit ? format_decimal(counter->metric, line->metric_decimals).text : "",
            gap, line->metric_unit);
}

void stat_print_counters(const struct counter *counters, size_t count,
                         const struct stat_layout *layout, FILE *stream)
{
    for (size_t i = 0; i < count; i++) {
        struct stat_line line = stat_line_of(&counters[i], layout);
        if (layout->separator)
            print_separated(&line, layout, stream);
        else
            print_text(&line, stream);
    }
}

void stat_print_titles(const struct counter *counter, FILE *stream)
{
    fputs("#           time ", stream);
    if (counter->place)
        fprintf(stream, "%-*s %s", place_width(counter), counter->place_kind,
                known(counter->cpu_count) ? "cpus " : "");
    else if (known(counter->cpu))
        fputs("CPU        ", stream);
    fputs("            counts unit events\n", stream);
}

static bool is_beside(const struct counter *bar, const struct counter *other)
{
    return other->range && other->cpu == bar->cpu && other->interval_end_ns == bar->interval_end_ns;
}

static void print_histogram(const struct counter *first, const struct counter *end,
                            const struct style *style, FILE *stream)
{
    int64_t total = 0;
    for (const struct counter *bar = first; bar < end; bar++)
        total = is_beside(first, bar) ? add_known(total, bar->value) : total;
    fputs("\n Tenures", stream);
    if (known(first->cpu))
        fprintf(stream, " in the cluster of CPU %" PRId64, first->cpu);
    fputs(":\n", stream);
    for (const struct counter *bar = first; bar < end; bar++) {
        if (!is_beside(first, bar))
            continue;
        int length =
            bar->value > 0 ? (int)((double)bar->value / (double)total * BAR_WIDTH + 0.5) : 0;
        fputs("   ", stream);
        print_padded(bar->range, 18, stream);
        fputs(" |", stream);
        for (int at = 0; at < BAR_WIDTH; at++)
            fputs(at >= length ? " " : (style->unicode && style->terminal ? "█" : "#"), stream);
        fprintf(stream, "| %4s %s\n", format_share(bar->value, total).text,
                format_count(bar->value).text);
    }
}

void stat_print_tenures(const struct counter *counters, size_t count, const struct style *style,
                        FILE *stream)
{
    /* Counters are in the order of their events, so the first event's come first in each place. */
    const char *event = NULL;
    for (const struct counter *counter = counters; counter < counters + count; counter++) {
        event = event || !counter->range ? event : counter->event;
        if (counter->range && counter->event == event && !known(counter->interval_end_ns))
            print_histogram(counter, counters + count, style, stream);
    }
}

void print_counters(struct page *page)
{
    const struct profile *profile = page->profile;
    if (!profile->counters.count)
        return;
    fputc('\n', page->stream);
    stat_print_counters(profile->counters.items, profile->counters.count,
                        &(struct stat_layout){.thousands = true}, page->stream);
    stat_print_tenures(profile->counters.items, profile->counters.count, page->style, page->stream);
}
