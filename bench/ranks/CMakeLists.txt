sojourn_bench_program(rank rank.c)
target_link_libraries(bench_rank PRIVATE Sojourn::sojourn)
