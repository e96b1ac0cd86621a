/* Which event a name means, and what to say when it means none. */
#include "pmu/resolve.h"

#include "base/text.h"
#include "pmu/names.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

int suggestion_consider(void *context, const char *name)
{
    struct suggestion *suggestion = context;
    int distance = text_distance(suggestion->word, name);
    /* pmu/name/ and pmu::name are as near as the name alone, which may be typed too. */
    const char *slash = strchr(name, '/');
    const char *colons = strstr(name, "::");
    if (slash || colons) {
        const char *start = slash ? slash + 1 : colons + 2;
        char alone[EVENT_NAME_BYTES];
        snprintf(alone, sizeof(alone), "%.*s", (int)strcspn(start, "/"), start);
        distance = (int)min64(distance, text_distance(suggestion->word, alone));
    }

    int limit = (int)max64(2, (int64_t)strlen(suggestion->word) / 3);
    if (sysfs_is_event(name) &&
        (*suggestion->name ? distance < suggestion->distance : distance <= limit)) {
        suggestion->distance = distance;
        text_copy(suggestion->name, sizeof(suggestion->name), name);
    }
    return 0;
}

int suggestion_fail(const struct suggestion *suggestion, struct error *error, const char *format,
                    ...)
{
    char problem[sizeof(error->message)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof(problem), format, arguments);
    va_end(arguments);
    if (*suggestion->name)
        return FAIL(error, ENOENT, "%s; did you mean '%s'?", problem, suggestion->name);
    return FAIL(error, ENOENT, "%s; `sojourn list` shows the events", problem);
}

struct event_walk {
    name_visitor *visit;
    void *context;
    const char *pmu;
};

static int visit_event(void *context, const char *entry)
{
    const struct event_walk *walk = context;
    char name[EVENT_NAME_BYTES];
    snprintf(name, sizeof(name), "%s/%s/", walk->pmu, entry);
    return sysfs_is_event(entry) ? walk->visit(walk->context, name) : 0;
}

static int visit_events_of(void *context, const char *pmu)
{
    struct event_walk walk = *(struct event_walk *)context;
    walk.pmu = pmu;
    return sysfs_each(sysfs_pmu_path(pmu, "events").text, visit_event, &walk);
}

int sysfs_each_event(name_visitor *visit, void *context)
{
    return sysfs_each_pmu(visit_events_of, &(struct event_walk){visit, context});
}

static int resolve_generic(struct resolution *resolution, const char *name, const char *core)
{
    struct generic_event generic;
    if (!generic_find(name, &generic))
        return 0;
    if (generic.source == SOURCE_PERF && generic.type != PERF_TYPE_SOFTWARE)
        return event_emit_on_cores(resolution, generic.type, generic.config, core);
    if (core)
        return 0;

    struct pmu_event event;
    event_begin(&event, resolution, generic.source == SOURCE_PERF ? "software" : "tool");
    event.source = generic.source;
    event.attributes.type = generic.type;
    event.attributes.config = generic.config;
    if (event_is_clock(&event) ||
        (event.source != SOURCE_PERF && event.source != SOURCE_ELAPSED_CYCLES))
        text_copy(event.unit, sizeof(event.unit), "ns");
    return event_emit(&event, resolution);
}

struct search {
    struct resolution *resolution;
    const char *word;
    const char *terms;
    bool exact; /* A PMU has just that name, so no other is meant. */
    int matches;
};

/* cpu_core/cycles/, where sysfs has no event of that name. */
static int resolve_generic_on(struct resolution *resolution, const char *pmu, const char *terms)
{
    char first[EVENT_NAME_BYTES];
    char found[EVENT_NAME_BYTES];
    size_t length = strcspn(terms, ",");
    snprintf(first, sizeof(first), "%.*s", (int)length, terms);
    if (sysfs_find(pmu, "events", first, found))
        return 0;

    resolution->terms = terms[length] ? terms + length + 1 : NULL;
    int result = resolve_generic(resolution, first, pmu);
    resolution->terms = NULL;
    return result;
}

