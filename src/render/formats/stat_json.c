#include "render/formats/stat_json.h"

#include "render/formats/json_writer.h"

#include <inttypes.h>

static void print_member(const char *key, const char *text, const char *after, FILE *stream)
{
    fprintf(stream, "\"%s\" : ", key);
    json_put_text(&(struct json_writer){stream}, NULL, text);
    fputs(after, stream);
}

static void print_json(const struct stat_line *line, const struct stat_layout *layout, FILE *stream)
{
    const struct counter *counter = line->counter;
    fputc('{', stream);
    if (known(counter->interval_end_ns)) {
        fputs("\"interval\" : ", stream);
        stat_print_time(counter->interval_end_ns, 0, stream);
        fputs(", ", stream);
    }

    if (counter->place)
        print_member(counter->place_kind, counter->place, ", ", stream);
    else if (known(counter->cpu))
        print_member("cpu", format_integer(counter->cpu).text, ", ", stream);
    if (known(counter->cpu_count))
        fprintf(stream, "\"aggregate-number\" : %" PRId64 ", ", counter->cpu_count);
    print_member("counter-value", line->value.text, ", ", stream);
    print_member("unit", line->unit, ", ", stream);
    print_member("event", line->name, ", ", stream);
    if (layout->repeated)
        fprintf(stream, "\"variance\" : %s, ", format_decimal(line->noise_percent, 2).text);
    fprintf(stream,
            "\"event-runtime\" : %" PRId64 ", \"pcnt-running\" : %s, \"metric-value\" : %s, ",
            line->running_ns, format_decimal(line->running_percent, 2).text,
            format_decimal(counter->metric_unit ? counter->metric : 0, 6).text);
    print_member("metric-unit", line->metric_unit, "}\n", stream);
}

void stat_print_json(const struct counter *counters, size_t count, const struct stat_layout *layout,
                     FILE *stream)
{
    for (size_t i = 0; i < count; i++) {
        struct stat_line line = stat_line_of(&counters[i], layout);
        print_json(&line, layout, stream);
    }
}
