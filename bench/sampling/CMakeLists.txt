sojourn_bench_program(sampled sampled.c)
