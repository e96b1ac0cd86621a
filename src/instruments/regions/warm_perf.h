/*
 * The first per-thread perf event on an idle system takes some 15 ms to open. For a program that is
 * linked with the library we open one first, so that the wait is not the program's.
 */
#pragma once

#include "session/session.h"

/* `page` starts as NULL. */
struct instrument warm_perf_instrument(void **page);
