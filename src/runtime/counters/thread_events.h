/*
 * A thread's own perf events. They join one group while they fit, so that one read gives them all.
 * The common software events stay out of it, since pmu/software.h reads those for less.
 *
 * Every event is kept alive by a mapped page, which also serves direct reads. Only a group's leader
 * keeps a descriptor, far above those that the program is using. The program may still close it and
 * get the number again, so it is checked before each use; if it is lost, all are opened anew.
 *
 * All of this is called inside the runtime.
 */
#pragma once

#include "pmu/open.h"
#include "runtime/counters/metrics.h"

struct thread_state;
struct thread_events;

/* Makes sure that the thread has tried to open a metric. False if it cannot be counted. */
bool thread_events_open(struct thread_state *self, struct metric *metric);

/*
 * Reads opened metrics. A `raw` is UNKNOWN where that failed. Returns a number that differs between
 * two calls if their readings cannot be subtracted. `starting` puts the finest readings last.
 */
int64_t thread_events_read(struct thread_events *events, struct metric *const *metrics,
                           size_t count, bool starting, struct event_reading *readings);

/* A forked child has the descriptors but not the pages. */
void thread_events_close(struct thread_events *events, bool mapped);
