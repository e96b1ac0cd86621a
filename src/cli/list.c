#include "base/number.h"
#include "base/text.h"
#include "cli/command.h"
#include "pmu/l2cache.h"
#include "pmu/names.h"
#include "pmu/open.h"
#include "render/formats/json_value.h"
#include "render/text/table.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct settings {
    const char *encode;
    const char *format;
};

static const struct option_spec options[] = {
    {"encode", 0, "EVENT", "Show what EVENT resolves to on each PMU, and open nothing.",
     OPTION_TEXT, offsetof(struct settings, encode)},
    {"format", 0, "FORMAT", "text or json.", OPTION_TEXT, offsetof(struct settings, format)},
    {0},
};

static int list_main(int argc, char **argv);

const struct command list_command = {
    .name = "list",
    .summary = "List the events that can be counted, and their encodings",
    .usage = "[OPTION...] [PATTERN]\n--encode EVENT [--format json]",
    .description =
        "Shows each event, its encoding, and whether this user can open it here.\n"
        "PATTERN is a part of a name, a wildcard, or a kind: hw, sw, cache, portable, pmu, libpfm "
        "or tracepoint. Tracepoints are shown only for a pattern.",
    .options = options,
    .examples = "sojourn list\n"
                "sojourn list 'sched:*'\n"
                "sojourn list --encode 'cpu/event=0x3c,umask=1/' --format json",
    .main = list_main,
};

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

struct listing {
    const char *pattern;
    const char *kind; /* Of the names being walked; NULL for --encode. */
    bool as_json;
    struct pool pool;
    ARRAY(const char *) names;
    ARRAY(const char *) problems; /* Numbered from 1 in the table. */
    struct table table;
    size_t shown;
    /* Closing a tracepoint takes the kernel tens of milliseconds, so the first stands for all. */
    bool tried_tracepoint;
    const char *tracepoint_problem;
};

/* Why it cannot be opened, or NULL. */
static const char *try_event(struct listing *listing, struct pmu_event event)
{
    bool is_tracepoint = event.attributes.type == PERF_TYPE_TRACEPOINT;
    if (event.source != SOURCE_PERF && event.source != SOURCE_MISSING)
        return NULL;
    if (is_tracepoint && listing->tried_tracepoint)
        return listing->tracepoint_problem;
    struct event_target target = {0, -1, -1, OPEN_STOPPED};
    if (event.scope == SCOPE_SHARED)
        target = (struct event_target){-1, cpus_next(&event.cpus, -1), -1, OPEN_STOPPED};
    struct error error;
    int descriptor = event_open(&event, target, &error);
    if (descriptor >= 0)
        close(descriptor);
    const char *problem =
        descriptor < 0 ? pool_intern(&listing->pool, error.message, sizeof(error.message)) : NULL;
    listing->tried_tracepoint |= is_tracepoint;
    listing->tracepoint_problem = is_tracepoint ? problem : listing->tracepoint_problem;
    return problem;
}

static struct figure hexadecimal(uint64_t value)
{
    struct figure figure;
    snprintf(figure.text, sizeof(figure.text), "0x%" PRIx64, value);
    return figure;
}

static json_t *json_of_cpus(const struct pmu_event *event)
{
    struct cpus cpus = event->cpus;
    json_t *list = json_array();
    if (cpus_next(&cpus, -1) < 0)
        cpus_online(&cpus);
    FOR_EACH_CPU(cpu, &cpus)
        json_array_append_new(list, json_integer(cpu));
    return list;
}

static json_t *json_or_null(const char *text)
{
    return text && *text ? json_of_text(text) : json_null();
}

