sojourn_bench_program(timeline timeline.c)
target_link_libraries(bench_timeline PRIVATE Sojourn::sojourn)
