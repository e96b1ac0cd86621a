/* This process's place in a parallel job, as its launcher's variables tell it. */
#pragma once

#include "base/macros.h"

/* The MPI rank, or UNKNOWN. */
int64_t job_rank(void);

/* How many ranks there are, or UNKNOWN. */
int64_t job_size(void);

/* What all ranks of a job have in common, and no other job has. Empty if nothing tells. */
struct job_name {
    char text[320];
};

struct job_name job_name(void);

/* Replaces %p by `pid`, %r by the rank (0 outside a job) and %% by %. False if it does not fit. */
bool job_expand_path(const char *pattern, int64_t pid, char *path, size_t size);
