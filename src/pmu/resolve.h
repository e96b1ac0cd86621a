/* Inside the parser: how one event, cut out of its list, becomes instances. */
#pragma once

#include "pmu/event.h"

struct resolution {
    const char *typed;           /* The whole event, for messages. */
    const char *modifiers;       /* Valid ones, as are the next. */
    const char *group_modifiers; /* Those after the closing brace. */
    const char *terms;           /* To apply on top of a named event; or NULL. */
    int index;
    int group;
    int instances; /* Emitted so far. A resolver that does not know a name emits none. */
    event_visitor *visit;
    void *context;
    struct error *error;
};

/* Clears an event, and gives it the typed name and a PMU's name. */
void event_begin(struct pmu_event *event, const struct resolution *resolution, const char *pmu);

/* The same, with the type and CPUs that sysfs gives the PMU. */
int event_begin_on(struct pmu_event *event, const struct resolution *resolution, const char *pmu);

/* Applies terms and modifiers, checks the event, and hands it to the visitor. */
int event_emit(struct pmu_event *event, struct resolution *resolution);

/* Emits a generic or raw event, once for each kind of core, or only for the PMU `only`. */
int event_emit_on_cores(struct resolution *resolution, uint32_t type, uint64_t config,
                        const char *only);

/* Applies "name=value,..." by the formats and events of the event's PMU. -ENOENT for a name that
 * it lacks. */
int terms_apply(struct pmu_event *event, const char *terms, const struct resolution *resolution);

/* A decimal number, or a hexadecimal one after 0x. */
bool terms_parse_number(const char *text, uint64_t *value);

/* rNNN, in hexadecimal. */
bool terms_parse_raw(const char *text, uint64_t *value);

/* Each returns 0 or a negative errno. */
int resolve_name(struct resolution *resolution, const char *name);
int resolve_on_pmus(struct resolution *resolution, const char *word, const char *terms);
int resolve_portable(struct resolution *resolution, const char *name);
int resolve_tracepoints(struct resolution *resolution, const char *name);
int resolve_by_libpfm(struct resolution *resolution, const char *name);

/* The nearest of some names to a misspelt one. Set `word` and zero the rest. */
struct suggestion {
    const char *word;
    int distance;
    char name[EVENT_NAME_BYTES]; /* Empty if none is near. */
};

/* A name_visitor, for a struct suggestion. */
int suggestion_consider(void *context, const char *name);

/* Fails with "PROBLEM; did you mean ...?", or else with where to look. */
int suggestion_fail(const struct suggestion *suggestion, struct error *error, const char *format,
                    ...) PRINTF_LIKE(3, 4);
