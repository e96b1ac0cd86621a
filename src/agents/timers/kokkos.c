/* A Kokkos tool. The user's own gets every call too, outside our regions, and chooses the ids. */
#include "agents/timers/offer.h"
#include "agents/timers/ranges.h"

/* Kokkos has the prototypes. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define THEIR_TOOL (sjp_offer()->kokkos_tool)

/* Declares `theirs`: the user's function that has this one's name, or NULL. */
#define FIND_THEIRS(function)                               \
    static void *found = &found;                            \
    if (UNLIKELY(LOAD(found) == &found))                    \
        STORE(found, tool_function(THEIR_TOOL, #function)); \
    __typeof__(function) *theirs = (__typeof__(function) *)LOAD(found)

EXPORTED void kokkosp_init_library(int order, uint64_t version, uint32_t devices, void *info)
{
    FIND_THEIRS(kokkosp_init_library);
    sjp_offer()->kokkos_is_served = true;
    if (theirs)
        theirs(order, version, devices, info);
}

/* Fences around each kernel would slow the program, so only the user's tool can bring them. */
EXPORTED void kokkosp_request_tool_settings(uint32_t count, bool *needs_fences)
{
    FIND_THEIRS(kokkosp_request_tool_settings);
    if (theirs)
        theirs(count, needs_fences);
    else if (!THEIR_TOOL)
        *needs_fences = false;
}

#define KERNEL(kind)                                                                    \
    EXPORTED void kokkosp_begin_##kind(const char *name, uint32_t device, uint64_t *id) \
    {                                                                                   \
        FIND_THEIRS(kokkosp_begin_##kind);                                              \
        if (theirs)                                                                     \
            theirs(name, device, id);                                                   \
        range_open(RANGE_KOKKOS_KERNEL, 0, range_timer(name));                          \
    }                                                                                   \
                                                                                        \
    EXPORTED void kokkosp_end_##kind(uint64_t id)                                       \
    {                                                                                   \
        FIND_THEIRS(kokkosp_end_##kind);                                                \
        range_close(RANGE_KOKKOS_KERNEL, 0);                                            \
        if (theirs)                                                                     \
            theirs(id);                                                                 \
    }

KERNEL(parallel_for)
KERNEL(parallel_reduce)
KERNEL(parallel_scan)
KERNEL(fence)

EXPORTED void kokkosp_push_profile_region(const char *name)
{
    FIND_THEIRS(kokkosp_push_profile_region);
    if (theirs)
        theirs(name);
    range_open(RANGE_KOKKOS_REGION, 0, range_timer(name));
}

EXPORTED void kokkosp_pop_profile_region(void)
{
    FIND_THEIRS(kokkosp_pop_profile_region);
    range_close(RANGE_KOKKOS_REGION, 0);
    if (theirs)
        theirs();
}

EXPORTED void kokkosp_create_profile_section(const char *name, uint32_t *id)
{
    FIND_THEIRS(kokkosp_create_profile_section);
    sj_timer timer = range_timer(name);
    *id = timer;
    if (theirs)
        theirs(name, id);
    handle_remember(HANDLE_KOKKOS_SECTION, *id, timer);
}

EXPORTED void kokkosp_start_profile_section(uint32_t id)
{
    FIND_THEIRS(kokkosp_start_profile_section);
    if (theirs)
        theirs(id);
    sj_enter((sj_timer)handle_meaning(HANDLE_KOKKOS_SECTION, id));
}

EXPORTED void kokkosp_stop_profile_section(uint32_t id)
{
    FIND_THEIRS(kokkosp_stop_profile_section);
    sj_leave((sj_timer)handle_meaning(HANDLE_KOKKOS_SECTION, id));
    if (theirs)
        theirs(id);
}

PASS_ON(THEIR_TOOL, kokkosp_finalize_library);
PASS_ON(THEIR_TOOL, kokkosp_allocate_data);
PASS_ON(THEIR_TOOL, kokkosp_deallocate_data);
PASS_ON(THEIR_TOOL, kokkosp_begin_deep_copy);
PASS_ON(THEIR_TOOL, kokkosp_end_deep_copy);
PASS_ON(THEIR_TOOL, kokkosp_destroy_profile_section);
PASS_ON(THEIR_TOOL, kokkosp_profile_event);
PASS_ON(THEIR_TOOL, kokkosp_dual_view_sync);
PASS_ON(THEIR_TOOL, kokkosp_dual_view_modify);
PASS_ON(THEIR_TOOL, kokkosp_declare_metadata);
PASS_ON(THEIR_TOOL, kokkosp_print_help);
PASS_ON(THEIR_TOOL, kokkosp_parse_args);
PASS_ON(THEIR_TOOL, kokkosp_provide_tool_programming_interface);
PASS_ON(THEIR_TOOL, kokkosp_declare_input_type);
PASS_ON(THEIR_TOOL, kokkosp_declare_output_type);
PASS_ON(THEIR_TOOL, kokkosp_request_values);
PASS_ON(THEIR_TOOL, kokkosp_begin_context);
PASS_ON(THEIR_TOOL, kokkosp_end_context);
PASS_ON(THEIR_TOOL, kokkosp_declare_optimization_goal);
