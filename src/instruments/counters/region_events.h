/* Counters per region as an instrument of `run`. */
#pragma once

#include "session/session.h"

/* A row for the option table of a command whose settings have a `struct texts events`. */
#define REGION_EVENTS_OPTION(settings)                                                  \
    {                                                                                   \
        "event", 'e', "EVENTS",                                                         \
            "Count these events in every region; see `sojourn list`. May be repeated.", \
            OPTION_TEXTS, offsetof(struct settings, events)                             \
    }

struct instrument region_events_instrument(struct texts *events);
