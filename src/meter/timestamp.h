/* Timestamps, as people type them. */
#pragma once

#include "base/macros.h"

/*
 * A length of time before now; now, today or yesterday; a local "2026-03-01", "14:30" or both, with
 * an optional zone; or "@" and Unix seconds. In Unix milliseconds, or UNKNOWN.
 */
int64_t timestamp_parse(const char *text, int64_t now_ms);
