# With the MPI agent, which exports nothing of MPI's and so can be in every process.
file(GLOB sources CONFIGURE_DEPENDS *.c ../mpi/*.c)
sojourn_agent(process ${sources})
target_link_options(sojourn_agent_process PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
