sojourn_test_program(plugin_host plugin_host.c)
add_library(plugin MODULE plugin.c)
set_target_properties(plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_TEST_PROGRAMS})
target_link_libraries(plugin PRIVATE Sojourn::sojourn)

# Sanitizers cannot be linked statically.
sojourn_test_program(outsider outsider.c)
target_compile_options(program_outsider PRIVATE -fno-sanitize=all)
target_link_options(program_outsider PRIVATE -static -fno-sanitize=all)
