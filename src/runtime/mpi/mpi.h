/* What the MPI agent needs of the runtime. Each call keeps errno. */
#pragma once

#include "runtime/stacks/unwind.h"
#include "segment/mpi.h"

/* Code that only passes calls on, such as a Fortran binding. Call sites lie outside it. */
EXPORTED void sjp_mpi_add_layer(uintptr_t start, uintptr_t end);

struct mpi_site;

/* NULL if the call is inside another, or is not measured. Otherwise sjp_mpi_end must follow. */
EXPORTED struct mpi_site *sjp_mpi_begin(enum mpi_function function, struct call_frame *caller);

/* `bytes` may be UNKNOWN. */
EXPORTED void sjp_mpi_end(struct mpi_site *site, int64_t bytes, bool in_vain);
