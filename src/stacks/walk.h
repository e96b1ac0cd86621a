/* The native frames of a thread, by the mappings that are known. */
#pragma once

#include "stacks/cursor.h"

/* False if it was cut at an address that is in no mapping. */
bool walk_native(struct space *space, struct stack_window *window, struct walk *walk);
