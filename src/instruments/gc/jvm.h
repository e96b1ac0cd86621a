/* The instrument for the JVMs among a session's processes. See segment/jvm_logs.h. */
#pragma once

#include "session/session.h"

/* The listener, which may be NULL, hears of each collection as it ends. */
struct instrument gc_jvm_instrument(const struct collection_listener *listener);

/* Adds what the logs in an abandoned folder still hold. */
void gc_jvm_recover(const struct folder *folder, struct profile *profile, int64_t epoch_ns);