static void print_object(const struct listing *listing, const struct pmu_event *event,
                         const char *problem, const char *meaning)
{
    static const char *const keys[] = {"config", "config1", "config2", "config3"};
    const struct perf_event_attr *attributes = &event->attributes;
    const uint64_t configs[] = {attributes->config, attributes->config1, attributes->config2,
                                event->config3};
    bool encoded = event->source == SOURCE_PERF;
    json_t *object =
        json_pack("{sososo}", "event", json_of_text(event->name), "pmu", json_of_text(event->pmu),
                  "type", encoded ? json_integer(attributes->type) : json_null());
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set_new(object, keys[i],
                            json_or_null(encoded ? hexadecimal(configs[i]).text : NULL));
    json_object_set_new(object, "cpus", json_of_cpus(event));
    json_object_set_new(object, "exclude_user", json_boolean(attributes->exclude_user));
    json_object_set_new(object, "exclude_kernel", json_boolean(attributes->exclude_kernel));
    json_object_set_new(object, "scale", json_real(event->scale));
    json_object_set_new(object, "unit", json_or_null(event->unit));
    json_object_set_new(object, "meaning", json_or_null(meaning));
    json_object_set_new(object, "problem", json_or_null(problem));
    if (listing->kind) {
        json_object_set_new(object, "kind", json_string(listing->kind));
        json_object_set_new(object, "opens", json_boolean(!problem));
    }
    fputs(listing->shown ? ",\n" : "[\n", stdout);
    json_dumpf(object, stdout, 0);
    json_decref(object);
}

static size_t number_problem(struct listing *listing, const char *problem)
{
    for (size_t i = 0; i < listing->problems.count; i++) {
        if (strcmp(listing->problems.items[i], problem) == 0)
            return i + 1;
    }
    const char **slot = ARRAY_PUSH(&listing->problems);
    if (slot)
        *slot = problem;
    return listing->problems.count;
}

static void add_row(struct listing *listing, const struct pmu_event *event, const char *problem,
                    const char *meaning)
{
    const struct perf_event_attr *attributes = &event->attributes;
    bool encoded = event->source == SOURCE_PERF;
    struct figure opens = {"yes"};
    if (problem)
        snprintf(opens.text, sizeof(opens.text), "no (%zu)", number_problem(listing, problem));
    struct figure type = format_integer(encoded ? attributes->type : UNKNOWN);
    struct figure configs[] = {hexadecimal(attributes->config), hexadecimal(attributes->config1),
                               hexadecimal(attributes->config2), hexadecimal(event->config3)};
    struct cpus_text cpus = cpus_format(&event->cpus);
    table_add_row(&listing->table, (struct cell[]){
                                       {.text = event->name},
                                       {.text = listing->kind ? listing->kind : ""},
                                       {.text = event->pmu},
                                       {.text = type.text},
                                       {.text = encoded ? configs[0].text : "n/a"},
                                       {.text = attributes->config1 ? configs[1].text : ""},
                                       {.text = attributes->config2 ? configs[2].text : ""},
                                       {.text = event->config3 ? configs[3].text : ""},
                                       {.text = cpus.text},
                                       {.text = listing->kind || problem ? opens.text : ""},
                                       {.text = meaning ? meaning : ""},
                                   });
}

static void show(struct listing *listing, const struct pmu_event *event, const char *problem)
{
    char fields[128];
    const char *meaning =
        l2cache_describe(event, fields, sizeof(fields)) ? fields : portable_meaning(event->name);
    if (listing->as_json)
        print_object(listing, event, problem, meaning);
    else
        add_row(listing, event, problem, meaning);
    listing->shown++;
}

static int try_and_show(void *context, const struct pmu_event *event)
{
    show(context, event, try_event(context, *event));
    return 0;
}

static const char *kind_of(const struct listing *listing, const char *name)
{
    struct generic_event generic;
    if (*listing->kind || !generic_find(name, &generic))
        return listing->kind;
    if (generic.type == PERF_TYPE_HW_CACHE)
        return "cache";
    return generic.source == SOURCE_PERF && generic.type == PERF_TYPE_HARDWARE ? "hw" : "sw";
}

static bool is_kind(const char *word)
{
    static const char *const kinds[] = {"hw",  "sw",     "cache",     "portable",
                                        "pmu", "libpfm", "tracepoint"};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(word, kinds[i]) == 0)
            return true;
    }
    return false;
}

