/* A word that the kernel changes whenever the calling thread is switched. May change errno. */
#pragma once

#include "base/macros.h"

/* Maps the page of a dummy perf event, or gives NULL. A forked child does not inherit it. */
void *switches_map(void);
void *switches_map_thread(int64_t tid);
const uint32_t *switches_counter(const void *page);
void switches_unmap(void *page);
