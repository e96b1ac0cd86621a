/*
 * A launcher ends a failed job by killing every rank, and its `sojourn` with it. Nobody can run
 * `sojourn recover` on that node afterwards. So each rank has a keeper: a process in a session of
 * its own, which saves the recording if `sojourn` dies. A scheduler kills the keeper too, so it
 * also saves what there is every few seconds.
 */
#pragma once

#include "session/session.h"

struct keeper {
    pid_t pid; /* Not positive if there is none. */
    int channel;
    struct saved_file *saved; /* Shared with it. */
};

/* Once the output is open and the journal started. It does nothing outside a parallel job. */
void keeper_start(struct keeper *keeper, struct session *session);

/* Before the recording is saved, which then replaces the keeper's latest. */
void keeper_pause(struct keeper *keeper, struct output *output);

/* After that. If `sojourn` is killed now, only its folder is left to remove. */
void keeper_note_saved(struct keeper *keeper);

/* Last of all: a launcher kills the other ranks just when they are finishing. */
void keeper_stop(struct keeper *keeper);
