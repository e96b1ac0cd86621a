file(GLOB sources CONFIGURE_DEPENDS *.c)
# It includes the process agent, with which it shares OpenMP: see process/openmp.h.
sojourn_agent(locks ${sources} $<TARGET_OBJECTS:sojourn_agent_process>)
add_dependencies(sojourn_agent_locks sojourn_agent_process)
target_compile_options(sojourn_agent_locks PRIVATE -fno-plt)

# These have an older version too, on other data, whose callers must not be bound to ours.
file(READ ../process/versions.map versions)
string(APPEND versions "OMP_3.0 { global: omp_*; };\n")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    string(APPEND versions "GLIBC_2.3.2 { global: pthread_cond_wait; pthread_cond_timedwait;\n"
        "    pthread_cond_signal; pthread_cond_broadcast; };\n")
endif()
file(CONFIGURE OUTPUT versions.map CONTENT "${versions}")
target_link_options(sojourn_agent_locks PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/versions.map)
