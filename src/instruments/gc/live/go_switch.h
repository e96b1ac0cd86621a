/*
 * Finds the variable that GODEBUG=gctrace=1 sets in a Go program. The runtime has a table of its
 * settings' names and addresses, so no symbols are needed.
 */
#pragma once

#include "base/macros.h"

#define GO_SWITCH_NAME "gctrace"

/* The addresses are the file's own; `entry` tells by how much the program was moved. */
struct go_switch {
    uint64_t entry;
    uint64_t name;
    uint64_t variable; /* A 32-bit integer. */
};

/* False unless it is from a version of Go whose lines go_filter knows: 1.14 to 1.26. */
bool go_switch_find(int descriptor, struct go_switch *found);
