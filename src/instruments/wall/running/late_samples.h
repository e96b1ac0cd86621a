#pragma once

#include "segment/layout.h"
#include "stacks/stacks.h"

/*
 * perf's samples are read some time after they were taken. This makes `activity`, which is the
 * thread's now, say of barriers and MPI calls what was so at `at_ns`, as far as the stack tells.
 */
void activity_date_back(struct thread_activity *activity, int64_t at_ns, const struct walk *walk);
