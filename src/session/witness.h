/*
 * A signal does not say whether it was sent to us or to our whole process group. The witness is an
 * idle member of the group whose pid nobody knows: what reaches it was sent to the group. It also
 * watches the child while we are stopped, when we cannot.
 */
#pragma once

#include "base/macros.h"

#include <sys/types.h>

#define WITNESS_NAME "signal-witness"

struct witness {
    pid_t pid; /* Not positive if it could not be started. */
    int channel;
};

/* Call with all signals blocked. */
void witness_start(struct witness *witness, pid_t child);

/* Whether the witness got `signal` too, since last asked. `guess` if it cannot answer. */
bool witness_saw(const struct witness *witness, int signal, bool guess);

/* While `wanted`, it sends us SIGCONT as soon as the child is no longer stopped. */
void witness_wake_with_child(const struct witness *witness, bool wanted);

void witness_stop(struct witness *witness);
