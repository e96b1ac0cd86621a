# What Kokkos and NVTX load as their tool. Other programs never open it.
sojourn_agent(timers kokkos.c nvtx.c ranges.c ../process/provider.c)

# The interposers are part of every preload.
target_sources(sojourn_agent_process PRIVATE
    ${CMAKE_CURRENT_SOURCE_DIR}/esmf.c ${CMAKE_CURRENT_SOURCE_DIR}/offer.c)