static int keep_if_wanted(void *context, const char *name)
{
    struct listing *listing = context;
    const char *pattern = listing->pattern;
    if (is_kind(pattern) ? strcmp(pattern, kind_of(listing, name)) != 0
                         : !strcasestr(name, pattern) && fnmatch(pattern, name, FNM_CASEFOLD) != 0)
        return 0;
    const char *copy = pool_intern(&listing->pool, name, EVENT_NAME_BYTES);
    const char **slot = copy ? ARRAY_PUSH(&listing->names) : NULL;
    if (slot)
        *slot = copy;
    return slot ? 0 : -ENOMEM;
}

static int compare_names(const void *left, const void *right)
{
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

static int each_generic(name_visitor *visit, void *context)
{
    return generic_each(false, visit, context);
}

/* An empty `kind` stands for the three kinds of generic names, which keep their own order. */
static void list_kind(struct listing *listing, const char *kind,
                      int (*each)(name_visitor *, void *))
{
    listing->kind = kind;
    listing->names.count = 0;
    each(keep_if_wanted, listing);
    if (*kind)
        ARRAY_SORT(&listing->names, compare_names);
    FOR_EACH(name, &listing->names) {
        struct error error;
        listing->kind = kind_of(listing, *name);
        if (event_parse(*name, try_and_show, listing, &error) < 0) {
            struct pmu_event unresolved = {.source = SOURCE_MISSING, .scale = 1};
            text_copy(unresolved.name, sizeof(unresolved.name), *name);
            show(listing, &unresolved,
                 pool_intern(&listing->pool, error.message, sizeof(error.message)));
        }
        listing->kind = kind;
    }
}

static int list_all(struct listing *listing, struct error *error)
{
    list_kind(listing, "", each_generic);
    list_kind(listing, "portable", portable_each);
    list_kind(listing, "pmu", sysfs_each_event);
    list_kind(listing, "libpfm", libpfm_each);
    if (*listing->pattern)
        list_kind(listing, "tracepoint", tracepoint_each);
    if (!listing->shown && !listing->as_json)
        return FAIL(error, ENOENT, "no event that this user can see matches '%s'",
                    listing->pattern);
    return 0;
}

static int encode(struct listing *listing, const char *text, struct error *error)
{
    struct event_list events = {0};
    int result = event_list_add(&events, text, error);
    FOR_EACH(event, &events)
        show(listing, event, event->missing);
    ARRAY_FREE(&events);
    return result;
}

static void finish(struct listing *listing)
{
    if (listing->as_json) {
        fputs(listing->shown ? "\n]\n" : "[]\n", stdout);
        return;
    }
    struct style style = style_for_stream(stdout);
    table_print(&listing->table, stdout, &style);
    for (size_t i = 0; i < listing->problems.count; i++) {
        struct figure lead;
        snprintf(lead.text, sizeof(lead.text), "(%zu) ", i + 1);
        fputs(i ? "" : "\n", stdout);
        style_print_paragraph(stdout, &style, lead.text, listing->problems.items[i]);
    }
}

static int list_main(int argc, char **argv)
{
    struct settings settings = {.format = "text"};
    char **words = command_parse(&list_command, argc, argv, &settings);
    if (words[0] && (words[1] || settings.encode))
        return command_fail(&list_command, "list takes one pattern, or --encode; quote a wildcard");
    struct listing listing = {.pattern = words[0] ? words[0] : "",
                              .as_json = strcmp(settings.format, "json") == 0,
                              .table = TABLE_OF(columns)};
    if (!listing.as_json && strcmp(settings.format, "text") != 0)
        return command_fail(&list_command, "list has no format '%s'; use text or json",
                            settings.format);
    struct error error;
    int result =
        settings.encode ? encode(&listing, settings.encode, &error) : list_all(&listing, &error);
    if (result == 0)
        finish(&listing);
    if (result == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        result = FAIL(&error, errno, "cannot write the list: %s", strerror(errno));
    table_free(&listing.table);
    ARRAY_FREE(&listing.names);
    ARRAY_FREE(&listing.problems);
    pool_free(&listing.pool);
    return result < 0 ? command_fail(&list_command, "%s", error.message) : 0;
}
