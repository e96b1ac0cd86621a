/* A process's CPU quota, under cgroup v1 or v2. */
#pragma once

#include "base/macros.h"

/* Opens cpu.stat of the nearest cgroup above the process that has a quota. -1 if none has. */
int cgroup_open_quota(int64_t pid);

/* For how long that cgroup has been throttled, summed over CPUs. Or UNKNOWN. */
int64_t cgroup_throttled_ns(int descriptor);
