/* The process's figures so far, for bindings that print them their own way. Promised to nobody. */
#pragma once

#include "model/profile.h"

/* Adds nothing if the library is disabled. Keeps errno. */
EXPORTED int sjp_take_profile(struct profile *profile);
