/* A module together with its separate debugging file, which is sought on this machine alone. */
#pragma once

#include "stacks/module.h"

#include <elfutils/libdwfl.h>

/*
 * For a loaded module. End the session with dwfl_end. NULL if the file can no longer be had.
 * `mapped` suits large sections of which little is read.
 */
Dwfl_Module *debug_files_open(struct module *module, bool mapped, Dwfl **session);
