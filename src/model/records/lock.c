#include "model/records/lock.h"

#include "base/text.h"
#include "model/profile.h"

#include <string.h>

#define LOCK_EVENT_TYPE(identifier, name, class, title) {name, LOCK_##class, title},
const struct lock_event_type lock_event_types[EVENT_COUNT] = {LOCK_EVENTS(LOCK_EVENT_TYPE)};

const struct field lock_fields[] = {
    FIELD(lock, process, REFERENCE, 0, LIST_processes),
    FIELD(lock, space, TEXT),
    FIELD(lock, event, TEXT),
    FIELD(lock, access, TEXT, FIELD_OPTIONAL),
    FIELD(lock, lock, TEXT),
    FIELD(lock, address, TEXT),
    FIELD(lock, caller, TEXT),
    FIELD(lock, holder, TEXT),
    FIELD(lock, stack, REFERENCE, FIELD_CALL_SITES, LIST_stacks),
    FIELD(lock, holder_stack, REFERENCE, FIELD_CALL_SITES | FIELD_OPTIONAL, LIST_stacks),
    FIELD(lock, region, REFERENCE, 0, LIST_regions),
    FIELD(lock, count, INTEGER),
    FIELD(lock, total_ns, INTEGER),
    FIELD(lock, max_ns, INTEGER),
    FIELD(lock, spin_ns, INTEGER),
    FIELD(lock, block_ns, INTEGER),
    FIELD(lock, ready_ns, INTEGER, FIELD_OPTIONAL),
    FIELD(lock, readers, INTEGER, FIELD_OPTIONAL),
    FIELD(lock, histogram, HISTOGRAM, FIELD_OPTIONAL),
    FIELD(lock, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

const struct field lock_trace_fields[] = {
    FIELD(lock_trace, process, REFERENCE, 0, LIST_processes),
    FIELD(lock_trace, tid, INTEGER),
    FIELD(lock_trace, space, TEXT),
    FIELD(lock_trace, event, TEXT),
    FIELD(lock_trace, lock, TEXT),
    FIELD(lock_trace, address, TEXT),
    FIELD(lock_trace, caller, TEXT),
    FIELD(lock_trace, holder, TEXT),
    FIELD(lock_trace, stack, REFERENCE, FIELD_CALL_SITES, LIST_stacks),
    FIELD(lock_trace, start_ns, INSTANT),
    FIELD(lock_trace, duration_ns, INTEGER),
    FIELD(lock_trace, spin_ns, INTEGER),
    {""},
};

const struct field lock_wait_fields[] = {
    FIELD(lock_wait, process, REFERENCE, 0, LIST_processes),
    FIELD(lock_wait, tid, INTEGER),
    FIELD(lock_wait, space, TEXT),
    FIELD(lock_wait, event, TEXT),
    FIELD(lock_wait, lock, TEXT),
    FIELD(lock_wait, address, TEXT),
    FIELD(lock_wait, caller, TEXT),
    FIELD(lock_wait, stack, REFERENCE, FIELD_CALL_SITES, LIST_stacks),
    FIELD(lock_wait, holder, TEXT),
    FIELD(lock_wait, holder_tid, INTEGER),
    FIELD(lock_wait, waited_ns, INTEGER),
    FIELD(lock_wait, deadlocked, BOOLEAN),
    {""},
};

const struct field lock_watch_fields[] = {
    FIELD(lock_watch, run, REFERENCE, 0, LIST_runs),
    FIELD(lock_watch, space, TEXT),
    FIELD(lock_watch, scope, TEXT),
    FIELD(lock_watch, events, LINES),
    FIELD(lock_watch, system_cpu_ns, INTEGER),
    FIELD(lock_watch, spin_ns, INTEGER),
    FIELD(lock_watch, untraced_spin_ns, INTEGER),
    FIELD(lock_watch, untraced_samples, INTEGER),
    FIELD(lock_watch, estimated, LINES, FIELD_OPTIONAL),
    {""},
};

enum lock_event lock_event_named(const char *name)
{
    int event = name ? 0 : EVENT_COUNT;
    while (event < EVENT_COUNT && strcmp(lock_event_types[event].name, name) != 0)
        event++;
    return event;
}

uint32_t lock_events_of(enum lock_class class)
{
    uint32_t events = 0;
    for (int event = 0; event < EVENT_COUNT; event++)
        events |= (uint32_t)(lock_event_types[event].class == class) << event;
    return events;
}

uint32_t lock_watch_events(const struct lock_watch *watch)
{
    uint32_t events = watch->events ? 0 : UINT32_MAX;
    for (const char *lines = watch->events; lines && *lines;) {
        char name[32];
        lines = text_take_line(lines, name, sizeof(name));
        events |= UINT32_C(1) << lock_event_named(name);
    }
    return events & ((UINT32_C(1) << EVENT_COUNT) - 1);
}

const char *lock_event_names(struct profile *profile, uint32_t events)
{
    const char *names = NULL;
    for (int event = 0; event < EVENT_COUNT; event++) {
        if (events >> event & 1)
            names = profile_format(profile, "%s%s%s", names ? names : "", names ? "\n" : "",
                                   lock_event_types[event].name);
    }
    return names;
}

bool lock_split_is_estimated(const struct lock *lock)
{
    return lock->estimated && strstr(lock->estimated, "spin_ns");
}

bool lock_is_contention(const struct lock *lock)
{
    enum lock_event event = lock_event_named(lock->event);
    return event < EVENT_COUNT && lock_event_types[event].class == LOCK_CONTENTION &&
           known(lock->total_ns);
}
