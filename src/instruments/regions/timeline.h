/* The timeline as an instrument of `run`. */
#pragma once

#include "segment/ring.h"
#include "session/session.h"

struct timeline_settings {
    bool wanted;
    int64_t events; /* For each thread; 0 if not given. */
};

/* Rows for the option table of a command whose settings have a `timeline`. */
#define TIMELINE_OPTIONS(settings)                                                                \
    {"timeline",                                                                                  \
     0,                                                                                           \
     NULL,                                                                                        \
     "Keep each region call, lock wait and GC pause, for the html and trace formats and for "     \
     "imbalance per step.",                                                                       \
     OPTION_FLAG,                                                                                 \
     offsetof(struct settings, timeline.wanted)},                                                 \
    {                                                                                             \
        "timeline-events", 0, "N",                                                                \
            "Keep a timeline of each thread's latest N events. Default: 250000.", OPTION_INTEGER, \
            offsetof(struct settings, timeline.events), 1, TIMELINE_MOST_SLOTS                    \
    }

struct instrument timeline_instrument(struct timeline_settings *settings);
