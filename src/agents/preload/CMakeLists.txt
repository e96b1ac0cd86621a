# The three agents that `sojourn run` uses by default, as one library: each further one would add
# some 60 us to every exec.
sojourn_agent(default
    $<TARGET_OBJECTS:sojourn_agent_process>
    $<TARGET_OBJECTS:sojourn_agent_locks>
    $<FILTER:$<TARGET_OBJECTS:sojourn_agent_gc>,EXCLUDE,provider>)
add_dependencies(sojourn_agent_default sojourn_agent_process sojourn_agent_locks sojourn_agent_gc)
get_target_property(locks_folder sojourn_agent_locks BINARY_DIR)
target_link_options(sojourn_agent_default PRIVATE LINKER:--version-script=${locks_folder}/versions.map)
