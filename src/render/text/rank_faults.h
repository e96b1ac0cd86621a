/* The words for what is wrong with a job's set of recordings. */
#pragma once

#include "model/ops/ranks.h"

void warn_of_rank_faults(struct profile *profile, const struct rank_faults *faults);
