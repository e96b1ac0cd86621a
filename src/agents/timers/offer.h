/* What the preload tells libsojourn-timers.so, which Kokkos and NVTX load at its word. */
#pragma once

#include "base/macros.h"

struct offer {
    /* The handles of the tools that the user has set, or NULL. They get every call too. */
    void *kokkos_tool;
    void *nvtx_tool;
    /* From then on it is a tool that asks, for the next in the user's list. */
    bool kokkos_is_served;
};

EXPORTED struct offer *sjp_offer(void);

/* False with SOJOURN_EXISTING_TIMERS=0. */
bool existing_timers_are_wanted(void);
