foreach(name contention semantics deadlock storm handovers)
    sojourn_test_program(lock_${name} ${name}.c)
    target_link_libraries(program_lock_${name} PRIVATE Sojourn::sojourn)
endforeach()

# The tests compile these in several ways themselves. The target tells clang-tidy their flags.
add_library(lock_sources OBJECT EXCLUDE_FROM_ALL plugin.c loader.c holders.c team.c barriers.c)
set_source_files_properties(team.c barriers.c PROPERTIES COMPILE_OPTIONS -fopenmp)
