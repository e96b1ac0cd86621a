/* lockstat's options, and what they mean together. */
#pragma once

#include "analysis/locks/rows.h"
#include "model/ops/lock_filter.h"
#include "session/instrument.h"
#include "session/output.h"

enum {
    LOCKSTAT_DEPTH_LIMIT = 64,
    LOCKSTAT_RECORD_LIMIT = 1 << 22,
};

#define PROFILE_EVENTS (UINT32_C(1) << EVENT_PROFILE)

struct lockstat_settings {
    struct output output;
    struct lock_view view;
    bool all;
    bool contention;
    bool errors;
    bool holds;
    bool profile;
    bool times;
    bool user;
    bool kernel;
    struct texts event_lists;
    struct texts locks;
    struct texts functions;
    struct texts recordings;
    int64_t rate_hz;
    int64_t records;
    int64_t shortest_ns;
    int64_t pid;

    /* Worked out from those. */
    uint32_t events;
    int64_t user_depth;
    struct lock_filter filter;
};

extern const struct option_spec lockstat_options[];

/* Refuses what contradicts itself, and fills in the defaults. */
int lockstat_settle(struct lockstat_settings *settings, bool has_command, struct error *error);

/* Whether -e asks for the list of events. */
bool lockstat_lists_events(const struct lockstat_settings *settings);
void lockstat_print_events(FILE *stream);

/* Applies -l and -f. List it last. */
struct instrument lockstat_filter_instrument(struct lockstat_settings *settings);

/* Reports on the recordings of --read. */
int lockstat_read(struct lockstat_settings *settings, struct error *error);

void lockstat_settings_free(struct lockstat_settings *settings);
