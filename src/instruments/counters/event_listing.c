#include "instruments/counters/event_listing.h"

#include "base/text.h"
#include "pmu/l2cache.h"
#include "pmu/names.h"
#include "pmu/open.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

struct survey {
    struct event_listing *listing;
    const char *pattern;
    const char *kind; /* Of the names being walked; NULL while only encoding. */
    ARRAY(const char *) names;
    const int *online;
    /* Closing a tracepoint takes the kernel tens of milliseconds, so the first stands for all. */
    bool tried_tracepoint;
    const char *tracepoint_problem;
    bool out_of_memory;
};

static const char *keep(struct survey *survey, const char *text)
{
    if (!text || !*text)
        return NULL;
    const char *copy = pool_intern(&survey->listing->pool, text, SIZE_MAX);
    survey->out_of_memory |= !copy;
    return copy;
}

static const int *keep_cpus(struct survey *survey, const struct cpus *cpus)
{
    int *list = pool_allocate(&survey->listing->pool, (cpus_count(cpus) + 1) * sizeof(*list));
    survey->out_of_memory |= !list;
    if (!list)
        return NULL;
    int *end = list;
    FOR_EACH_CPU(cpu, cpus)
        *end++ = cpu;
    *end = -1;
    return list;
}

static void add_event(struct survey *survey, const struct pmu_event *event, const char *problem)
{
    const struct perf_event_attr *attributes = &event->attributes;
    struct listed_event *listed = ARRAY_PUSH(&survey->listing->events);
    survey->out_of_memory |= !listed;
    if (!listed)
        return;

    char fields[128];
    bool has_fields = l2cache_describe(event, fields, sizeof(fields));
    *listed = (struct listed_event){
        .name = keep(survey, event->name),
        .kind = survey->kind,
        .pmu = keep(survey, event->pmu),
        .type = event->source == SOURCE_PERF ? attributes->type : UNKNOWN,
        .configs = {attributes->config, attributes->config1, attributes->config2, event->config3},
        .cpu_list = keep(survey, cpus_format(&event->cpus).text),
        .cpus = cpus_count(&event->cpus) ? keep_cpus(survey, &event->cpus) : survey->online,
        .exclude_user = attributes->exclude_user,
        .exclude_kernel = attributes->exclude_kernel,
        .scale = event->scale,
        .unit = keep(survey, event->unit),
        .meaning = keep(survey, has_fields ? fields : portable_meaning(event->name)),
        .problem = keep(survey, problem),
    };
}

/* Why it cannot be opened, or NULL. */
static const char *try_event(struct survey *survey, struct pmu_event event)
{
    if (event.source != SOURCE_PERF && event.source != SOURCE_MISSING)
        return NULL;
    struct event_target target = {0, -1, -1, OPEN_STOPPED};
    if (event.scope == SCOPE_SHARED)
        target = (struct event_target){-1, cpus_next(&event.cpus, -1), -1, OPEN_STOPPED};

    struct error error;
    int descriptor = event_open(&event, target, &error);
    if (descriptor < 0)
        return keep(survey, error.message);
    close(descriptor);
    return NULL;
}

static int try_and_add(void *context, const struct pmu_event *event)
{
    struct survey *survey = context;
    bool is_tracepoint = event->attributes.type == PERF_TYPE_TRACEPOINT;
    if (is_tracepoint && !survey->tried_tracepoint)
        survey->tracepoint_problem = try_event(survey, *event);
    survey->tried_tracepoint |= is_tracepoint;
    add_event(survey, event,
              is_tracepoint ? survey->tracepoint_problem : try_event(survey, *event));
    return 0;
}

static const char *kind_of(const struct survey *survey, const char *name)
{
    struct generic_event generic;
    if (*survey->kind || !generic_find(name, &generic))
        return survey->kind;
    if (generic.type == PERF_TYPE_HW_CACHE)
        return "cache";
    return generic.source == SOURCE_PERF && generic.type == PERF_TYPE_HARDWARE ? "hw" : "sw";
}

/* The kind that a word names, also in perf's spelling. Or NULL. */
static const char *kind_named(const char *word)
{
    static const char *const kinds[][2] = {
        {"hw", "hardware"},
        {"sw", "software"},
        {"cache", "hwcache"},
        {"portable", "portable"},
        {"pmu", "pmu"},
        {"libpfm", "pfm"},
        {"tracepoint", "tracepoints"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(word, kinds[i][0]) == 0 || strcmp(word, kinds[i][1]) == 0)
            return kinds[i][0];
    }
    return NULL;
}

static bool is_wanted(const struct survey *survey, const char *name)
{
    const char *pattern = survey->pattern;
    struct generic_event generic;
    if (kind_named(pattern))
        return strcmp(kind_named(pattern), kind_of(survey, name)) == 0;
    return strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0 ||
           (generic_find(pattern, &generic) && strcmp(generic.name, name) == 0);
}

static int keep_if_wanted(void *context, const char *name)
{
    struct survey *survey = context;
    if (!is_wanted(survey, name))
        return 0;
    const char *copy = keep(survey, name);
    survey->out_of_memory |= !copy || !ARRAY_APPEND(&survey->names, copy);
    return 0;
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
static int add_kind(struct survey *survey, const char *kind, int (*each)(name_visitor *, void *))
{
    survey->kind = kind;
    survey->names.count = 0;
    int result = each(keep_if_wanted, survey);
    if (*kind)
        ARRAY_SORT(&survey->names, compare_names);
    FOR_EACH(name, &survey->names) {
        struct error error;
        survey->kind = kind_of(survey, *name);
        if (event_parse(*name, try_and_add, survey, &error) < 0) {
            struct pmu_event unresolved = {.source = SOURCE_MISSING, .scale = 1};
            text_copy(unresolved.name, sizeof(unresolved.name), *name);
            add_event(survey, &unresolved, error.message);
        }
        survey->kind = kind;
    }
    return result;
}

static struct survey begin(struct event_listing *listing, const char *pattern)
{
    struct survey survey = {listing, pattern};
    struct cpus online;
    cpus_online(&online);
    survey.online = keep_cpus(&survey, &online);
    return survey;
}

int event_listing_search(struct event_listing *listing, const char *pattern, struct error *error)
{
    struct survey survey = begin(listing, pattern);
    add_kind(&survey, "", each_generic);
    add_kind(&survey, "portable", portable_each);
    add_kind(&survey, "pmu", sysfs_each_event);
    add_kind(&survey, "libpfm", libpfm_each);

    bool hidden = *pattern && add_kind(&survey, "tracepoint", tracepoint_each) == -EACCES;
    ARRAY_FREE(&survey.names);
    if (!listing->events.count && !survey.out_of_memory)
        return FAIL(error, ENOENT, "no event that this user can see matches '%s'%s", pattern,
                    hidden ? "; " NO_TRACEFS : "");
    return survey.out_of_memory ? FAIL(error, ENOMEM, "out of memory") : 0;
}

static int add_untried(void *context, const struct pmu_event *event)
{
    add_event(context, event, event->missing);
    return 0;
}

int event_listing_encode(struct event_listing *listing, const char *text, struct error *error)
{
    struct survey survey = begin(listing, NULL);
    int result = event_parse(text, add_untried, &survey, error);
    return survey.out_of_memory ? FAIL(error, ENOMEM, "out of memory") : result;
}
