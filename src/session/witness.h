/*
 * A signal does not say whether it was sent to us or to our whole process group. The witness is an
 * idle member of the group whose pid nobody knows: what reaches it was sent to the group.
 */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

struct witness {
    pid_t pid; /* Not positive if it could not be started. */
    int channel;
};

/* Call with all signals blocked. */
void witness_start(struct witness *witness);

/* Whether the witness got `signal` too, since last asked. `guess` if it cannot answer. */
bool witness_saw(const struct witness *witness, int signal, bool guess);

void witness_stop(struct witness *witness);
