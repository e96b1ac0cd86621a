/* Carries what /proc last showed of a process's threads on to their ends. */
#pragma once

#include "segment/reader.h"
#include "session/process_table.h"

/*
 * Fills `frame->observed`, to free, with the threads born from `since_ns` to `frame->end_ns`, and
 * the main thread. `cpu_ns` is the process's final CPU time, or UNKNOWN. Returns how much of that
 * no thread that was seen can have used.
 */
int64_t observe_threads(const struct life *life, struct segment_frame *frame, int64_t since_ns,
                        int64_t cpu_ns);
