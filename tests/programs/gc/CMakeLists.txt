pkg_check_modules(BOEHM REQUIRED IMPORTED_TARGET bdw-gc)

sojourn_test_program(gc_reporter reporter.c)
target_link_libraries(program_gc_reporter PRIVATE Sojourn::sojourn)

sojourn_test_program(boehm_user boehm_user.c)
target_link_libraries(program_boehm_user PRIVATE Sojourn::sojourn PkgConfig::BOEHM)

add_library(boehm_plugin MODULE boehm_plugin.c)
set_target_properties(boehm_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${SOJOURN_TEST_PROGRAMS})
target_link_libraries(boehm_plugin PRIVATE PkgConfig::BOEHM)

sojourn_test_program(boehm_paced boehm_paced.c)
target_link_libraries(program_boehm_paced PRIVATE PkgConfig::BOEHM)

# It has its own copy of the collector, which it does not export.
sojourn_test_program(boehm_inside boehm_paced.c)
find_library(SOJOURN_BOEHM_ARCHIVE libgc.a REQUIRED)
target_link_libraries(program_boehm_inside PRIVATE ${SOJOURN_BOEHM_ARCHIVE})

sojourn_test_program(future_ruby future_runtimes.c)
set_target_properties(program_future_ruby PROPERTIES ENABLE_EXPORTS ON)
