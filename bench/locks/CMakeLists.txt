sojourn_bench_program(locks locks.c)
