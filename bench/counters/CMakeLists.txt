pkg_check_modules(PAPI REQUIRED IMPORTED_TARGET papi)
sojourn_bench_program(counted_region_cost counted_region_cost.c)
target_link_libraries(bench_counted_region_cost PRIVATE Sojourn::sojourn PkgConfig::PAPI
    ${CMAKE_DL_LIBS})
set_target_properties(bench_counted_region_cost PROPERTIES ENABLE_EXPORTS ON)
