/* The native frames of a thread, by the mappings that are known. */
#pragma once

#include "stacks/cursor.h"

/* False if it was cut at an address that is in no mapping. */
bool walk_native(struct space *space, struct stack_window *window, struct walk *walk);

/*
 * Adds the frames from a located cursor's up to the root, and returns whether that was reached. It
 * stops at a frame in generated code, which it does not add. Room is left for one more.
 */
bool walk_to_generated_code(struct cursor *cursor, struct walk *walk);
