/* The little of MPI that a summary needs, from whichever MPI the program has. */
#pragma once

#include "private.h"

struct ranks {
    communicator own; /* A duplicate, so that no message meets the program's. */
    int rank;
    int size;
};

/* Collective. Where MPI is not running, the process is the only rank. */
int ranks_open(struct ranks *ranks, communicator world);
void ranks_close(struct ranks *ranks);

void ranks_send(const struct ranks *ranks, int to, const void *bytes, size_t size);
void ranks_receive(const struct ranks *ranks, int from, void *bytes, size_t size);
