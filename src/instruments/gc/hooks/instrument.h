/*
 * The instrument for collectors that are hooked inside their process: Boehm's, CPython's, Node's,
 * Ruby's, SWI-Prolog's, and any that calls sj_gc_*. Their collections and warnings are in the
 * segments, so they reach the profile with or without a listener.
 */
#pragma once

#include "instruments/gc/hooks/unhooked.h"
#include "session/session.h"

/* A little longer than the session's usual rest, so that a live trace adds no wake-ups. */
#define GC_LISTENING_PERIOD_NS (60 * NS_PER_MS)

/* The listener, which may be NULL, hears of each collection within that period of its end. */
struct instrument gc_hooks_instrument(const struct collection_listener *listener);

/* Warns of runtimes that the hooks could not reach. List it after the other GC instruments. */
struct instrument gc_unhooked_instrument(struct unhooked *unhooked);

/* For a run without it: keeps inherited hooks and sj_gc_* from recording. */
struct instrument gc_hooks_off_instrument(void);
