foreach(name causes shares verdicts)
    sojourn_test_program(wall_${name} ${name}.c)
endforeach()
target_link_libraries(program_wall_shares PRIVATE Sojourn::sojourn)

# Nothing can be preloaded into this one.
add_executable(program_wall_static verdicts.c)
set_target_properties(program_wall_static PROPERTIES
    OUTPUT_NAME wall_static RUNTIME_OUTPUT_DIRECTORY ${SOJOURN_TEST_PROGRAMS})
target_include_directories(program_wall_static PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_options(program_wall_static PRIVATE -fno-sanitize=all)
target_link_options(program_wall_static PRIVATE -static -fno-sanitize=all -pthread)
