sojourn_bench_program(faulting faulting.c)
