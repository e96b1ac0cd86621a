/* A parallel job as a whole. */
#pragma once

#include "model/profile.h"

/* Fills `allocation`, if the profile is of ranks or has an OpenMP team. Needs the calls' waits. */
void profile_find_allocation(struct profile *profile);

/* The calls of one function from one call site, in all threads and of all sizes; largest first. */
typedef ARRAY(struct mpi_call) mpi_sites;

/* False without memory. Free it either way. */
bool mpi_sites_sum(mpi_sites *sites, const struct profile *profile);
