sojourn_bench_program(scaled scaled.c)
target_include_directories(bench_scaled PRIVATE ${PROJECT_SOURCE_DIR}/tests)
