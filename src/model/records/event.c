#include "model/records/event.h"

#include "model/profile.h"

#include <string.h>

const struct field event_fields[] = {
    FIELD(event, thread, REFERENCE, FIELD_REQUIRED, LIST_threads),
    FIELD(event, kind, TEXT, FIELD_REQUIRED),
    FIELD(event, start_ns, INSTANT, FIELD_REQUIRED),
    FIELD(event, duration_ns, INTEGER, FIELD_REQUIRED),
    FIELD(event, region, REFERENCE, 0, LIST_regions),
    FIELD(event, call, INTEGER, FIELD_OPTIONAL),
    FIELD(event, open, BOOLEAN, FIELD_OPTIONAL),
    FIELD(event, lock_id, REFERENCE, FIELD_OPTIONAL, LIST_locks),
    FIELD(event, collection_id, REFERENCE, FIELD_OPTIONAL, LIST_collections),
    {""},
};

enum state event_state(const struct event *event)
{
    for (int state = STATE_SPIN; state <= STATE_GC; state++) {
        if (strcmp(event->kind, state_styles[state].name) == 0)
            return state;
    }
    return STATE_RUN;
}

int event_compare(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->thread != b->thread)
        return compare64(a->thread, b->thread);
    if (a->start_ns != b->start_ns)
        return compare64(a->start_ns, b->start_ns);
    if (a->duration_ns != b->duration_ns)
        return compare64(b->duration_ns, a->duration_ns);
    return a->region != b->region ? compare64(a->region, b->region) : compare64(b->call, a->call);
}
