/*
 * Puts a file's messages oldest first, and hands their lines to the readers. Log viewers export the
 * newest first, so the start of a file is held until its collections have shown which way they
 * run. A trial reading tells the program's own output apart meanwhile, and little of that is held.
 * Only a file that runs backwards is held whole.
 */
#pragma once

#include "instruments/gc/logs/log.h"
#include "instruments/gc/logs/unwrap.h"

/* Set `log` and zero the rest. One for each file. */
struct sorter {
    struct gc_log *log;
    bool forwards; /* It has been decided so. */
    int64_t steps_forwards;
    int64_t steps_backwards;
    struct map latest; /* Each heap's time and number. */
    struct text_buffer texts;
    ARRAY(struct held_message) held;
    size_t foreign_count; /* How many of those, at their end, no format took. */
    struct gc_log trial;
    struct profile trial_profile;
};

/* Takes a message for the `struct sorter` that is the context. */
message_visitor sorter_take;

/* Hands on what is held, and frees it. */
void sorter_finish(struct sorter *sorter);