static int resolve_on_pmu(struct resolution *resolution, const char *pmu, const char *terms)
{
    struct pmu_event event;
    int instances = resolution->instances;
    int result = event_begin_on(&event, resolution, pmu);
    if (result == 0 && event.on_core && !resolution->terms)
        result = resolve_generic_on(resolution, pmu, terms);
    if (result || resolution->instances > instances)
        return result;
    result = terms_apply(&event, terms, resolution);
    return result < 0 ? result : event_emit(&event, resolution);
}

static int try_pmu(void *context, const char *pmu)
{
    struct search *search = context;
    if (search->exact ? strcmp(pmu, search->word) != 0 : !sysfs_pmu_matches(pmu, search->word))
        return 0;
    search->matches++;
    int result = resolve_on_pmu(search->resolution, pmu, search->terms);
    /* Of several PMUs, those that lack the event are not meant. */
    return result == -ENOENT ? 0 : result;
}

static int try_event_name(void *context, const char *pmu)
{
    struct search *search = context;
    char found[EVENT_NAME_BYTES];
    if (!sysfs_find(pmu, "events", search->word, found) || !sysfs_is_event(found))
        return 0;
    return resolve_on_pmu(search->resolution, pmu, found);
}

static int resolve_without_library(struct resolution *resolution, const char *name)
{
    uint64_t config;
    /* Ours come first: perf reads l2-misses as the last level's. */
    int result = resolve_portable(resolution, name);
    if (!result && !resolution->instances)
        result = resolve_generic(resolution, name, NULL);
    if (!result && !resolution->instances && terms_parse_raw(name, &config))
        result = event_emit_on_cores(resolution, PERF_TYPE_RAW, config, NULL);
    if (!result && !resolution->instances)
        result = sysfs_each_pmu(try_event_name, &(struct search){resolution, name});
    return result;
}

int resolve_on_pmus(struct resolution *resolution, const char *word, const char *terms)
{
    struct search search = {resolution, word, terms, sysfs_pmu_has(word, "type")};
    int result = sysfs_each_pmu(try_pmu, &search);
    if (result || search.matches)
        return result || resolution->instances ? result : -ENOENT;

    /* Terms may follow an event's name too, as in cycles/name=c/. */
    resolution->terms = terms;
    result = resolve_without_library(resolution, word);
    if (result || resolution->instances)
        return result;

    struct suggestion suggestion = {word};
    sysfs_each_pmu(suggestion_consider, &suggestion);
    return suggestion_fail(&suggestion, resolution->error,
                           "unknown event '%s': this machine has no PMU '%s'", resolution->typed,
                           word);
}

int resolve_name(struct resolution *resolution, const char *name)
{
    const char *colon = strchr(name, ':');
    bool like_tracepoint = colon && !strchr(colon + 1, ':');
    int result = colon ? 0 : resolve_without_library(resolution, name);
    if (like_tracepoint)
        result = resolve_tracepoints(resolution, name);

    /* Without tracefs the name may still be libpfm4's, and else that is what to say. */
    bool unreadable = result == -EACCES;
    if (unreadable || (!result && !resolution->instances))
        result = resolve_by_libpfm(resolution, name);
    if (result || resolution->instances)
        return result;
    if (unreadable)
        return -ENOENT;

    struct suggestion suggestion = {name};
    generic_each(true, suggestion_consider, &suggestion);
    portable_each(suggestion_consider, &suggestion);
    sysfs_each_event(suggestion_consider, &suggestion);
    if (like_tracepoint)
        tracepoint_each(suggestion_consider, &suggestion);
    libpfm_each(suggestion_consider, &suggestion);
    return suggestion_fail(&suggestion, resolution->error, "unknown event '%s'", name);
}
