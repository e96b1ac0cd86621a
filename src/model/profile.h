/*
 * The profile: plain lists of records, which every instrument fills and every output reads.
 * Records refer to each other by index. Texts come from profile_text, so equal ones are the same
 * pointer. Running out of memory sets `out_of_memory`, which needs checking only at the end.
 */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "base/pool.h"
#include "model/records/call_site.h"
#include "model/records/collection.h"
#include "model/records/counter.h"
#include "model/records/event.h"
#include "model/records/imbalance.h"
#include "model/records/job.h"
#include "model/records/lock.h"
#include "model/records/meter.h"
#include "model/records/notice.h"
#include "model/records/program.h"
#include "model/records/sample.h"
#include "model/records/stack.h"
#include "model/records/wall.h"
#include "model/schema.h"

/* A zeroed profile is empty. */
struct profile {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define LIST_MEMBER(list, record) ARRAY(struct record) list;
    PROFILE_LISTS(LIST_MEMBER)
#undef LIST_MEMBER
    struct pool pool;
    struct map frame_index; /* Of those that profile_frame and profile_stack have added. */
    struct map stack_index;
    bool out_of_memory;
};

void profile_free(struct profile *profile);

/* A new record with every field null, or NULL. Pointers into that list become invalid. */
#define PROFILE_ADD(profile, list) \
    ((__typeof__((profile)->list.items))profile_add(profile, LIST_##list))
void *profile_add(struct profile *profile, enum list list);

/* Zeroed working memory, to free. NULL only without memory, which the profile then notes. */
void *profile_calloc(struct profile *profile, size_t count, size_t size);

size_t profile_count(const struct profile *profile, enum list list);
void *profile_record(const struct profile *profile, enum list list, size_t index);

/* The profile's own copy of a text. NULL stays NULL; without memory the text is "". */
const char *profile_text(struct profile *profile, const char *text);
const char *profile_text_cut(struct profile *profile, const char *text, size_t limit);
const char *profile_format(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds a warning, unless it is there already. */
void profile_warn(struct profile *profile, const char *format, ...) PRINTF_LIKE(2, 3);

/* Counts what could not be kept. `what` is a plural noun phrase; equal ones add up. */
void profile_drop(struct profile *profile, const char *what, int64_t count, const char *remedy);

/* Adds a run on this host, which started at `started_unix_ns`. Or NULL. */
struct run *profile_add_run(struct profile *profile, const char *command, int64_t started_unix_ns);

/* When the earliest run started, which is what instants count from. Or UNKNOWN. */
int64_t profile_started_unix_ns(const struct profile *profile);

/* That of the longest run, as merged ones are taken to have run side by side. Or UNKNOWN. */
int64_t profile_elapsed_ns(const struct profile *profile);

static inline const struct process *thread_process(const struct profile *profile, int64_t thread)
{
    return &profile->processes.items[profile->threads.items[thread].process];
}

/* Whether exec made it of its parent, so that to a user the two are one. */
static inline bool process_replaces(const struct profile *profile, const struct process *process)
{
    return known(process->parent) && profile->processes.items[process->parent].pid == process->pid;
}

/* Whether it was sampled so, even if a filter has left none. */
static inline bool profile_has_wall_samples(const struct profile *profile)
{
    return profile->wall_samples.count || profile->unselected_times.count;
}

/* Fills `names`, outermost first, and returns how many there are. */
size_t profile_region_path(const struct profile *profile, int64_t region,
                           const char *names[REGION_DEPTH_LIMIT]);

/* The path as "outer/inner", to free. NULL without memory. */
char *profile_region_label(const struct profile *profile, int64_t region);

/* Checks what readers rely on: references, required fields, and the order and depth of regions. */
int profile_validate(const struct profile *profile, struct error *error);
