sojourn_bench_program(region_cost region_cost.c)
target_link_libraries(bench_region_cost PRIVATE Sojourn::sojourn)
sojourn_bench_program(many_regions many_regions.c)
target_link_libraries(bench_many_regions PRIVATE Sojourn::sojourn)

pkg_check_modules(PAPI REQUIRED IMPORTED_TARGET papi)
sojourn_bench_program(papi_region_cost papi_region_cost.c)
target_link_libraries(bench_papi_region_cost PRIVATE PkgConfig::PAPI sde)
sojourn_bench_program(without_perf ${PROJECT_SOURCE_DIR}/tests/programs/without_perf.c)
