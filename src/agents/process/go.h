/* The asking side of linux/go_start.h. Both keep errno, and are safe after vfork. */
#pragma once

#include "base/macros.h"

/* Before an exec or a spawn. Returns what go_start_returned needs. */
int go_start_announce(const char *program, bool search, bool spawns);
void go_start_returned(int connection);
