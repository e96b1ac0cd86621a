/*
 * An MFM timer is a region timer with options, which are kept in its `binding` word.
 *
 * Until its first start a timer has only the options that were chosen for its name. That start adds
 * the defaults of the moment, unless they stub it: such a timer goes on following the defaults.
 */
#pragma once

#include "private.h"
#include "runtime/runtime.h"

enum {
    OPTION_COUNT = MFM_STALL - MFM_STUB_TIMERS + 1,
    OPTION_MASK = (1 << OPTION_COUNT) - 1, /* The low bits say which are on, */
    CHOSEN_SHIFT = OPTION_COUNT,           /* and the next which were set for this name. */
    TIMER_NAMED = 1 << 28,                 /* In MFM_TimerInit. */
    TIMER_CREATED = 1 << 29,
    TIMER_READY = 1 << 30, /* Created, and its events are set. */
};

#define OPTION_BIT(option) (1U << ((option)-MFM_STUB_TIMERS))

/* What is printed for an option other than the wall time. */
struct mfm_measure {
    int option;
    const char *event;
    const char *title;
    bool is_time;
};

enum {
    MEASURE_COUNT = 10
};

extern const struct mfm_measure mfm_measures[MEASURE_COUNT];

/* Whether every timer that there is, or could be, is stubbed. */
extern bool mfm_all_stubbed __attribute__((visibility("hidden")));

extern unsigned mfm_defaults __attribute__((visibility("hidden")));

static inline unsigned mfm_with_defaults(unsigned word)
{
    unsigned chosen = word & TIMER_CREATED ? OPTION_MASK : word >> CHOSEN_SHIFT;
    return ((word & chosen) | (LOAD(mfm_defaults) & ~chosen)) & OPTION_MASK;
}

/* The options that are on for a timer, which may be NULL, or for one that is started now. */
static inline unsigned mfm_options(const struct timer *timer)
{
    return mfm_with_defaults(timer ? LOAD(timer->binding) : 0);
}

/* At a timer's first start. */
void mfm_create(struct timer *timer);

/* Finds or adds a timer. NULL, with the reason in `result`, if it cannot be had or all are off. */
struct timer *mfm_get(const char *function, const char *name, int *result);

/* Finds a timer that was started or given options, or says why not. A stubbed one gives 0. */
struct timer *mfm_find(const char *function, const char *name, int *result);

static inline bool mfm_means_all(const char *name)
{
    return strcmp(name, MFM_ALL_TIMERS) == 0;
}

/* Says it once on stderr, however often it happens, and returns -code. `name` may be NULL. */
int mfm_mistake(int code, const char *function, const char *name, const char *format, ...)
    PRINTF_LIKE(4, 5);

int64_t mfm_unreported_mistakes(void);

/* Writes lines to a log, or else to stderr. May change `text`. */
int mfm_log_write(MFM_LogHandle log, char *text);

/* Of the bits in `notes`, those that this log has not been asked about before. */
unsigned mfm_log_first_time(MFM_LogHandle log, unsigned notes);
