/*
 * The instrument for collectors that are hooked inside their process: Boehm's, CPython's, Node's,
 * Ruby's, SWI-Prolog's, and any that calls sj_gc_*. Their collections and warnings are in the
 * segments, so they reach the profile with or without a listener.
 */
#pragma once

#include "cli/measure.h"

/* The listener, which may be NULL, hears of each collection within 20 ms of its end. */
struct instrument gc_hooks_instrument(const struct collection_listener *listener);

/* For a run without it: keeps inherited hooks and sj_gc_* from recording. */
struct instrument gc_hooks_off_instrument(void);
