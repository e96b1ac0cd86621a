/*
 * What `sojourn` does for its folder while a program runs.
 *
 * It rations the file system, which the program may need too: the processes' segments never hold
 * more than they leave free. And it keeps the files open, so that if the folder is deleted, as by
 * systemd's RemoveIPC, it can be made again with links to them in /proc.
 */
#pragma once

#include "session/folder.h"

/* Makes the commons, and the journal that draws on it. A negative errno on failure. */
int upkeep_open(struct folder *folder, struct segment_writer *journal);

/* Every few tens of milliseconds, and before the folder is read. Does nothing without upkeep. */
void upkeep_poll(const struct folder *folder);

/* The next live process that has been forked in the run, or 0. */
int64_t upkeep_next_fork(struct upkeep *upkeep);

/* Of a file that has been removed on purpose. */
void upkeep_release(struct upkeep *upkeep, const char *name);

bool upkeep_saw_deletion(const struct upkeep *upkeep);

void upkeep_close(struct folder *folder);
