#pragma once

#include "model/profile.h"

/* Sets each MPI call's `wait_ns`, by comparing the ranks. With only one, it stays unknown. */
void profile_find_mpi_waits(struct profile *profile);

/*
 * For bottlenecks that are means over ranks: moves the waiting in MPI to what the late ranks were
 * doing. `most_ns` has each line's time in the rank that had most of it.
 */
void profile_blame_late_ranks(struct profile *profile, const int64_t *most_ns);
