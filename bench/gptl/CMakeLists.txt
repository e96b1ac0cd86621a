sojourn_bench_program(gptl_pairs pairs.c)
target_link_libraries(bench_gptl_pairs PRIVATE Sojourn::gptl)
