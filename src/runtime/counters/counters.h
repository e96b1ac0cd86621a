/*
 * Counters per region.
 *
 *   metric  An event that the process was asked to count (metrics.h).
 *   event   One thread's perf event for a metric, opened at its first use there (thread_events.h).
 *   tally   What a metric has counted in one node: the event at each stop less that at the start.
 *
 * A node whose `counted` is clear takes the fast paths, and nothing here runs for it. The flag is
 * set in a new node and whenever the choice of events changes; the node's next start then comes
 * here, and clears it if there is nothing to count.
 */
#pragma once

#include "base/macros.h"

#include <sojourn.h>

struct node;
struct thread_state;

/* Copies SOJOURN_EVENTS, which is parsed at the first region. */
void counters_take_settings(void);

/* The rest are called inside the runtime. This one comes before the start is timed. */
void counters_prepare(struct thread_state *self, struct node *node);

/* The last thing in a start, and the first in a stop. */
void counters_start(struct thread_state *self, const struct node *node);
void counters_stop(struct thread_state *self, const struct node *node);

/* Zeroes a node's tallies. An open call counts on from now. */
void counters_reset(const struct node *node);

void counters_end_thread(struct thread_state *self);

/* Before the runtime forgets the parent's threads. */
void counters_after_fork(void);

/*
 * Gives one timer its own events, in every thread, beside those that all regions count. It replaces
 * the timer's earlier ones. Returns what sj_set_events does.
 */
EXPORTED int sjp_timer_set_events(sj_timer timer, const char *const *events, size_t count);

/* Why the calling thread cannot count an event, in a text that lasts; or NULL if it can. */
EXPORTED const char *sjp_event_refusal(const char *event);
