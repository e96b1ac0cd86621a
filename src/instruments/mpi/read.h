#pragma once

#include "segment/reader.h"

/* Adds a segment's MPI calls to the profile, with those that had not returned. */
void read_mpi_calls(struct segment_reader *reader);
