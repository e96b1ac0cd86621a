/* Regions whose end does not repeat their name. Each thread remembers its open ones. */
#pragma once

#include "base/macros.h"

#include <sojourn.h>

enum range_kind {
    RANGE_KOKKOS_KERNEL,
    RANGE_KOKKOS_REGION,
    RANGE_NVTX_PUSHED,  /* Its key is a domain. */
    RANGE_NVTX_STARTED, /* Its key is its id. Any thread may end it. */
    RANGE_KIND_COUNT
};

/* For any name: one that is too long is cut, and an empty one replaced. */
sj_timer range_timer(const char *name);

/* Gives how many of that kind and key were open before. */
int range_open(enum range_kind kind, uint64_t key, sj_timer timer);

/* Closes the latest of that kind and key. Gives how many are left, or -1 if there was none. */
int range_close(enum range_kind kind, uint64_t key);

/* What a handle stands for, where the user's tool may have chosen it. 0 if nothing is known. */
enum handle_kind {
    HANDLE_KOKKOS_SECTION,
    HANDLE_NVTX_DOMAIN,
    HANDLE_NVTX_STRING
};

void handle_remember(enum handle_kind kind, uint64_t handle, uintptr_t meaning);
uintptr_t handle_meaning(enum handle_kind kind, uint64_t handle);

/* A function of the user's tool, which may be NULL; or NULL. */
void *tool_function(void *tool, const char *name);

/*
 * Exports `name` as the function of that name in the user's tool. Whoever looks it up gets theirs,
 * or NULL where they have none, so its type does not matter.
 */
#define PASS_ON(tool, name)                                         \
    __attribute__((used)) static void (*resolve_##name(void))(void) \
    {                                                               \
        return (void (*)(void))tool_function(tool, #name);          \
    }                                                               \
    EXPORTED void name(void) __attribute__((ifunc("resolve_" #name)))
