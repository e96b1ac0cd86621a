/* The private folder on tmpfs that holds one session's journal and segments. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "segment/image.h"
#include "segment/writer.h"

#include <limits.h>

enum {
    FOLDER_PATH_BYTES = SEGMENT_PATH_BYTES - 80
};

struct folder {
    char path[FOLDER_PATH_BYTES];
    struct upkeep *upkeep; /* Only for the `sojourn` that made the folder. */
};

/* In SOJOURN_TMPDIR, or else in the first of /dev/shm, XDG_RUNTIME_DIR, TMPDIR and /tmp with room.
 */
int folder_create(struct folder *folder, struct error *error);

/* Calls `visit` for each of this user's folders in those. */
void folders_visit(void (*visit)(const struct folder *folder, void *context), void *context);

struct folder_file {
    char path[FOLDER_PATH_BYTES + NAME_MAX + 1];
};

struct folder_file folder_file(const struct folder *folder, const char *name);

/* Opens a file of the folder for reading, or gives -1. */
int folder_open_file(const struct folder *folder, const char *name);

/* Calls `visit` for each process's segment, with its descriptor and the pid in its name. */
typedef void segment_visitor(const char *name, int descriptor, int64_t pid, void *context);
void folder_visit_segments(const struct folder *folder, segment_visitor *visit, void *context);

/*
 * Calls `visit` for each segment in a slot of the commons, with the result of reading it. Returns
 * how many processes got no segment at all.
 */
typedef void slot_visitor(int result, struct segment_image image, void *context);
int64_t folder_visit_slots(const struct folder *folder, slot_visitor *visit, void *context);

/* Whether it is a folder of this user's, and of nobody else's. */
bool folder_is_private(const struct folder *folder);

/* Whether the process that wrote a segment, or a journal, still has it mapped. */
bool segment_is_live(int descriptor);

void folder_remove_file(const struct folder *folder, const char *name);

void folder_remove(const struct folder *folder);
