# build/bench/bin/NAME, as the target bench_NAME.
function(sojourn_bench_program name)
    add_executable(bench_${name} ${ARGN})
    set_target_properties(bench_${name} PROPERTIES
        OUTPUT_NAME ${name}
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench/bin)
    target_include_directories(bench_${name} PRIVATE ${PROJECT_SOURCE_DIR}/bench)
    target_link_libraries(bench_${name} PRIVATE Threads::Threads)
endfunction()

sojourn_add_folders(.)
