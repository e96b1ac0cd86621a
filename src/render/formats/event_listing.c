#include "render/formats/event_listing.h"

#include "base/number.h"
#include "render/formats/json_writer.h"
#include "render/text/table.h"

#include <float.h>
#include <inttypes.h>

static const struct column columns[] = {
    {"event", COLUMN_TEXT, .whole = true},
    {"kind", COLUMN_TEXT, .expendable = 2, .hide_if_empty = true},
    {"PMU", COLUMN_TEXT, .expendable = 1},
    {"type", COLUMN_FIGURE},
    {"config", COLUMN_FIGURE},
    {"config1", COLUMN_FIGURE, .hide_if_empty = true},
    {"config2", COLUMN_FIGURE, .hide_if_empty = true},
    {"config3", COLUMN_FIGURE, .hide_if_empty = true},
    {"CPUs", COLUMN_TEXT, .expendable = 3, .hide_if_empty = true},
    {"opens", COLUMN_TEXT, .hide_if_empty = true},
    {"", COLUMN_TEXT, .hide_if_empty = true},
};

typedef ARRAY(const char *) footnote_list;

static struct figure hexadecimal(uint64_t value)
{
    struct figure figure;
    snprintf(figure.text, sizeof(figure.text), "0x%" PRIx64, value);
    return figure;
}

static size_t number_footnote(footnote_list *footnotes, const char *text)
{
    for (size_t i = 0; i < footnotes->count; i++) {
        if (footnotes->items[i] == text)
            return i + 1;
    }
    ARRAY_APPEND(footnotes, text);
    return footnotes->count;
}

static void add_row(struct table *table, const struct listed_event *event, footnote_list *footnotes)
{
    const uint64_t *configs = event->configs;
    struct figure opens = event->kind ? (struct figure){"yes"} : (struct figure){""};
    if (event->problem)
        snprintf(opens.text, sizeof(opens.text), "no (%zu)",
                 number_footnote(footnotes, event->problem));
    table_add_row(table, (struct cell[]){
                             {event->name},
                             {event->kind},
                             {event->pmu},
                             {format_integer(event->type).text},
                             {known(event->type) ? hexadecimal(configs[0]).text : "n/a"},
                             {configs[1] ? hexadecimal(configs[1]).text : ""},
                             {configs[2] ? hexadecimal(configs[2]).text : ""},
                             {configs[3] ? hexadecimal(configs[3]).text : ""},
                             {event->cpu_list},
                             {opens.text},
                             {event->meaning},
                         });
}

void event_listing_print_text(const struct event_listing *listing, FILE *stream)
{
    struct style style = style_for_stream(stream);
    struct table table = TABLE_OF(columns);
    footnote_list footnotes = {0};
    FOR_EACH(event, &listing->events)
        add_row(&table, event, &footnotes);
    table_print(&table, stream, &style);
    for (size_t i = 0; i < footnotes.count; i++) {
        struct figure lead;
        snprintf(lead.text, sizeof(lead.text), "(%zu) ", i + 1);
        fputs(i ? "" : "\n", stream);
        style_print_paragraph(stream, &style, lead.text, footnotes.items[i]);
    }
    table_free(&table);
    ARRAY_FREE(&footnotes);
}

static void put_event(struct json_writer *json, const struct listed_event *event)
{
    static const char *const keys[CONFIG_COUNT] = {"config", "config1", "config2", "config3"};
    json_end_line(json);
    json_open(json, NULL, '{');
    json_put_text(json, "event", event->name ? event->name : "");
    json_put_text(json, "pmu", event->pmu ? event->pmu : "");
    json_put_integer(json, "type", event->type);
    for (size_t i = 0; i < CONFIG_COUNT; i++)
        json_put_text(json, keys[i],
                      known(event->type) ? hexadecimal(event->configs[i]).text : NULL);

    json_open(json, "cpus", '[');
    for (const int *cpu = event->cpus; *cpu >= 0; cpu++)
        json_put_integer(json, NULL, *cpu);
    json_close(json, ']');

    json_put_boolean(json, "exclude_user", event->exclude_user);
    json_put_boolean(json, "exclude_kernel", event->exclude_kernel);
    json_put_real(json, "scale", event->scale, DBL_DECIMAL_DIG);
    json_put_text(json, "unit", event->unit);
    json_put_text(json, "meaning", event->meaning);
    json_put_text(json, "problem", event->problem);
    if (event->kind) {
        json_put_text(json, "kind", event->kind);
        json_put_boolean(json, "opens", !event->problem);
    }
    json_close(json, '}');
}

void event_listing_print_json(const struct event_listing *listing, FILE *stream)
{
    struct json_writer json = {stream};
    json_open(&json, NULL, '[');
    FOR_EACH(event, &listing->events)
        put_event(&json, event);
    fputs("]\n", stream);
}
