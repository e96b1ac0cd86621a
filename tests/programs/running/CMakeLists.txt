# Lazy binding would save the vector registers on stacks that are meant to be too small for that.
sojourn_test_program(wary wary.c)
target_link_options(program_wary PRIVATE LINKER:-z,now)

sojourn_test_program(busy busy.c)
target_link_libraries(program_busy PRIVATE Sojourn::sojourn)

# Sanitizers cannot be linked statically.
sojourn_test_program(busy_static busy.c)
target_compile_definitions(program_busy_static PRIVATE WITHOUT_REGIONS)
target_compile_options(program_busy_static PRIVATE -fno-sanitize=all)
target_link_options(program_busy_static PRIVATE -static -fno-sanitize=all)

sojourn_test_program(hooks_mappings hooks_mappings.c)
set_target_properties(program_hooks_mappings PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)

sojourn_test_program(wakes wakes.c)
target_link_libraries(program_wakes PRIVATE Sojourn::sojourn)
target_compile_options(program_wakes PRIVATE -fopenmp)
target_link_options(program_wakes PRIVATE -fopenmp)

sojourn_test_program(asks_inside asks_inside.c)
target_include_directories(program_asks_inside PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(program_asks_inside PRIVATE sojourn_instruments)
