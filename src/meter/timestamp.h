/* Timestamps and durations, as people type them. */
#pragma once

#include "base/macros.h"

/* "90s", "10m", "1h30m", "2 days". In milliseconds, or UNKNOWN. */
int64_t duration_parse_ms(const char *text);

/*
 * A length of time before now; now, today or yesterday; a local "2026-03-01", "14:30" or both, with
 * an optional zone; or "@" and Unix seconds. In Unix milliseconds, or UNKNOWN.
 */
int64_t timestamp_parse(const char *text, int64_t now_ms);
