/* Makes a profile of the evidence. Where a process speaks for itself, its word comes before
 * /proc's. */
#pragma once

#include "model/profile.h"
#include "session/evidence.h"

/* Returns whether some process is still running. */
bool assemble_profile(struct evidence *evidence, struct profile *profile);
