/* Whether merged recordings make up one whole job. */
#pragma once

#include "model/profile.h"

/* Warns of recordings from different jobs, and of ranks that are missing or there twice. */
void profile_check_ranks(struct profile *profile);
