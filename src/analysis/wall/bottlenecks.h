/* From a finished profile's bottlenecks back to the samples that they were made of. */
#pragma once

#include "model/profile.h"

/* By wall sample: the bottleneck that its critical time is in, or UNKNOWN. To free; or NULL. */
int64_t *bottlenecks_of_samples(const struct profile *profile);
