#include "render/formats/catalogue.h"

#include "base/number.h"
#include "render/formats/json_value.h"
#include "render/text/table.h"

#include <inttypes.h>

static const struct column columns[] = {
    {"event", COLUMN_TEXT},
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

struct footnotes {
    const char **items;
    size_t count;
    size_t capacity;
};

static struct figure hexadecimal(uint64_t value)
{
    struct figure figure;
    snprintf(figure.text, sizeof(figure.text), "0x%" PRIx64, value);
    return figure;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static size_t number_footnote(struct footnotes *footnotes, const char *text)
{
    for (size_t i = 0; i < footnotes->count; i++) {
        if (footnotes->items[i] == text)
            return i + 1;
    }
    const char **slot = ARRAY_PUSH(footnotes);
    if (slot)
        *slot = text;
    return footnotes->count;
}

static void add_row(struct table *table, const struct listed_event *event,
                    struct footnotes *footnotes)
{
    const uint64_t *configs = event->configs;
    struct figure opens = event->kind ? (struct figure){"yes"} : (struct figure){""};
    if (event->problem)
        snprintf(opens.text, sizeof(opens.text), "no (%zu)",
                 number_footnote(footnotes, event->problem));
    table_add_row(table, (struct cell[]){
                             {or_empty(event->name)},
                             {or_empty(event->kind)},
                             {or_empty(event->pmu)},
                             {format_integer(event->type).text},
                             {known(event->type) ? hexadecimal(configs[0]).text : "n/a"},
                             {configs[1] ? hexadecimal(configs[1]).text : ""},
                             {configs[2] ? hexadecimal(configs[2]).text : ""},
                             {configs[3] ? hexadecimal(configs[3]).text : ""},
                             {or_empty(event->cpu_list)},
                             {opens.text},
                             {or_empty(event->meaning)},
                         });
}

void catalogue_print_text(const struct catalogue *catalogue, FILE *stream)
{
    struct style style = style_for_stream(stream);
    struct table table = TABLE_OF(columns);
    struct footnotes footnotes = {0};
    FOR_EACH(event, &catalogue->events)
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

static json_t *json_of_event(const struct listed_event *event)
{
    static const char *const keys[CONFIG_COUNT] = {"config", "config1", "config2", "config3"};
    bool encoded = known(event->type);
    json_t *object = json_pack("{sososo}", "event", json_of_text(or_empty(event->name)), "pmu",
                               json_of_text(or_empty(event->pmu)), "type",
                               encoded ? json_integer(event->type) : json_null());
    for (size_t i = 0; i < CONFIG_COUNT; i++)
        json_object_set_new(object, keys[i],
                            json_of_text(encoded ? hexadecimal(event->configs[i]).text : NULL));
    json_t *cpus = json_array();
    for (const int *cpu = event->cpus; *cpu >= 0; cpu++)
        json_array_append_new(cpus, json_integer(*cpu));
    json_object_set_new(object, "cpus", cpus);
    json_object_set_new(object, "exclude_user", json_boolean(event->exclude_user));
    json_object_set_new(object, "exclude_kernel", json_boolean(event->exclude_kernel));
    json_object_set_new(object, "scale", json_real(event->scale));
    json_object_set_new(object, "unit", json_of_text(event->unit));
    json_object_set_new(object, "meaning", json_of_text(event->meaning));
    json_object_set_new(object, "problem", json_of_text(event->problem));
    if (event->kind) {
        json_object_set_new(object, "kind", json_string(event->kind));
        json_object_set_new(object, "opens", json_boolean(!event->problem));
    }
    return object;
}

void catalogue_print_json(const struct catalogue *catalogue, FILE *stream)
{
    FOR_EACH(event, &catalogue->events) {
        json_t *object = json_of_event(event);
        fputs(event == catalogue->events.items ? "[\n" : ",\n", stream);
        json_dumpf(object, stream, 0);
        json_decref(object);
    }
    fputs(catalogue->events.count ? "\n]\n" : "[]\n", stream);
}
