pkg_check_modules(BOEHM REQUIRED IMPORTED_TARGET bdw-gc)
sojourn_bench_program(boehm_trees trees.c)
target_link_libraries(bench_boehm_trees PRIVATE PkgConfig::BOEHM)
