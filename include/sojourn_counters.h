/* Event counters for regions. <sojourn.h> includes this. */
#ifndef SOJOURN_COUNTERS_H
#define SOJOURN_COUNTERS_H

#include "sojourn.h"

#ifdef __cplusplus
extern "C" {
#endif

/*
 * From their next start on, all regions count these events, each in its own thread. The list is
 * written as for `sojourn stat -e`, and replaces SOJOURN_EVENTS; NULL or "" turns counting off.
 * -EINVAL if an event is misspelt, and -E2BIG past 32 events; the others are still counted. An
 * event that this machine cannot count is no error: it is n/a, and the report says why.
 */
SJ_API int sj_set_events(const char *events);

/*
 * What `event`, spelt as in the list, counted in the finished calls of a timer. -ENOENT if there
 * is no such timer; -ENODATA, and SJ_NOT_MEASURED in `value`, if it was not counted there.
 */
SJ_API int sj_query_event(const char *name, const char *event, enum sj_threads threads,
                          int64_t *value);

#ifdef __cplusplus
}
#endif

#endif
