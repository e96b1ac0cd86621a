sojourn_bench_program(kernel_contender ${PROJECT_SOURCE_DIR}/tests/programs/kernel_contender.c)
