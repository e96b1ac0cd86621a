/* What the process agent needs to give OpenMP workers their parent region. Promised to nobody. */
#pragma once

#include "base/macros.h"

/* In the thread that starts a section: its innermost region, or NULL. */
EXPORTED const void *sjp_team_parent(void);

/* In each other thread of the team, before the section's body. */
EXPORTED void sjp_team_join(const void *parent);
