file(GLOB sources CONFIGURE_DEPENDS *.c)
sojourn_agent(process ${sources})
target_link_options(sojourn_agent_process PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map)
